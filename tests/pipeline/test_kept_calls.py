"""The calls that are kept for drawing, and the stretches without markers, against what was written into the VCF."""

import pickle

import numpy as np
import pytest
from planted import CALLS, Genome, choice

import hbdseg
from hbdseg.calls import thinning
from hbdseg.cli import main


def test_every_call_of_a_sparse_file_is_kept_with_its_reads_and_no_allele(vcf):
    genome = Genome.draw(2, mb=20)
    genome.genotypes[::7, 1] = 3
    fields = np.array([":25,0:25", ":12,14:26", ":0,9:9", ":.:."], object)
    calls = (CALLS + fields)[genome.genotypes]
    result = hbdseg.fit(genome.write(vcf, calls=calls, FORMAT="GT:AD:DP"))
    kept, called = result.calls[result.calls["sample"] == "s1"], genome.genotypes[:, 1] < 3
    truth = genome.genotypes[called, 1]
    assert kept["chrom"].tolist() == genome.chrom[called].tolist()
    assert np.abs(kept["position"] - genome.position[called]).max() <= 500
    assert kept["zygosity"].tolist() == np.where(truth == 1, "heterozygous", "homozygous").tolist()
    assert kept["minor_fraction"].tolist() == pytest.approx(np.where(truth == 1, 12 / 26, 0), abs=0.01)
    assert kept["depth"].tolist() == pytest.approx(np.array([25, 26, 9])[truth], rel=0.05)
    assert (kept["calls"] == 1).all()
    assert pickle.loads(pickle.dumps(result)).calls.equals(result.calls)


def test_thinning_keeps_the_counts_and_every_rare_heterozygote(vcf, monkeypatch):
    monkeypatch.setattr(thinning, "MOST_GROUPS", 100)
    genome = Genome.draw(2).plant(0, "a", 5, 35)
    errors = np.flatnonzero(genome.within("a", 10, 30))[::150]
    genome.genotypes[errors, 0] = 1
    kept = hbdseg.fit(genome.write(vcf), keep_calls="s0").calls
    assert len(kept) <= 2 * 102 and kept[["minor_fraction", "depth"]].isna().all(axis=None)
    hets = kept[kept["zygosity"] == "heterozygous"]
    assert (kept["calls"].sum(), hets["calls"].sum()) == (len(genome.position), (genome.genotypes[:, 0] == 1).sum())
    inside = hets[(hets["chrom"] == "a") & hets["position"].between(6e6, 34e6)]
    assert inside["position"].tolist() == (genome.position[errors] + 500).tolist()


def test_one_read_tells_no_zygosity(vcf):
    genome = Genome.draw(3, mb=20)
    reads = genome.rng.integers(1, 4, genome.genotypes.shape)
    alt = genome.rng.binomial(reads, genome.genotypes / 2)
    called = np.where(alt == 0, 0, np.where(alt == reads, 2, 1))
    calls = CALLS[called] + ":" + (reads - alt).astype(str).astype(object) + "," + alt.astype(str).astype(object)
    kept = hbdseg.fit(genome.write(vcf, calls=calls, FORMAT="GT:AD"), keep_calls=["s2"]).calls
    expected = np.where(reads == 1, "doubtful", np.where(called == 1, "heterozygous", "homozygous"))
    assert kept["zygosity"].tolist() == expected[:, 2].tolist()
    assert kept["depth"].tolist() == pytest.approx(reads[:, 2], abs=0.3) and kept["minor_fraction"].isna().all()


@pytest.mark.parametrize(
    ("samples", "settings", "kept"),
    [
        (10, {}, [f"s{number}" for number in range(10)]),
        (11, {}, []),
        (20, {"samples": "s3,s18"}, ["s3", "s18"]),
        (20, {"keep_calls": "s19,s0"}, ["s0", "s19"]),
        (2, {"keep_calls": "None"}, []),
    ],
)
def test_whose_calls_are_kept(vcf, tmp_path, samples, settings, kept):
    result = hbdseg.fit(Genome.draw(samples, mb=10).write(vcf), tmp_path / "out", **settings)
    assert (tmp_path / "out/calls.npz").exists() == bool(kept)
    assert (result.calls["sample"].unique().tolist() if kept else result.calls) == (kept or None)
    assert (kept[0] if kept else "none") in choice(result, "calls kept")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keep_calls": "s11"}, "--keep-calls: no sample 's11'"),
        ({"keep_calls": "s1", "samples": "s0"}, "s1, which is not among the samples to fit"),
        ({"keep_calls": ""}, "names no sample"),
    ],
)
def test_a_wrong_name_is_refused(vcf, settings, message):
    with pytest.raises(hbdseg.HbdsegError, match=message):
        hbdseg.fit(Genome.draw(2, mb=1).write(vcf), **settings)


def test_separate_jobs_write_the_same_bytes(vcf, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Genome.draw(20, mb=10).write(vcf)
    for command in (
        "fit calls.vcf --keep-calls s1,s17 -o whole",
        "stage scan calls.vcf -o scan",
        "stage decide scan --keep-calls s1,s17 -o plan",
        "stage fit plan --part 1/2 -o first",
        "stage fit plan --part 2/2 -o second",
        "stage merge plan first second -o jobs",
    ):
        assert main(command.split()) == 0
    for name in ("calls.npz", "posteriors.npz"):
        assert (tmp_path / "whole" / name).read_bytes() == (tmp_path / "jobs" / name).read_bytes()


def test_calls_are_read_on_first_use_and_never_from_another_fit(vcf, tmp_path, caplog):
    out = tmp_path / "out"
    first = hbdseg.fit(Genome.draw(2, mb=10).write(vcf), out)
    second = hbdseg.fit(vcf, out, keep_calls="s1")
    assert first.calls is None and "replaced or removed" in caplog.text
    (out / "calls.npz").write_bytes((out / "calls.npz").read_bytes()[:500])
    with pytest.raises(hbdseg.DataError, match=r"calls\.npz: is damaged"):
        _ = second.calls
    (out / "calls.npz").unlink()
    assert hbdseg.load(out).calls is None
    assert hbdseg.fit(vcf, out).calls is not None


def test_each_cohort_has_its_own_stretches_without_markers(tmp_path):
    many, one = Genome.draw(12, "abc", mb=20), Genome.draw(["lone"], "abc", mb=20)
    files = [
        many.write(tmp_path / "many.vcf", keep=~many.within("a", 5, 9) & ~many.within("b", 5, 5.9)),
        one.write(tmp_path / "one.vcf", keep=~one.within("a", 0, 3) & ~one.within("b") & ~one.within("c", 15)),
    ]
    posteriors = hbdseg.fit(files).posteriors
    assert posteriors.cohort.tolist() == [0] * 12 + [1]
    assert posteriors.gaps.to_numpy().tolist() == [
        [0, "a", 5_000_000, 9_024_999],
        [1, "a", 24_999, 3_024_999],
        [1, "b", 24_999, 20_000_000],
        [1, "c", 15_000_000, 20_000_000],
    ]
