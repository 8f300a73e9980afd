"""Writing what is known about a cohort: its true segments and anomalies, its sample sheet and its settings."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hbdseg import __version__
from hbdseg.results.tables import Columns, format_rows, significant, stack, write_table
from hbdseg.simulate.calling import faults
from hbdseg.simulate.genome import Chromosome
from hbdseg.simulate.people import traits
from hbdseg.simulate.people.samples import SimulatedPeople
from hbdseg.simulate.settings import PARENTS, unused_settings


@dataclass
class TruthSoFar:
    """What the chromosomes so far add up to."""

    segments: list[Columns]
    breeding_values: np.ndarray
    trait_locus: traits.TraitLocus | None = None
    locus_bp: int | None = None  # of that locus, or of the planted variant


def write_locus(folder: Path, chromosome: Chromosome, bp: int | None) -> None:
    contig, start = chromosome.locate(np.array([] if bp is None else [bp], np.int64))
    write_table(folder / "truth.locus.bed", {"chrom": contig, "start": start, "end": start + 1})


def write_truth(
    folder: Path,
    people: SimulatedPeople,
    so_far: TruthSoFar,
    autosomes: list[Chromosome],
    rng: np.random.Generator,
) -> None:
    settings, names = people.settings, people.names
    segments = stack(so_far.segments)
    genome_cm = np.sum([chromosome.cm for chromosome in autosomes])
    autosomal = np.isin(segments["chrom"], [name for chromosome in autosomes for name in chromosome.contigs])
    f_realised = np.bincount(segments["sample"], segments["cm"] * autosomal, len(names)) / genome_cm
    write_table(folder / "truth.bed", segments | {"sample": names[segments["sample"]], "cm": segments["cm"].round(4)})
    write_table(folder / "truth.tsv", _by_sample(people, so_far, f_realised))
    sheet = _sample_sheet(people, so_far, f_realised, rng)
    write_table(folder / "samples.tsv", sheet)
    if settings.trios:
        (folder / "trios.ped").write_text("".join(format_rows(_ped_columns(people, sheet))))
    if settings.trios or settings.deletions:
        write_table(folder / "truth.anomalies.bed", _anomalies(people))
    used = {name: value for name, value in asdict(settings).items() if name not in unused_settings(settings)}
    record = {"version": __version__, "settings": used, "autosomes_cm": round(genome_cm, 4)}
    (folder / "simulation.json").write_text(json.dumps(record, indent=1) + "\n")


def _by_sample(people: SimulatedPeople, so_far: TruthSoFar, f_realised: np.ndarray) -> Columns:
    settings = people.settings
    table = {
        "sample": people.names,
        "pedigree": people.pedigree.mating,
        "f_expected": significant(people.pedigree.expected_f),
        "f_realised": significant(f_realised),
        "from_locus": so_far.trait_locus.exposed if so_far.trait_locus else people.disease.from_locus,
    }
    if faults.faulty(settings).any():
        table["faulty"] = faults.faulty(settings)
    if settings.highest_depth or settings.uneven_depth:
        table["depth"] = significant(people.depths)
    return table


def _sample_sheet(
    people: SimulatedPeople, so_far: TruthSoFar, f_realised: np.ndarray, rng: np.random.Generator
) -> Columns:
    settings, pedigree = people.settings, people.pedigree
    sheet = {
        "sample": people.names,
        "sex": np.where(pedigree.male[pedigree.individual], "male", "female"),
        "population": np.array([f"P{number + 1}" for number in pedigree.population]),
    }
    if settings.trios:
        sheet |= {role: people.parent_names(role) for role in PARENTS}
    if settings.cases:
        affected = people.disease.affected
        if settings.heritability:
            affected = traits.heritable_cases(
                people.disease, so_far.breeding_values, pedigree.population, settings.heritability, rng
            )
        sheet["phenotype"] = np.where(affected, "affected", "unaffected")
    if settings.trait:
        trait = traits.draw_trait(so_far.breeding_values, f_realised, so_far.trait_locus, settings, rng)
        sheet["trait"] = trait.round(4)
    return sheet


def _ped_columns(people: SimulatedPeople, sheet: Columns) -> list[np.ndarray]:
    parents = [np.where(people.pedigree.is_child, sheet[role], "0") for role in PARENTS]
    phenotype = 1 + (sheet["phenotype"] == "affected") if "phenotype" in sheet else np.zeros(len(people.names), int)
    return [people.families, sheet["sample"], *parents, 1 + (sheet["sex"] == "female"), phenotype]


def _anomalies(people: SimulatedPeople) -> dict[str, list]:
    names, parents = people.names, [people.parent_names(role) for role in reversed(PARENTS)]
    rows = [
        (one.chromosome.contigs[0], part.start, part.end, names[one.sample], part.kind, parents[one.side][one.sample])
        for one in people.anomalies
        for part in one.parts()
    ]
    headings = ("chrom", "start", "end", "sample", "kind", "parent")
    return {heading: [row[column] for row in rows] for column, heading in enumerate(headings)}
