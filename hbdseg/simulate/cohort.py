"""Putting a cohort together, one chromosome at a time."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from hbdseg.errors import UsageError
from hbdseg.genotypes.streams import END_OF_FILE
from hbdseg.results.bgzf import bgzf
from hbdseg.results.folder import check_destination, publishing
from hbdseg.simulate.calling import vcf
from hbdseg.simulate.calling.blocks import ChromosomeCaller
from hbdseg.simulate.calling.depth import draw_sample_depths
from hbdseg.simulate.calling.panel import panel_blocks, panel_header
from hbdseg.simulate.genome import Chromosome, build_genome
from hbdseg.simulate.inheritance import InheritedChromosome, inherit_chromosome
from hbdseg.simulate.people import descent, traits
from hbdseg.simulate.people.anomalies import draw_anomalies
from hbdseg.simulate.people.locus import draw_disease
from hbdseg.simulate.people.pedigree import build_pedigree
from hbdseg.simulate.people.samples import SimulatedPeople
from hbdseg.simulate.settings import Simulation
from hbdseg.simulate.truth import TruthSoFar, write_locus, write_truth
from hbdseg.simulate.variants.reference import draw_reference
from hbdseg.threads import available_cpus

log = logging.getLogger(__name__)
_FILES = {
    "calls.vcf.gz",
    "panel.vcf.gz",
    "samples.tsv",
    "simulation.json",
    "trios.ped",
    "truth.anomalies.bed",
    "truth.bed",
    "truth.locus.bed",
    "truth.tsv",
}


class _RandomStreams(NamedTuple):
    """Separate streams, so that another assay of the same seed sees the same people with the same segments.

    A new one goes last, which leaves the numbers of the others alone.
    """

    genome: np.random.Generator
    pedigree: np.random.Generator
    disease: np.random.Generator
    chromosomes: np.random.Generator
    genes: np.random.Generator
    trait: np.random.Generator
    anomalies: np.random.Generator
    depth: np.random.Generator
    panel: np.random.Generator


def write_cohort(out: Path, settings: Simulation, threads: int | None) -> None:
    """Simulate a cohort, and write its calls, sample sheet and truth to the folder `out`."""
    if threads is not None and threads < 1:
        raise UsageError("--threads must be at least 1")
    if (out / "run.json").exists():
        raise UsageError(f"{out}: holds the result of a fit, whose samples.tsv would be lost; choose another folder")
    check_destination(out, _FILES, mark="simulation.json")
    log.info("Simulating %s sample%s", f"{settings.samples:,}", "s" * (settings.samples > 1))
    with publishing(out, mark="simulation.json") as staging:
        records = _write_files(staging, settings, threads or available_cpus())
    log.info("Wrote %s records and their truth to %s", f"{records:,}", out)


def _write_files(folder: Path, settings: Simulation, threads: int) -> int:
    """Returns the number of records."""
    streams = _RandomStreams(*np.random.default_rng(settings.seed).spawn(len(_RandomStreams._fields)))
    genome = build_genome(settings, streams.genome)
    autosomes = [chromosome for chromosome in genome if not chromosome.is_x]
    people = _draw_people(settings, autosomes, streams)
    lengths = np.array([chromosome.cm for chromosome in autosomes])
    planted = (
        genome[-1] if settings.x_linked else autosomes[streams.disease.choice(len(lengths), p=lengths / lengths.sum())]
    )
    causal = planted if people.disease.from_locus.any() else None
    callable_bp = np.cumsum([0, *(np.diff(chromosome.callable).sum() for chromosome in genome)])
    snps = np.diff(callable_bp * settings.snps // callable_bp[-1])
    so_far, records = TruthSoFar([], np.zeros(settings.samples)), 0
    with ExitStack() as files:
        header = vcf.calls_header(genome, people.names, settings)
        calls = files.enter_context(_open_vcf(folder / "calls.vcf.gz", header))
        if settings.panel_size:
            panel = files.enter_context(_open_vcf(folder / "panel.vcf.gz", panel_header(genome, settings.panel_size)))
        for chromosome, count, stream in zip(genome, snps, streams.chromosomes.spawn(len(genome)), strict=True):
            inherited = inherit_chromosome(people, chromosome, count, chromosome is causal, stream)
            _add_truth(so_far, inherited, chromosome is planted, settings, streams)
            alleles = _write_calls(calls, ChromosomeCaller(people, inherited, stream, streams.depth), threads)
            records += len(alleles)
            if settings.panel_size:
                reference = draw_reference(chromosome, inherited.ancestral, settings, streams.panel)
                panel.writelines(panel_blocks(chromosome, inherited.ancestral.bp, alleles, reference, threads))
    write_locus(folder, planted, so_far.locus_bp)
    write_truth(folder, people, so_far, autosomes, streams.trait)
    return records


def _draw_people(settings: Simulation, autosomes: list[Chromosome], streams: _RandomStreams) -> SimulatedPeople:
    pedigree = build_pedigree(settings, streams.pedigree)
    return SimulatedPeople(
        settings,
        pedigree,
        draw_disease(pedigree, settings, streams.disease),
        draw_anomalies(pedigree, autosomes, settings, streams.anomalies),
        draw_sample_depths(settings, streams.depth),
    )


def _add_truth(
    so_far: TruthSoFar, inherited: InheritedChromosome, planted: bool, settings: Simulation, streams: _RandomStreams
) -> None:
    """Add one chromosome's segments and genes, and its locus if it is the `planted` one."""
    chromosome, pieces, bp = inherited.chromosome, inherited.pieces, inherited.ancestral.bp
    so_far.segments.append(descent.hbd_segments(pieces, chromosome))
    if settings.heritability and not chromosome.is_x:
        so_far.breeding_values += traits.draw_breeding_values(pieces, chromosome, streams.genes)
    if settings.trait_locus and planted:
        so_far.trait_locus = traits.draw_trait_locus(pieces, chromosome, bp, settings.defective_share, streams.trait)
        so_far.locus_bp = so_far.trait_locus.bp
    if inherited.locus is not None:
        so_far.locus_bp = bp[inherited.locus]


@contextmanager
def _open_vcf(path: Path, header: bytes) -> Iterator[BinaryIO]:
    with path.open("wb") as file:
        file.write(bgzf(header))
        yield file
        file.write(END_OF_FILE)


def _write_calls(file: BinaryIO, caller: ChromosomeCaller, threads: int) -> np.ndarray:
    """Returns each record's REF and ALT."""
    alleles = [np.zeros(0, "S1")]
    for block, of_block in caller.blocks(threads):
        file.write(block)
        alleles.append(of_block)
    return np.concatenate(alleles)
