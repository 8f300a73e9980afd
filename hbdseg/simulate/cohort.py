"""Putting a cohort together, one chromosome and one block of sites at a time."""

import json
import logging
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hbdseg import __version__
from hbdseg.errors import UsageError
from hbdseg.genotypes.streams import END_OF_FILE
from hbdseg.results.bgzf import bgzf
from hbdseg.results.folder import check_destination, publishing
from hbdseg.results.tables import Columns, significant, stack, write_table
from hbdseg.simulate import assay, descent, faults, traits, vcf
from hbdseg.simulate.genome import Chromosome, build_genome
from hbdseg.simulate.kernels import paint
from hbdseg.simulate.locus import Disease, draw_disease
from hbdseg.simulate.panel import Panel, build_panel
from hbdseg.simulate.pedigree import Pedigree, build_pedigree
from hbdseg.simulate.settings import Simulation
from hbdseg.threads import available_cpus, ordered_map

log = logging.getLogger(__name__)
_FILES = {"calls.vcf.gz", "samples.tsv", "simulation.json", "truth.bed", "truth.locus.bed", "truth.tsv"}
_BLOCK_CALLS, _BLOCK_SITES = 1_000_000, 8_192


@dataclass(frozen=True)
class _SimulatedPeople:
    settings: Simulation
    pedigree: Pedigree
    disease: Disease


@dataclass(frozen=True)
class _InheritedChromosome:
    """One chromosome of a cohort, before the assay."""

    chromosome: Chromosome
    panel: Panel
    pieces: np.ndarray
    keys: np.ndarray  # by haplotype: the seed of a founder's mosaic
    locus: int | None  # the causal site, if it is on this chromosome


@dataclass
class _Inheritance:
    """What the chromosomes so far add up to."""

    segments: list[Columns]
    breeding_values: np.ndarray
    trait_locus: traits.TraitLocus | None = None


