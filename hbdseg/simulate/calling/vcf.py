"""Writing calls as VCF text.

Text is built as numpy byte strings, whose NUL padding is removed from a whole block of records at once.
"""

from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from hbdseg.simulate.calling.assay import ALT_READ, MAX_READS, MISSING
from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.settings import Simulation
from hbdseg.simulate.variants import annotation

Text = np.ndarray | bytes  # byte strings by record, or one for every record

_GENOTYPES = (("0/0", "0/1", "1/1", "./."), ("0", ".", "1", "."))  # diploid and haploid
_FORMATS = {
    "GT": ("1", "String", "Genotype"),
    "AD": ("R", "Integer", "Reads of each allele"),
    "DP": ("1", "Integer", "Reads"),
    "GQ": ("1", "Integer", "Genotype quality"),
    "PL": ("G", "Integer", "Phred-scaled genotype likelihoods"),
}
# Mean and spread of the statistics that GATK writes. They only make records as long as real ones.
_STATISTICS = {
    "BaseQRankSum": (0, 1),
    "ExcessHet": (3, 0.5),
    "FS": (4, 1),
    "MQ": (58, 0.5),
    "MQRankSum": (0, 1),
    "QD": (18, 4),
    "ReadPosRankSum": (0, 1),
    "SOR": (1, 0.2),
    "VQSLOD": (8, 4),
}
_STATISTIC_VALUES = 1_000


def calls_header(genome: list[Chromosome], names: Iterable[str], settings: Simulation) -> bytes:
    info = annotation.header_lines(settings)
    if settings.caller_fields:
        info = info + [f'##INFO=<ID={name},Number=1,Type=Float,Description="Random filler">' for name in _STATISTICS]
    return header(genome, names, format_keys(settings), info)


def header(genome: list[Chromosome], names: Iterable[str], keys: tuple[str, ...], info: Sequence[str] = ()) -> bytes:
    lines = ["##fileformat=VCFv4.2", "##source=hbdseg simulate"]
    for chromosome in genome:
        contigs = zip(chromosome.contigs, np.diff(chromosome.edges), strict=True)
        lines += [f"##contig=<ID={name},length={length}>" for name, length in contigs]
    lines += info
    for key in keys:
        lines.append('##FORMAT=<ID={},Number={},Type={},Description="{}">'.format(key, *_FORMATS[key]))
    lines.append("\t".join(["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names]))
    return "".join(f"{line}\n" for line in lines).encode()


def format_keys(settings: Simulation) -> tuple[str, ...]:
    if settings.bare_calls or not settings.depth:
        return ("GT",)
    return tuple(key for key in _FORMATS if key == "GT" or key in settings.read_fields or settings.caller_fields)


def sample_cells(codes: np.ndarray, haploid: np.ndarray, settings: Simulation) -> tuple[np.ndarray, np.ndarray]:
    """The text of the calls or read counts `codes` (sites, samples) at the sites that are listed, and a mask of those.

    Sequencing lists only the sites where ALT is called.
    """
    cells, called = _cells(format_keys(settings), settings.depth > 0, settings.merged)
    if haploid.any() and not (settings.diploid_males or settings.numbered_x):  # a numbered X passes for an autosome
        codes = codes + haploid * (len(cells) // 2)
    if settings.assay == "array":
        return cells.take(codes), np.ones(len(codes), bool)
    listed = np.isin(called, (1, 2))[codes].any(axis=1)
    return cells.take(codes[listed]), listed


def info_statistics(sites: int, rng: np.random.Generator) -> list[np.ndarray]:
    """A caller's INFO, in parts."""
    return [rng.choice(values, sites) for values in _statistics()]


def records(
    chromosome: Chromosome,
    bp: np.ndarray,
    alleles: np.ndarray,
    keys: tuple[str, ...],
    cells: np.ndarray,
    ids: Text = b".",
    info: Sequence[Text] = (),
) -> bytes:
    """The lines for `cells` (sites, samples), which hold the fields `keys`. `info` is that column in parts."""
    contig, position = chromosome.locate(bp)
    columns: list[Text] = [contig.astype("S"), b"\t", (position + 1).astype("S10"), b"\t", ids, b"\t", alleles]
    columns += [b"\t.\tPASS\t", *(info or [b"."]), f"\t{':'.join(keys)}".encode(), cells, b"\n"]
    text = np.hstack([_as_bytes(column, len(bp)) for column in columns])
    return text[text != 0].tobytes()


def _as_bytes(column: Text, rows: int) -> np.ndarray:
    """The text as a uint8 array (rows, width)."""
    strings = column if isinstance(column, np.ndarray) else np.full(rows, column)
    return strings.view(np.uint8).reshape(rows, -1)


@cache
def _statistics() -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    return [
        np.array([f"{';' * (i > 0)}{name}={value:.3f}" for value in rng.normal(*shape, _STATISTIC_VALUES)], "S")
        for i, (name, shape) in enumerate(_STATISTICS.items())
    ]


@cache
def _cells(keys: tuple[str, ...], from_reads: bool, merged: bool) -> tuple[np.ndarray, np.ndarray]:
    """The text and the called genotype of each code (a call, or read counts): first diploid, then haploid."""
    texts, genotypes = [], []
    for haploid, spelling in enumerate(_GENOTYPES):
        for code in range((MAX_READS + 1) ** 2 if from_reads else MISSING + 1):
            genotype, fields = _call_from_reads(code, bool(haploid)) if from_reads else (code, {})
            if merged and genotype == 0:
                genotype, fields = MISSING, {}
            fields["GT"] = spelling[genotype]
            texts.append("\t" + ":".join(fields.get(key, ".") for key in keys))
            genotypes.append(MISSING if fields["GT"] == "." else genotype)
    return np.array(texts, "S"), np.array(genotypes)


def _call_from_reads(code: int, haploid: bool) -> tuple[int, dict[str, str]]:
    ref, alt = divmod(code, MAX_READS + 1)
    possible = [0, 2] if haploid else [0, 1, 2]
    phred = -10 * (alt * np.log10(ALT_READ[possible]) + ref * np.log10(1 - ALT_READ[possible]))
    pl = np.rint(phred - phred.min()).astype(int).tolist()
    fields = {"AD": f"{ref},{alt}", "DP": str(ref + alt), "GQ": str(min(sorted(pl)[1], 99))}
    return possible[pl.index(0)] if code else MISSING, fields | {"PL": ",".join(map(str, pl))}
