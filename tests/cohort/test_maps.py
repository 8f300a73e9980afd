import pandas as pd
import pytest
from planted import Genome

import hbdseg


def write(path, lengths, stray=None, contigs=("a", "b")):
    """Two contigs with markers up to 10 Mb, of which the very last may be moved."""
    genome = Genome.draw(contigs=contigs, mb=10).plant(0, contigs[0], 2, 8)
    genome.position[-1] = stray or genome.position[-1]
    header = [f"##contig=<ID={name},length={length}>" for name, length in zip(contigs, lengths, strict=False)]
    return genome.write(path, header=header)


def test_a_marker_far_past_its_contigs_end_is_refused_until_it_is_excluded(tmp_path):
    path = write(tmp_path / "x.vcf", (10_500_000, 10_600_000), stray=900_000_000)
    with pytest.raises(hbdseg.DataError, match="b:900,000,000 is past the 10,600,000 bases that the header gives b"):
        hbdseg.fit(path)
    result = hbdseg.fit(path, exclude=pd.DataFrame([["b", 10_600_000, 10**9]]))
    assert result.run["records"]["skipped"] == {"inside --exclude": 1}


def test_without_lengths_a_known_build_gives_the_ends(tmp_path):
    with pytest.raises(hbdseg.DataError, match=r"21:90,000,000 is past the 48,129,895 bases that any human build"):
        hbdseg.fit(write(tmp_path / "x.vcf", (), 90_000_000, ("20", "21")), build="GRCh38")
    hbdseg.fit(write(tmp_path / "x.vcf", (), 48_000_000, ("20", "21")), build="GRCh38")


@pytest.mark.parametrize("lengths", [(), (1,), (0, 0), (1000, 1000), (10_000_001, 5_000_001), (9_990_000, 11_000_000)])
def test_placeholders_and_slight_overruns_lose_no_marker(tmp_path, lengths):
    assert hbdseg.fit(write(tmp_path / "x.vcf", lengths)).run["records"]["used"] == 800