def write_cohort(out: Path, settings: Simulation, threads: int | None) -> None:
    """Simulate a cohort, and write its calls, sample sheet and truth to the folder `out`."""
    if threads is not None and threads < 1:
        raise UsageError("--threads must be at least 1")
    if (out / "run.json").exists():
        raise UsageError(f"{out}: holds the result of a fit, whose samples.tsv would be lost; choose another folder")
    check_destination(out, _FILES, mark="simulation.json")
    # Separate streams, so that another assay of the same seed sees the same people with the same segments.
    genome_rng, pedigree_rng, disease_rng, rng, genes_rng, trait_rng = np.random.default_rng(settings.seed).spawn(6)
    genome, pedigree = build_genome(settings, genome_rng), build_pedigree(settings, pedigree_rng)
    disease = draw_disease(pedigree, settings, disease_rng)
    cohort = _SimulatedPeople(settings, pedigree, disease)
    names = np.array([f"S{number + 1:0{len(str(settings.samples))}d}" for number in range(settings.samples)])
    autosomes = [chromosome for chromosome in genome if not chromosome.is_x]
    lengths = np.array([chromosome.cm for chromosome in autosomes])
    planted = autosomes[disease_rng.choice(len(lengths), p=lengths / lengths.sum())]
    causal = planted if disease.from_locus.any() else None
    callable_bp = np.cumsum([0, *(np.diff(chromosome.callable).sum() for chromosome in genome)])
    snps = np.diff(callable_bp * settings.snps // callable_bp[-1])
    inheritance, records = _Inheritance([], np.zeros(settings.samples)), 0
    log.info("Simulating %s sample%s", f"{settings.samples:,}", "s" * (settings.samples > 1))
    with publishing(out, mark="simulation.json") as staging:
        with (staging / "calls.vcf.gz").open("wb") as file:
            file.write(bgzf(vcf.header(genome, names, settings)))
            for chromosome, count, stream in zip(genome, snps, rng.spawn(len(genome)), strict=True):
                inherited = _inherit(cohort, chromosome, count, chromosome is causal, stream)
                inheritance.segments.append(descent.hbd_segments(inherited.pieces, chromosome))
                if settings.heritability and not chromosome.is_x:
                    inheritance.breeding_values += traits.draw_breeding_values(inherited.pieces, chromosome, genes_rng)
                if settings.trait_locus and chromosome is planted:
                    inheritance.trait_locus = traits.draw_trait_locus(
                        inherited.pieces, chromosome, inherited.panel.bp, settings.defective_share, trait_rng
                    )
                    _write_locus(staging, chromosome, inheritance.trait_locus.bp)
                for block, lines in _vcf_blocks(cohort, inherited, stream, threads or available_cpus()):
                    file.write(block)
                    records += lines
                if inherited.locus is not None:
                    _write_locus(staging, chromosome, inherited.panel.bp[inherited.locus])
            file.write(END_OF_FILE)
        if causal is None and not settings.trait_locus:
            write_table(staging / "truth.locus.bed", {"chrom": [], "start": [], "end": []})
        _write_tables(staging, cohort, names, inheritance, autosomes, trait_rng)
    log.info("Wrote %s records and their truth to %s", f"{records:,}", out)


def _inherit(
    cohort: _SimulatedPeople, chromosome: Chromosome, snps: int, causal: bool, rng: np.random.Generator
) -> _InheritedChromosome:
    meiosis_rng, panel_rng = rng.spawn(2)
    meioses = descent.draw_meioses(cohort.pedigree, chromosome, meiosis_rng)
    panel = build_panel(chromosome, cohort.settings, max(snps, causal), panel_rng)
    locus = None
    if causal:
        locus = int(panel_rng.integers(len(panel.bp)))
        meioses.force(panel.bp[locus], cohort.disease.sides)
    keys = panel_rng.integers(2**63, size=len(cohort.pedigree.parent))
    return _InheritedChromosome(chromosome, panel, descent.inherit(cohort.pedigree, chromosome, meioses), keys, locus)


def _vcf_blocks(
    cohort: _SimulatedPeople, inherited: _InheritedChromosome, rng: np.random.Generator, threads: int
) -> Iterator[tuple[bytes, int]]:
    """Yield compressed blocks of records, each with its number of records.

    Each block has its own random stream, so the number of threads changes nothing.
    """
    settings, panel, pieces, locus = cohort.settings, inherited.panel, inherited.pieces, inherited.locus
    haploid = descent.haploid_samples(cohort.pedigree, inherited.chromosome)
    mutant = cohort.disease.mutant & (locus is not None)
    founders = (panel.alleles, panel.pools, cohort.pedigree.population, inherited.keys, mutant)
    locus_cm = 0.0 if locus is None else panel.cm[locus]
    pieces_at = descent.piece_finder(pieces)
    capture = faults.draw_capture(inherited.chromosome, settings, rng)
    size = np.clip(_BLOCK_CALLS // settings.samples, 1, _BLOCK_SITES)

    def block(job: tuple[int, np.random.Generator]) -> tuple[bytes, int]:
        first, stream = job
        bp = panel.bp[first : first + size]
        calls = np.zeros((len(bp), settings.samples), np.uint8)
        paint(*founders, locus_cm, pieces, pieces_at(bp[0]), panel.bp, panel.cm, first, calls)
        indel = assay.draw_indels(len(bp), settings, stream)
        faults.separate_taxa(calls, settings, stream)
        faults.add_false_hets(calls, settings, stream)
        assay.add_errors(calls, bp, indel, settings, stream)
        faults.lose_calls(calls, bp, capture, settings, stream)
        if locus is not None and first <= locus < first + size:
            at_locus = pieces[pieces_at(panel.bp[locus])]
            calls[locus - first] = mutant[at_locus[:, [descent.MATERNAL, descent.PATERNAL]]].sum(axis=1)
            indel[locus - first] = False
        text, lines = vcf.records(inherited.chromosome, bp, indel, calls, haploid, settings, stream)
        return bgzf(text), lines

    return ordered_map(block, ((first, rng.spawn(1)[0]) for first in range(0, len(panel.bp), size)), threads)


def _write_locus(folder: Path, chromosome: Chromosome, bp: int) -> None:
    contig, start = chromosome.locate(np.array([bp]))
    write_table(folder / "truth.locus.bed", {"chrom": contig, "start": start, "end": start + 1})


def _write_tables(
    folder: Path,
    cohort: _SimulatedPeople,
    names: np.ndarray,
    inheritance: _Inheritance,
    autosomes: list[Chromosome],
    rng: np.random.Generator,
) -> None:
    settings, pedigree, disease = cohort.settings, cohort.pedigree, cohort.disease
    truth = stack(inheritance.segments)
    genome_cm = np.sum([chromosome.cm for chromosome in autosomes])
    autosomal = np.isin(truth["chrom"], [name for chromosome in autosomes for name in chromosome.contigs])
    hbd_cm = np.bincount(truth["sample"], truth["cm"] * autosomal, len(names))
    write_table(folder / "truth.bed", truth | {"sample": names[truth["sample"]], "cm": truth["cm"].round(4)})
    by_sample = {
        "sample": names,
        "pedigree": pedigree.mating,
        "f_expected": significant(pedigree.expected_f),
        "f_realised": significant(hbd_cm / genome_cm),
        "from_locus": inheritance.trait_locus.exposed if inheritance.trait_locus else disease.from_locus,
    }
    if faults.faulty(settings).any():
        by_sample["faulty"] = faults.faulty(settings)
    if settings.highest_depth:
        by_sample["depth"] = significant(faults.mean_depths(settings))
    write_table(folder / "truth.tsv", by_sample)
    sheet = {
        "sample": names,
        "sex": np.where(pedigree.male[pedigree.individual], "male", "female"),
        "population": np.array([f"P{number + 1}" for number in pedigree.population]),
    }
    if settings.cases:
        affected = disease.affected
        if settings.heritability:
            affected = traits.heritable_cases(
                disease, inheritance.breeding_values, pedigree.population, settings.heritability, rng
            )
        sheet["phenotype"] = np.where(affected, "affected", "unaffected")
    if settings.trait:
        trait = traits.draw_trait(
            inheritance.breeding_values, hbd_cm / genome_cm, inheritance.trait_locus, settings, rng
        )
        sheet["trait"] = trait.round(4)
    write_table(folder / "samples.tsv", sheet)
    used = {name: value for name, value in asdict(settings).items() if name not in faults.unused(settings)}
    record = {"version": __version__, "settings": used, "autosomes_cm": round(genome_cm, 4)}
    (folder / "simulation.json").write_text(json.dumps(record, indent=1) + "\n")
