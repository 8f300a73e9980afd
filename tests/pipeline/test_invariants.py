"""Whatever the genome, the results are well formed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from planted import CALLS, Genome

import hbdseg


def random_case(seed, folder):
    rng = np.random.default_rng(seed)
    contigs = rng.permutation(["1", "2", "s3", "X", "Y"])[: rng.integers(1, 6)].tolist()
    genome = Genome.draw(int(rng.choice([1, 2, 17, 22])), contigs, mb=rng.choice([0.1, 8, 30]), seed=seed)
    for _ in range(rng.integers(40)):
        start = rng.uniform(-5, 30)
        region = rng.choice(contigs), start, start + rng.exponential(rng.choice([1, 8]))
        sample = rng.integers(len(genome.samples))
        genome.plant(sample, *region)
        if rng.random() < 0.2:
            genome.genotypes[genome.within(*region), sample] = 3
    genome.genotypes[rng.random(genome.genotypes.shape) < rng.choice([0, 0.05, 0.9])] = rng.choice([1, 3])
    steps = rng.choice([0, 1, 25_000, 4_000_000], len(genome.position), p=[0.02, 0.1, 0.877, 0.003])
    genome.position = 1 + np.cumsum(steps.reshape(len(contigs), -1), axis=1).ravel()
    fields = {}
    if rng.random() < 0.3:
        depths = rng.poisson(3, genome.genotypes.shape).astype(str).astype(object)
        fields = {"calls": CALLS[genome.genotypes] + ":" + depths, "FORMAT": "GT:DP"}
    genome.write(folder / "calls.vcf", keep=rng.random(len(steps)) < rng.choice([0.1, 1, 1]), **fields)
    starts = rng.integers(0, 30_000_000, rng.choice([1, 30])).tolist()
    excluded = [(contigs[0], start, start + int(rng.choice([1, 300_000]))) for start in starts]
    (folder / "excluded.bed").write_text("".join("{}\t{}\t{}\n".format(*row) for row in excluded))
    settings = {
        "model": rng.choice(["default", "default", "classic", "ages"]).item(),
        "min_posterior": rng.choice([0.001, 0.1, 0.5, 0.999]),
        "epsilon": [None, None, 0, 0.3][rng.integers(4)],
        "cm_per_mb": rng.choice([0.05, 1, 1, 20]),
    }
    return excluded, settings


@pytest.mark.filterwarnings("error")
@given(seed=st.integers(0, 2**32))
def test_results_are_well_formed(tmp_path_factory, seed):
    folder = tmp_path_factory.mktemp("case")
    excluded, settings = random_case(seed, folder)
    try:
        result = hbdseg.fit(folder / "calls.vcf", exclude=folder / "excluded.bed", posteriors=True, **settings)
    except hbdseg.DataError as error:
        assert "no usable markers" in str(error)
        return

    segments, fitted = result.segments, result.samples[result.samples.f.notna()]
    assert ((segments.start >= 0) & (segments.start < segments.end) & (segments.markers > 0)).all()
    assert not (segments.start < segments.groupby(["sample", "chrom"]).end.shift()).any()
    assert segments.notna().all(axis=None) and np.isfinite(segments.lod.to_numpy(float)).all()
    for chrom, start, end in excluded:
        for table in (segments, result.runs):
            assert not ((table.chrom == chrom) & (table.start < end) & (table.end > start)).any()
    runs = result.runs
    assert (runs.mb >= 1).all() and runs.hbd.between(0, 1).all() and (runs.hets <= runs.markers).all()
    assert not (runs.start < runs.groupby(["sample", "chrom"]).end.shift()).any()
    for segment in segments[segments.mb >= 1].itertuples():
        own = runs[(runs["sample"] == segment.sample) & (runs.chrom == segment.chrom)]
        assert ((own.start <= segment.start) & (segment.end <= own.end)).any()
    assert ((fitted.f_low >= 0) & (fitted.f_low <= fitted.f) & (fitted.f <= fitted.f_high) & (fitted.f_high <= 1)).all()
    assert fitted[["f_realised", "f_roh", "p_inbred"]].apply(lambda column: column.between(0, 1)).all(axis=None)
    assert np.isfinite(fitted.loglik).all() and fitted.converged.all()
    assert (result.posteriors.matrix.data <= 1).all()
