"""Writes hbdseg/compiled/kernels.json, from the kernels that each documented use calls and their arguments' types.

Run it after adding a kernel or changing what one is given: python tests/list_kernels.py [FILE]
"""

import json
import shlex
import sys
import tempfile
from pathlib import Path

import numba
import numpy as np
import pgenlib
from numba.core.registry import CPUDispatcher

import hbdseg.compiled
from hbdseg.cli import main
from hbdseg.compiled.listing import LISTING, to_entry
from hbdseg.settings import CHOICES, MOST_CLASSES, Settings

DATA = Path(__file__).resolve().parents[1] / "test_data"
# Command lines by use. {data} is test_data, and {made} the folder of `write_inputs`.
USES = {
    "first": ["fit {data}/exome/calls.vcf.gz -o {made}/exome"],
    "other inputs": [
        "fit {made}/calls.vcf --posteriors --per-sample --mating-types --keep-calls s0 --epsilon 0.01",
        "fit {made}/calls.vcf --sample-sheet {made}/populations.tsv --samples s1,s20 --optimizer em",
        "fit {made}/calls.vcf --frequencies {made}/calls.vcf --af-tag AF --regions a --optimizer squarem",
        "fit {made}/reads.vcf --min-depth 2 --optimizer lbfgsb",
        "fit {made}/reads.bcf",
        "fit {made}/three-alleles.vcf",
        "fit {made}/merged.vcf",
        "fit {made}/posteriors.vcf",
        "fit {made}/one.g.vcf",
        "fit {data}/herd/herd.bed --family-populations",
        "fit {made}/set.pgen",
        "fit {made}/set.ped",
        "fit {made}/set.geno",
        "fit {made}/set.beagle.gz",
        "fit {made}/23andme.txt",
        "fit {made}/reads.vcf --haplotypes {made}/panel.vcf",
        "fit {made}/haploid.vcf --haplotypes {made}/panel.vcf",
        "stage scan {made}/reads.vcf --haplotypes {made}/panel.vcf -o {made}/scan",
        "stage decide {made}/scan --haplotypes {made}/panel.vcf --sample-sheet {made}/populations.tsv -o {made}/plan",
        "stage fit {made}/plan -o {made}/part",
        "stage merge {made}/plan {made}/part",
    ],
    "classic": ["fit {made}/calls.vcf --model classic", "fit {made}/reads.vcf --model classic"],
    "ages": ["fit {made}/calls.vcf --model ages --posteriors", "fit {made}/reads.vcf --model ages"],
    "other commands": [
        "simulate --scenario low-depth --samples 2 --snps 2000 --chromosomes 22",
        *(f"compare {{made}}/calls.vcf --samples s0 --starts 1 --model {model}" for model in CHOICES["model"]),
        "fit {data}/trio/calls.vcf.gz -o {made}/trio",
        "disomy {made}/trio --vcf {data}/trio/calls.vcf.gz --sample-sheet {data}/trio/trios.ped -o {made}/disomy",
        "map {made}/exome --vcf {data}/exome/calls.vcf.gz -o {made}/map",
        "report {made}/exome -o {made}/report.html",
    ],
}
called = []


class Recording(CPUDispatcher):
    def __call__(self, *arguments):
        if (entry := to_entry(self, tuple(map(numba.typeof, arguments)))) not in called:
            called.append(entry)
        return super().__call__(*arguments)


def record_calls():
    """Must come before any kernel is imported."""
    attach_cache = hbdseg.compiled.attach_cache

    def attach(dispatcher):
        attach_cache(dispatcher)
        dispatcher.__class__ = Recording

    hbdseg.compiled.attach_cache = attach


