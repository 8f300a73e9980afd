"""What VEP or SnpEff would add to a record: its gene, its consequence and its frequency in a population.

Only the genes are real. The rest is drawn so that an exome has about as many variants of each kind as a real one.
"""

from typing import NamedTuple

import numpy as np

from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.settings import Simulation
from hbdseg.simulate.variants.exons import human_genes

# Each consequence's impact, and its weight among an exome's common SNVs, rare SNVs, indels, and planted variants.
_CONSEQUENCES = {
    "intron_variant": ("MODIFIER", 420, 400, 860, 0),
    "3_prime_UTR_variant": ("MODIFIER", 40, 40, 50, 0),
    "5_prime_UTR_variant": ("MODIFIER", 20, 20, 20, 0),
    "splice_region_variant&intron_variant": ("LOW", 40, 40, 30, 0),
    "synonymous_variant": ("LOW", 250, 180, 0, 0),
    "missense_variant": ("MODERATE", 227, 305, 0, 500),
    "stop_gained": ("HIGH", 2, 9, 0, 350),
    "splice_donor_variant": ("HIGH", 1, 6, 0, 150),
    "frameshift_variant": ("HIGH", 0, 0, 40, 0),
}
_COMMON, _RARE, _INDEL, _PLANTED = range(4)
_EXOME_SHARE_OF_GENES = 0.04  # the rest of a gene is deep in its introns
# The chance that a rare variant is in no database, and otherwise the range of its log-uniform frequency.
_RARE_FREQUENCY, _PLANTED_FREQUENCY = (0.1, 4e-6, 1e-2), (1 / 3, 4e-6, 1e-3)
_HEADERS = {
    "vep": [
        '##INFO=<ID=CSQ,Number=.,Type=String,Description="Made-up consequences, as from Ensembl VEP. '
        'Format: Allele|Consequence|IMPACT|SYMBOL|gnomAD_AF">'
    ],
    "snpeff": [
        '##INFO=<ID=ANN,Number=.,Type=String,Description="Functional annotations: '
        "'Allele | Annotation | Annotation_Impact | Gene_Name | Gene_ID | Feature_Type | Feature_ID | "
        "Transcript_BioType | Rank | HGVS.c | HGVS.p | cDNA.pos / cDNA.length | CDS.pos / CDS.length | "
        "AA.pos / AA.length | Distance | ERRORS / WARNINGS / INFO'\">",
        '##INFO=<ID=gnomAD_AF,Number=A,Type=Float,Description="Made-up population frequency">',
    ],
}
_EMPTY_ANN_FIELDS = "|" * 12


class SiteFacts(NamedTuple):
    """What annotation depends on, for each of some sites."""

    bp: np.ndarray
    alleles: np.ndarray  # REF and ALT, with a tab between them
    carriers: np.ndarray  # the ancestral haplotypes that have ALT
    planted: np.ndarray  # bool


def header_lines(settings: Simulation) -> list[str]:
    return _HEADERS.get(settings.annotation, [])


def gene_names(chromosome: Chromosome, bp: np.ndarray) -> np.ndarray:
    """The gene at each of these increasing positions, or "". Of genes that overlap, it is the one that starts last."""
    genes = np.full(len(bp), "", object)
    starts, ends, names = human_genes(chromosome)
    for first, stop, name in zip(np.searchsorted(bp, starts), np.searchsorted(bp, ends), names, strict=True):
        genes[first:stop] = name
    return genes


def annotate(
    chromosome: Chromosome, sites: SiteFacts, haplotypes: int, settings: Simulation, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each site's ID and INFO, as byte strings. A variant that no database has gets neither an ID nor a frequency."""
    frequencies = _draw_frequencies(sites, haplotypes, rng)
    consequences = _draw_consequences(sites, settings, rng)
    info = _vep_info if settings.annotation == "vep" else _snpeff_info
    ids, infos = [], []
    for bp, alleles, gene, consequence, frequency in zip(
        sites.bp, sites.alleles, gene_names(chromosome, sites.bp), consequences, frequencies, strict=True
    ):
        known = not np.isnan(frequency)
        effect = f"{consequence}|{_CONSEQUENCES[consequence][0]}|{gene}" if gene else None
        ids.append(f"sim{chromosome.contigs[0]}_{bp + 1}" if known else ".")
        ref, alt = alleles.decode().split()
        infos.append(info(ref, alt, effect, f"{frequency:.2g}" if known else ""))
    return np.array(ids, "S"), np.array(infos, "S")


def _draw_frequencies(sites: SiteFacts, haplotypes: int, rng: np.random.Generator) -> np.ndarray:
    """Frequencies that fit the number of carriers, or NaN. One carrier stands for all that is rarer than that."""
    frequencies = rng.beta(sites.carriers, haplotypes - sites.carriers + 1)
    for rare, (absent, low, high) in ((sites.carriers == 1, _RARE_FREQUENCY), (sites.planted, _PLANTED_FREQUENCY)):
        drawn = low * (high / low) ** rng.random(rare.sum())
        frequencies[rare] = np.where(rng.random(rare.sum()) < absent, np.nan, drawn)
    return frequencies


def _draw_consequences(sites: SiteFacts, settings: Simulation, rng: np.random.Generator) -> np.ndarray:
    """What each variant would do if it lay in a gene."""
    indel = np.char.str_len(sites.alleles) > len("A\tG")
    kinds = np.select([sites.planted, indel, sites.carriers == 1], [_PLANTED, _INDEL, _RARE], _COMMON)
    consequences = np.empty(len(kinds), object)
    for kind, weights in enumerate(np.array([row[1:] for row in _CONSEQUENCES.values()]).T):
        consequences[kinds == kind] = rng.choice(list(_CONSEQUENCES), (kinds == kind).sum(), p=weights / weights.sum())
    if settings.assay != "exome":
        consequences[(rng.random(len(kinds)) > _EXOME_SHARE_OF_GENES) & ~sites.planted] = "intron_variant"
    return consequences


def _vep_info(ref: str, alt: str, effect: str | None, frequency: str) -> str:
    allele = alt if len(ref) == len(alt) else alt[1:] or "-"  # VEP drops the base that an indel's alleles share
    return f"CSQ={allele}|{effect or 'intergenic_variant|MODIFIER|'}|{frequency}"


def _snpeff_info(_ref: str, alt: str, effect: str | None, frequency: str) -> str:
    ann = f"ANN={alt}|{effect or 'intergenic_region|MODIFIER|'}{_EMPTY_ANN_FIELDS}"
    return f"{ann};gnomAD_AF={frequency}" if frequency else ann
