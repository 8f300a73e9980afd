"""Putting a cohort together, one chromosome at a time."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hbdseg.errors import UsageError
from hbdseg.genotypes.streams import END_OF_FILE
from hbdseg.results.bgzf import bgzf
from hbdseg.results.folder import check_destination, publishing
from hbdseg.results.tables import write_table
from hbdseg.simulate.calling import vcf
from hbdseg.simulate.calling.blocks import ChromosomeCaller
from hbdseg.simulate.calling.depth import draw_sample_depths
from hbdseg.simulate.calling.panel import panel_blocks, panel_header
from hbdseg.simulate.genome import build_genome
from hbdseg.simulate.inheritance import inherit_chromosome
from hbdseg.simulate.people import descent, traits
from hbdseg.simulate.people.anomalies import draw_anomalies
from hbdseg.simulate.people.locus import draw_disease
from hbdseg.simulate.people.pedigree import build_pedigree
from hbdseg.simulate.people.samples import SimulatedPeople
from hbdseg.simulate.settings import Simulation
from hbdseg.simulate.truth import Inheritance, write_locus, write_truth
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
    # Separate streams, so that another assay of the same seed sees the same people with the same segments.
    seed = np.random.default_rng(settings.seed)
    genome_rng, pedigree_rng, disease_rng, rng, genes_rng, trait_rng = seed.spawn(6)
    anomaly_rng, depth_rng, panel_rng = seed.spawn(3)
    genome, pedigree = build_genome(settings, genome_rng), build_pedigree(settings, pedigree_rng)
    autosomes = [chromosome for chromosome in genome if not chromosome.is_x]
    people = SimulatedPeople(
        settings,
        pedigree,
        draw_disease(pedigree, settings, disease_rng),
        draw_anomalies(pedigree, autosomes, settings, anomaly_rng),
        draw_sample_depths(settings, depth_rng),
    )
    lengths = np.array([chromosome.cm for chromosome in autosomes])
    planted = autosomes[disease_rng.choice(len(lengths), p=lengths / lengths.sum())]
    causal = None
    if people.disease.from_locus.any():
        causal = genome[-1] if settings.x_linked else planted
    callable_bp = np.cumsum([0, *(np.diff(chromosome.callable).sum() for chromosome in genome)])
    snps = np.diff(callable_bp * settings.snps // callable_bp[-1])
    inheritance, records = Inheritance([], np.zeros(settings.samples)), 0
    with ExitStack() as files:
        calls = files.enter_context(
            _open_vcf(folder / "calls.vcf.gz", vcf.calls_header(genome, people.names, settings))
        )
        if settings.panel_size:
            panel = files.enter_context(_open_vcf(folder / "panel.vcf.gz", panel_header(genome, settings.panel_size)))
        for chromosome, count, stream in zip(genome, snps, rng.spawn(len(genome)), strict=True):
            inherited = inherit_chromosome(people, chromosome, count, chromosome is causal, stream)
            inheritance.segments.append(descent.hbd_segments(inherited.pieces, chromosome))
            if settings.heritability and not chromosome.is_x:
                inheritance.breeding_values += traits.draw_breeding_values(inherited.pieces, chromosome, genes_rng)
            if settings.trait_locus and chromosome is planted:
                inheritance.trait_locus = traits.draw_trait_locus(
                    inherited.pieces, chromosome, inherited.ancestral.bp, settings.defective_share, trait_rng
                )
                write_locus(folder, chromosome, inheritance.trait_locus.bp)
            alleles = _write_calls(calls, ChromosomeCaller(people, inherited, stream, depth_rng), threads)
            records += len(alleles)
            if settings.panel_size:
                reference = draw_reference(chromosome, inherited.ancestral, settings, panel_rng)
                panel.writelines(panel_blocks(chromosome, inherited.ancestral.bp, alleles, reference, threads))
            if inherited.locus is not None:
                write_locus(folder, chromosome, inherited.ancestral.bp[inherited.locus])
    if causal is None and not settings.trait_locus:
        write_table(folder / "truth.locus.bed", {"chrom": [], "start": [], "end": []})
    write_truth(folder, people, inheritance, autosomes, trait_rng)
    return records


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