def write_inputs(folder):
    import format_writers
    from planted import Genome
    from vcf_writer import as_bcf

    genome = Genome.draw(samples=40, mb=20).plant([0, 1], "a", 5, 15)
    one = Genome.draw(samples=1).plant(0, "a", 5, 15)
    fields = {"GT": "1,Type=String", "AD": "R,Type=Integer", "DP": "1,Type=Integer", "PL": "G,Type=Integer"}
    header = [f'##FORMAT=<ID={name},Number={kind},Description="">' for name, kind in fields.items()]
    header += ["##contig=<ID=a>", "##contig=<ID=b>"]

    def write(name, calls, genome=genome, **columns):
        return genome.write(folder / name, calls=np.array(calls)[genome.genotypes], header=header, **columns)

    write("calls.vcf", ["0/0", "0/1", "1/1"], INFO=[f"AF={frequency:.3f}" for frequency in genome.frequency])
    write("merged.vcf", ["./.", "0/1", "1/1"])
    write("haploid.vcf", ["0/0", "0/0", "1/1"], one)
    write("panel.vcf", ["0|0", "0|1", "1|1"])
    write("posteriors.vcf", ["0/0:0.9,0.1,0", "0/1:0.1,0.8,0.1", "1/1:0,0.1,0.9"], FORMAT="GT:GP")
    write("one.g.vcf", ["0/0:30", "0/1:30", "1/1:30"], one, ALT="G,<NON_REF>", FORMAT="GT:DP")
    reads = ["0/0:2,0:2:0,6,60", "0/1:1,1:2:24,0,24", "1/1:0,2:2:60,6,0"]
    as_bcf(write("reads.vcf", reads, FORMAT="GT:AD:DP:PL"), folder / "reads.bcf")
    reads = ["0/0:9,0,0:0,27,99,27,99,99", "0/1:5,5,0:99,0,99,99,99,99", "2/2:0,0,9:99,99,99,27,27,0"]
    write("three-alleles.vcf", reads, ALT="G,T", FORMAT="GT:AD:PL")
    populations = (f"{name}\t{index // 20}" for index, name in enumerate(genome.samples))
    format_writers.write_lines(folder / "populations.tsv", ["sample\tpopulation", *populations])
    for writer in (format_writers.write_ped, format_writers.write_eigenstrat, format_writers.write_beagle):
        writer(genome, folder)
    human = Genome.draw(samples=1, contigs=("1", "2"))
    format_writers.write_23andme(human, folder).rename(folder / "23andme.txt")
    format_writers.write_lines(folder / "set.psam", ["#IID", *genome.samples])
    variants = (f"{chrom}\t{bp}\t.\tA\tG" for chrom, bp in format_writers.places(genome))
    format_writers.write_lines(folder / "set.pvar", ["#CHROM\tPOS\tID\tREF\tALT", *variants])
    with pgenlib.PgenWriter(bytes(folder / "set.pgen"), *genome.genotypes.shape[::-1], False) as pgen:
        pgen.append_biallelic_batch(genome.genotypes.astype(np.int8))


def list_kernels(made):
    by_use = {}
    for use, commands in USES.items():
        known = len(called)
        for command in commands:
            words = [word.format(data=DATA, made=made) for word in shlex.split(command)]
            if main(words if "-o" in words else [*words, "-o", tempfile.mkdtemp(dir=made)]):
                sys.exit(f"failed: {command}")
        by_use[use] = called[known:]
    return by_use | {"rates": for_each_number_of_rates()}


def for_each_number_of_rates():
    """The chain's kernel has a tuple of its states as first argument. Calling each variant would be slow."""
    chains = [entry for entry in called if entry[0] == "hbdseg.model.kernel:forward_backward"]
    of_ages = [entry for entry in chains if len(entry[1]) == len(Settings.rates) + 1]
    counts = range(2, MOST_CLASSES + 2)
    variants = [[name, states[:1] * count, *rest] for count in counts for name, states, *rest in of_ages]
    return [entry for entry in variants if entry not in called]


def as_json(by_use):
    """One entry a line, so that a change shows as such."""
    groups = (f'"{use}": [\n' + ",\n".join(map(json.dumps, entries)) + "\n]" for use, entries in by_use.items())
    return "{\n" + ",\n".join(groups) + "\n}\n"


if __name__ == "__main__":
    record_calls()
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch))
        text = as_json(list_kernels(Path(scratch)))
    Path(sys.argv[1] if sys.argv[1:] else LISTING).write_text(text)
