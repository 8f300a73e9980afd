"""The records of one chromosome, a block of sites at a time."""

from collections.abc import Iterator

import numpy as np

from hbdseg.results.bgzf import bgzf
from hbdseg.simulate.calling import assay, faults, vcf
from hbdseg.simulate.calling.depth import draw_coverage
from hbdseg.simulate.inheritance import InheritedChromosome
from hbdseg.simulate.kernels import paint
from hbdseg.simulate.people import descent
from hbdseg.simulate.people.samples import SimulatedPeople
from hbdseg.simulate.variants import annotation
from hbdseg.threads import ordered_map

_BLOCK_CALLS, _BLOCK_SITES = 1_000_000, 8_192


class ChromosomeCaller:
    """Calls the samples' genotypes on one chromosome.

    `rng` serves the assay, and `coverage_rng` the depth of each site.
    """

    def __init__(
        self,
        people: SimulatedPeople,
        inherited: InheritedChromosome,
        rng: np.random.Generator,
        coverage_rng: np.random.Generator,
    ) -> None:
        self.people, self.settings, self.inherited, self.rng = people, people.settings, inherited, rng
        chromosome, self.bp = inherited.chromosome, inherited.ancestral.bp
        self.haploid = descent.haploid_samples(people.pedigree, chromosome)
        self.mutant = people.disease.mutant & (inherited.locus is not None)
        self.pieces_at = descent.piece_finder(inherited.pieces)
        self.capture = faults.draw_capture(chromosome, self.settings, rng)
        self.coverage = None
        if self.settings.depth:
            depths, anomalies = people.depths / (1 + self.haploid), people.anomalies_on(chromosome)
            self.coverage = draw_coverage(self.bp, depths, anomalies, self.settings.uneven_depth, coverage_rng)

    def blocks(self, threads: int) -> Iterator[tuple[bytes, np.ndarray]]:
        """Yield compressed blocks of records, each with its records' REF and ALT.

        Each block has its own random stream, so the number of threads changes nothing.
        """
        jobs = ((sites, self.rng.spawn(1)[0]) for sites in block_slices(len(self.bp), self.settings.samples))
        return ordered_map(lambda job: self._block(*job), jobs, threads)

    def _block(self, sites: slice, rng: np.random.Generator) -> tuple[bytes, np.ndarray]:
        settings = self.settings
        indel = assay.draw_indels(sites.stop - sites.start, settings, rng)
        codes = self._untidy_calls(sites, indel, rng)
        if (locus := self.inherited.locus) is not None and sites.start <= locus < sites.stop:
            codes[locus - sites.start], indel[locus - sites.start] = self._planted_calls(locus), False
        # Damage depends on the alleles. Otherwise they are drawn last, for the sites that are listed.
        alleles = assay.draw_alleles(indel, rng) if settings.damage else None
        if self.coverage:
            depth, alt_chance = self.coverage.expected(sites, rng), faults.alt_chances(codes, alleles, settings)
            ref, alt = assay.draw_reads(codes, depth, alt_chance, rng)
            faults.keep_one_read(ref, alt, settings, rng)
            codes = assay.read_codes(ref, alt)
        cells, listed = vcf.sample_cells(codes, self.haploid, settings)
        alleles = assay.draw_alleles(indel[listed], rng) if alleles is None else alleles[listed]
        text = self._records(sites.start + np.flatnonzero(listed), alleles, cells, rng) if listed.any() else b""
        return bgzf(text), alleles

    def _records(self, sites: np.ndarray, alleles: np.ndarray, cells: np.ndarray, rng: np.random.Generator) -> bytes:
        settings, chromosome, ancestral = self.settings, self.inherited.chromosome, self.inherited.ancestral
        ids: vcf.Text = b"."
        info: list[vcf.Text] = [*vcf.info_statistics(len(sites), rng)] if settings.caller_fields else []
        if settings.annotation != "none":
            carriers = ancestral.alleles[:, sites].sum(axis=0, dtype=int)
            facts = annotation.SiteFacts(self.bp[sites], alleles, carriers, sites == self.inherited.locus)
            ids, described = annotation.annotate(chromosome, facts, len(ancestral.alleles), settings, rng)
            info = [*info, b";", described] if info else [described]
        return vcf.records(chromosome, self.bp[sites], alleles, vcf.format_keys(settings), cells, ids, info)

    def _untidy_calls(self, sites: slice, indel: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        calls, bp = self._true_calls(sites), self.bp[sites]
        faults.separate_taxa(calls, self.settings, rng)
        faults.add_false_hets(calls, self.settings, rng)
        assay.add_errors(calls, bp, indel, self.settings, rng)
        faults.lose_calls(calls, bp, self.capture, self.settings, rng)
        return calls

    def _true_calls(self, sites: slice) -> np.ndarray:
        """The number of ALT alleles (sites, samples)."""
        inherited, ancestral = self.inherited, self.inherited.ancestral
        founders = (ancestral.alleles, ancestral.pools, self.people.pedigree.population, inherited.keys, self.mutant)
        locus_cm = 0.0 if inherited.locus is None else ancestral.cm[inherited.locus]
        calls = np.zeros((sites.stop - sites.start, self.settings.samples), np.uint8)
        current = self.pieces_at(self.bp[sites.start])
        paint(*founders, locus_cm, inherited.pieces, current, self.bp, ancestral.cm, sites.start, calls)
        return calls

    def _planted_calls(self, locus: int) -> np.ndarray:
        at_locus = self.inherited.pieces[self.pieces_at(self.bp[locus])]
        return self.mutant[at_locus[:, [descent.MATERNAL, descent.PATERNAL]]].sum(axis=1)


def block_slices(sites: int, samples: int) -> Iterator[slice]:
    size = min(max(_BLOCK_CALLS // samples, 1), _BLOCK_SITES)
    return (slice(first, min(first + size, sites)) for first in range(0, sites, size))
