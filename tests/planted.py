"""Small genomes with HBD planted by hand, written as VCF in any dialect. Markers are independent, at 1 cM/Mb."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

SPACING = 25_000
CALLS = np.array(["0/0", "0/1", "1/1", "./."], object)


@dataclass
class Genome:
    samples: list[str]
    chrom: np.ndarray
    position: np.ndarray
    frequency: np.ndarray
    genotypes: np.ndarray  # (sites, samples): ALT copies, or 3 for missing
    rng: np.random.Generator

    @classmethod
    def draw(cls, samples=24, contigs=("a", "b"), mb=40, seed=0, spacing=SPACING):
        rng, sites = np.random.default_rng(seed), int(mb * 1e6 / spacing)
        names = [f"s{index}" for index in range(samples)] if isinstance(samples, int) else list(samples)
        frequency = rng.uniform(0.1, 0.7, sites * len(contigs))
        genotypes = rng.binomial(2, frequency[:, None], (len(frequency), len(names)))
        position = np.tile(np.arange(1, sites + 1) * spacing, len(contigs))
        return cls(names, np.repeat(np.array(list(contigs), object), sites), position, frequency, genotypes, rng)

    def within(self, chrom, start_mb=0, end_mb=1e3):
        return (self.chrom == chrom) & (self.position > start_mb * 1e6) & (self.position <= end_mb * 1e6)

    def plant(self, samples, *region):
        """The samples become homozygous for one shared haplotype."""
        sites = self.within(*region)
        haplotype = self.rng.random(sites.sum()) < self.frequency[sites]
        for sample in np.atleast_1d(samples):
            self.genotypes[sites, sample] = 2 * haplotype
        return self

    def carried(self):
        return np.isin(self.genotypes, (1, 2)).any(axis=1)

    def lines(self, calls=None, keep=None, **columns):
        """Records as lists of fields. REF, ALT, FILTER, INFO and FORMAT may be given, as one value or one a site."""
        columns = {"ID": ".", "REF": "A", "ALT": "G", "QUAL": ".", "FILTER": ".", "INFO": ".", "FORMAT": "GT"} | columns
        fixed = [np.broadcast_to(np.array(value, object), self.position.shape) for value in columns.values()]
        table = np.column_stack([self.chrom, self.position, *fixed, CALLS[self.genotypes] if calls is None else calls])
        return table[slice(None) if keep is None else keep].tolist()

    def write(self, path, lines=None, header=(), **options):
        columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *self.samples]
        rows = [["##fileformat=VCFv4.2"], *([line] for line in header), columns]
        rows += self.lines(**options) if lines is None else lines
        path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
        return path


def assert_same(first, second):
    pd.testing.assert_frame_equal(first.segments, second.segments)
    pd.testing.assert_frame_equal(first.samples, second.samples)


def assert_segments(result, *expected, slack_mb=0.5):
    """The result has exactly these segments, each (sample, chrom, start in Mb, end in Mb)."""
    found = result.segments.sort_values(["sample", "chrom", "start"])
    expected = sorted(expected)
    assert list(zip(found["sample"], found.chrom, strict=True)) == [row[:2] for row in expected]
    ends = (found[["start", "end"]].to_numpy() / 1e6).ravel().tolist()
    assert ends == pytest.approx([end for row in expected for end in row[2:]], abs=slack_mb)


def choice(result, what):
    return next(entry["choice"] for entry in result.run["choices"] if entry["what"].startswith(what))
