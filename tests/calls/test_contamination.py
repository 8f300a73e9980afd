"""Foreign reads are mixed into simulated samples, whose genotypes are known."""

import numpy as np
import pytest
from packing import unpack
from planted import CALLS, Genome

from hbdseg.calls.contamination import allow_for_contamination
from hbdseg.calls.packed import HET, NO_CALL, Calls
from hbdseg.calls.read_codes import ALT_OF, TOTAL_OF
from hbdseg.cohort.selection import sorted_sites
from hbdseg.genotypes.opening import open_genotypes
from hbdseg.pipeline.scan import scan
from hbdseg.settings import Settings


@pytest.fixture
def genome():
    """s0 is HBD over all of contig a, and the last sample is the donor."""
    return Genome.draw(4, spacing=4000).plant(0, "a")


def sequenced(genome, foreign, depth, distort=lambda share: share):
    """Calls with AD, as a caller that expects no contamination makes them."""
    share = (1 - np.array(foreign)) * genome.genotypes / 2 + np.array(foreign) * genome.genotypes[:, -1:] / 2
    total = genome.rng.poisson(depth, share.shape)
    alt = genome.rng.binomial(total, 0.003 + 0.994 * distort(share))
    called = np.digitize(alt / np.maximum(total, 1), [0.13, 0.87])
    return np.vectorize("{}:{},{}".format, [object])(CALLS[called], total - alt, alt)


@pytest.fixture
def read(tmp_path_factory):
    def read(genome, cells, samples=slice(None), **options):
        folder = tmp_path_factory.mktemp("scan")
        some = Genome(**vars(genome) | {"samples": genome.samples[samples]})
        path = some.write(folder / "calls.vcf", calls=cells[:, samples], **{"FORMAT": "GT:AD"} | options)
        scanned = scan(str(path), open_genotypes(path), folder, Settings())
        return sorted_sites([scanned], {"a": 0, "b": 1}, 2).read(0, likelihoods=True, reads=True)

    return read


def sure_hets(calls):
    """Whether each of the first sample's calls is a heterozygote beyond doubt."""
    return (unpack(calls.genotypes[None], 1)[:, 0] == HET) & (calls.likelihoods[:, 0] == 0)


@pytest.mark.parametrize(("foreign", "depth"), [(0.03, 40), (0.1, 10), (0.15, 30), (0.15, 200), (0.35, 12), (0.35, 40)])
def test_the_share_is_found_and_its_heterozygotes_go(genome, read, foreign, depth):
    calls = read(genome, sequenced(genome, [foreign, 0, 0, 0], depth))
    shares = allow_for_contamination(calls)
    assert shares[0] == pytest.approx(foreign, rel=0.3)
    assert shares[1:4].tolist() == [0, 0, 0] and np.isnan(shares[4:]).all()
    assert sure_hets(calls)[genome.within("a")].mean() < 0.002
    right = unpack(calls.genotypes[None], 1)[:, 0] == genome.genotypes[:, 0]
    assert right.mean() > (0.98 if depth >= 30 and foreign < 0.2 else 0.7)


def test_one_sample_with_its_variants_alone(genome, read):
    cells = sequenced(genome, [0.2, 0, 0, 0], 30)
    listed = np.array([not cell.startswith("0/0") for cell in cells[:, 0]])
    calls = read(genome, cells, slice(1), keep=listed)
    inside = genome.within("a")[listed]
    assert sure_hets(calls)[inside].mean() > 0.1
    assert allow_for_contamination(calls, own_variants=np.array([True]))[0] == pytest.approx(0.2, abs=0.03)
    missing = unpack(calls.genotypes[None], 1)[:, 0] == NO_CALL
    assert [missing[genome.genotypes[listed, 0] == copies].mean() for copies in range(3)] == pytest.approx(
        [1, 0, 0], abs=0.15
    )
    assert sure_hets(calls)[inside].mean() < 0.002


@pytest.mark.parametrize("depth", [10, 30, 200])
@pytest.mark.parametrize("fault", ["reference bias", "paralogs", "errors"])
def test_clean_samples_are_left_as_they_are(genome, read, depth, fault):
    paralog = genome.rng.choice([np.nan, 0, 0.5, 1], (len(genome.position), 1), p=[0.85, 0.09, 0.02, 0.04])
    distort = {
        "reference bias": lambda share: 0.8 * share / (1 - 0.2 * share),
        "paralogs": lambda share: np.where(np.isnan(paralog), share, (share + paralog) / 2),
        "errors": lambda share: 0.02 + 0.96 * share,
    }[fault]
    calls = read(genome, sequenced(genome, [0] * 4, depth, distort))
    before = Calls(*map(np.copy, calls))
    assert allow_for_contamination(calls)[:4].tolist() == [0] * 4
    assert all(map(np.array_equal, calls, before))


def test_a_lane_does_not_depend_on_the_others(genome, read):
    cells = sequenced(genome, [0.3, 0.12, 0, 0], [20, 100, 2, 30])
    cells[::7, 1] = "./.:50,50"
    together, alone = read(genome, cells), read(genome, cells, slice(1, 3))
    shares = allow_for_contamination(together)
    assert shares[1] == allow_for_contamination(alone)[0] > 0 and np.isnan(shares[2])
    genotypes = unpack(alone.genotypes[None], 1)[:, 0]
    assert np.array_equal(unpack(together.genotypes[None], 2)[:, 1], genotypes)
    assert np.array_equal(together.likelihoods[:, 1], alone.likelihoods[:, 0])
    assert (genotypes[::7] == NO_CALL).all()


def test_shallow_and_bare_calls_keep_no_reads_and_tell_nothing(genome, read):
    for calls in (read(genome, sequenced(genome, [0.2] * 4, 3)), read(genome, CALLS[genome.genotypes], FORMAT="GT")):
        assert not calls.reads.size
        assert np.isnan(allow_for_contamination(calls)).all()


def test_read_codes(read):
    cells = np.array([["0/1:7,5,0", "0/1:20,10,0", "0/1:500,500,0", "1/1:0,900,0", "1/2:0,9,9", "0/0:.", "0/0:0,0,0"]])
    codes = read(Genome.draw(7, ["a"], mb=1, spacing=10**6), cells, ALT="G,T").reads[0]
    assert TOTAL_OF[codes].tolist() == [12, 32, 48, 48, 0, 0, 0]
    assert ALT_OF[codes].tolist() == [5, 11, 24, 48, 0, 0, 0]
