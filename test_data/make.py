"""Make the test data again. Tests hold floors on the stored files, so run this only to change them on purpose."""

import gzip
import shutil
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hbdseg.results.tables import read_table, write_table
from hbdseg.simulate import SCENARIOS, Simulation, simulate
from hbdseg.simulate.genome import build_genome
from hbdseg.simulate.settings import AUTOSOMES
from hbdseg.simulate.truth import write_locus
from hbdseg.simulate.variants.annotation import SiteFacts, annotate, gene_names

HERE = Path(__file__).parent
TRIO_SEED = 1  # the first that gives a maternal disomy of chromosome 15, the best known one
TIGHTLY_PACKED = ("exome", "family", "trio", "ancient")
COHORTS = {
    "cohort": Simulation(samples=40, chromosomes=AUTOSOMES[14:], snps=55_000, cases=10, locus_share=0.8),
    "exome": replace(SCENARIOS["one-exome"], annotation="vep"),
    "family": replace(SCENARIOS["family-exome"], annotation="vep"),
    "trio": replace(
        SCENARIOS["trios-exome"],
        seed=TRIO_SEED,
        samples=3,
        chromosomes=(*AUTOSOMES[12:], "X"),
        disomies=1,
        disomy_kinds=("both",),
        whole_share=1,
        deletions=0,
    ),
    "ancient": replace(
        SCENARIOS["ancient"], samples=8, chromosomes=AUTOSOMES[19:], snps=50_000, depth=1, panel_size=100
    ),
    "scaffolds": replace(SCENARIOS["scaffolds"], samples=20, closed_size=20, scaffolds=60, genome_mb=300, snps=20_000),
}
HERD = replace(
    SCENARIOS["herd"],
    samples=400,
    pedigrees=("outbred,1C",) * 2,
    siblings=2,
    closed_generations=10,
    scaffolds=10,
    genome_mb=1000,
    snps=6_000,
    trait_locus=0.1,
)


def write_herd() -> None:
    """A PLINK set whose family IDs name two lines, and the animals' weights in kg."""
    out = HERE / "herd"
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        made = simulate(Path(scratch, "herd"), HERD)
        shutil.copyfile(made / "truth.locus.bed", out / "truth.locus.bed")
        sheet = read_table(made / "samples.tsv")
        with gzip.open(made / "calls.vcf.gz", "rt") as file:
            records = pd.DataFrame([line.split() for line in file if not line.startswith("#")])
    write_table(out / "weights.tsv", {"sample": sheet["sample"], "weight": (40 + 4 * sheet["trait"]).round(1)})
    sex = sheet["sex"].map({"male": 1, "female": 2})
    fam = sheet[["population", "sample"]].assign(father=0, mother=0, sex=sex, phenotype=-9)
    fam.to_csv(out / "herd.fam", sep=" ", header=False, index=False)
    bim = pd.DataFrame({"chrom": records[0], "id": ".", "cm": 0, "bp": records[1], "a1": records[4], "a2": records[3]})
    bim.to_csv(out / "herd.bim", sep="\t", header=False, index=False)
    calls = records.iloc[:, 9:].to_numpy(str)
    codes = np.select([calls == "1/1", calls == "0/1", calls == "0/0"], [0, 2, 3], 1)
    packed = (codes.reshape(len(codes), -1, 4) << [0, 2, 4, 6]).sum(axis=2).astype(np.uint8)
    (out / "herd.bed").write_bytes(b"\x6c\x1b\x01" + packed.tobytes())


def pack(path: Path, text: bytes) -> None:
    """Write a VCF as small as htslib's bgzip can make it."""
    path.write_bytes(subprocess.run(["bgzip", "-l", "9"], input=text, capture_output=True, check=True).stdout)


def plant_in_exome() -> None:
    """Annotate one of the exome's HBD variants as a planted one. With `cases=1`, its segments would be others."""
    folder, settings = HERE / "exome", COHORTS["exome"]
    rng = np.random.default_rng(settings.seed)
    segment = next(read_table(folder / "truth.bed").nlargest(1, "cm").itertuples())
    (chromosome,) = build_genome(replace(settings, chromosomes=(segment.chrom,)), rng)
    lines = [line.split(b"\t") for line in gzip.decompress((folder / "calls.vcf.gz").read_bytes()).splitlines()]
    inside = [
        line for line in lines if line[0].decode() == segment.chrom and segment.start < int(line[1]) <= segment.end
    ]
    homozygous_snvs = [line for line in inside if line[-1] == b"1/1" and len(line[3]) == len(line[4])]
    bp = np.array([int(line[1]) - 1 for line in homozygous_snvs])
    chosen = rng.choice(np.flatnonzero(gene_names(chromosome, bp)))
    line = homozygous_snvs[chosen]
    facts = SiteFacts(bp[[chosen]], np.array([b"\t".join(line[3:5])]), np.ones(1), np.ones(1, bool))
    (line[2],), (line[7],) = annotate(chromosome, facts, 1, settings, rng)
    pack(folder / "calls.vcf.gz", b"".join(b"\t".join(line) + b"\n" for line in lines))
    write_locus(folder, chromosome, bp[chosen])


if __name__ == "__main__":
    for name, settings in COHORTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            made = simulate(Path(scratch, name), settings)
            shutil.copytree(made, HERE / name, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
    for path in (path for name in TIGHTLY_PACKED for path in (HERE / name).glob("*.vcf.gz")):
        pack(path, gzip.decompress(path.read_bytes()))
    plant_in_exome()
    write_herd()
