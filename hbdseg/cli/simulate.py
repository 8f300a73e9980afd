"""`hbdseg simulate`: make a cohort whose HBD segments are known."""

import argparse
import re
from dataclasses import fields, replace
from pathlib import Path

from hbdseg.simulate import Simulation, simulate
from hbdseg.simulate.settings import ANNOTATIONS, ASSAYS, DISOMY_KINDS, MATINGS, READ_FIELDS
from hbdseg.simulate.untidy import ALL_SCENARIOS


def _chromosomes(text: str) -> tuple[str, ...]:
    names: list[str] = []
    for item in text.upper().replace("CHR", "").split(","):
        span = re.fullmatch(r"(\d\d?)-(\d\d?)", item.strip())
        names += map(str, range(int(span[1]), int(span[2]) + 1)) if span and int(span[1]) <= int(span[2]) else [item]
    return tuple(name.strip() for name in names)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    switch = argparse.BooleanOptionalAction
    add = parser.add_argument
    add("-o", "--out", type=Path, required=True, metavar="DIR", help="folder for the calls and their truth")
    add(
        "--scenario",
        choices=ALL_SCENARIOS,
        default="array",
        metavar="NAME",
        help=f"the settings that the other options change (default: array): {', '.join(ALL_SCENARIOS)}",
    )
    add("--seed", type=int, metavar="N", help="the same seed gives the same files (default: 1)")
    add("--threads", type=int, metavar="N", help="default: the CPUs that this process may use")

    add = parser.add_argument_group("samples").add_argument
    add("--samples", type=int, metavar="N", help="number of samples")
    add(
        "--pedigrees",
        nargs="+",
        metavar="MIX",
        help=f"a mix such as outbred:3,1C:1 for each population, of {', '.join(MATINGS)} and selfedG (G generations)",
    )
    add("--siblings", type=int, metavar="N", help="samples from each couple")
    add("--closed-size", type=int, metavar="N", help="take the pedigrees' founders from a closed population of N")
    add("--closed-generations", type=int, metavar="G", help="generations for which it has been closed")
    add("--fst", type=float, metavar="X", help="how far the populations' allele frequencies differ")

    add = parser.add_argument_group("genome").add_argument
    add("--chromosomes", type=_chromosomes, metavar="LIST", help="human chromosomes on GRCh37, such as 1-3,X")
    add("--scaffolds", type=int, metavar="N", help="N scaffolds at 1 cM/Mb instead")
    add("--genome-mb", type=float, metavar="X", help="the scaffolds' total length")

    add = parser.add_argument_group("assay").add_argument
    add("--assay", choices=ASSAYS, help="common SNPs, or every variant called in the genome or exome")
    add("--real-genes", action=switch, help="put an exome's targets in the human genes, not in made-up ones")
    add("--snps", type=int, metavar="N", help="size of the array")
    add("--error", type=float, metavar="X", help="share of calls that are wrong")
    add("--missing", type=float, metavar="X", help="share of calls that are missing")
    add("--clusters", type=float, metavar="X", help="clusters of false heterozygotes per Mb")
    add("--depth", type=float, metavar="X", help="call from reads of this mean depth, and write GT:AD:PL")
    add("--read-fields", nargs="+", choices=READ_FIELDS, help="with --depth, write these after GT instead")
    add("--uneven-depth", type=float, metavar="X", help="spread of log depth among sites, as from exome capture")
    add("--caller-fields", action=switch, help="with --depth, add DP, GQ and a caller's long INFO")
    add("--merged", action=switch, help="write 0/0 as ./., as merging one-sample files does")
    add("--diploid-males", action=switch, help="call males as diploid on X, as most pipelines do")
    add("--annotation", choices=ANNOTATIONS, help="add real genes with made-up consequences and frequencies")

    add = parser.add_argument_group("phenotype").add_argument
    add("--cases", type=int, metavar="N", help="affected samples")
    add("--locus-share", type=float, metavar="X", help="share of them that are due to a planted recessive locus")
    add("--x-linked", action=switch, help="plant that locus on X, so that it strikes sons")
    add("--prevalence", type=float, nargs="+", metavar="X", help="each population's relative risk of the other cases")
    add("--trait", action=switch, help="add the quantitative phenotype `trait` to the sample sheet")
    add("--heritability", type=float, metavar="X", help="additive, of the trait and of the liability to be a case")
    add("--depression", type=float, metavar="X", help="standard deviations by which the trait falls from f = 0 to 1")
    add("--trait-locus", type=float, metavar="X", help="share of the trait's variance that a recessive locus explains")
    add("--defective-share", type=float, metavar="X", help="share of founder haplotypes with a defect at that locus")

    add = parser.add_argument_group("trios, disomies and deletions").add_argument
    add("--trios", action=switch, help="the samples are a father, a mother and their children in turn")
    add("--disomies", type=float, metavar="X", help="share of the children that have a uniparental disomy")
    add("--disomy-kinds", nargs="+", choices=DISOMY_KINDS, help="the kinds, which take turns (default: all)")
    add("--whole-share", type=float, metavar="X", help="a disomy's chance of covering its whole chromosome")
    add("--disomy-mb", type=float, metavar="X", help="the other disomies are 1 to 4 times this long")
    add("--deletions", type=float, metavar="X", help="share of the children that lack one copy of a stretch")
    add("--deletion-mb", type=float, metavar="X", help="deletions are 1 to 4 times this long")

    add = parser.add_argument_group("reference panel").add_argument
    add("--panel-size", type=int, metavar="N", help="also write panel.vcf.gz, with the phased haplotypes of N others")
    add("--panel-fst", type=float, metavar="X", help="how far its allele frequencies differ from the samples'")

    add = parser.add_argument_group("faults of the whole file").add_argument
    add("--paralogs", type=float, metavar="X", help="share of sites that are heterozygous in most samples")
    add("--bare-calls", action=switch, help="with --depth, write GT alone")
    add("--highest-depth", type=float, metavar="X", help="the samples' depths rise from --depth to this")
    add("--gene-share", type=float, metavar="X", help="a gene panel: this share of the exome's genes")
    add("--numbered-x", action=switch, help="number the scaffolds, and add an X under the next number")
    add("--male-share", type=float, metavar="X", help="each sample's chance of being male")

    add = parser.add_argument_group("faults of some samples").add_argument
    add("--faulty-share", type=float, metavar="X", help="share of the samples that these faults hit (default: 0.2)")
    add("--noise", type=float, metavar="X", help="share of their calls that are made heterozygous")
    add("--contamination", type=float, metavar="X", help="with --depth, share of their reads from another sample")
    add("--damage", type=float, metavar="X", help="with --depth, share of their reads of C or G that show T or A")
    add("--pseudo-haploid", action=switch, help="write one random allele or read of each call twice")
    add("--private-variants", type=float, metavar="X", help="they are another taxon: share of variants not shared")
    add("--fixed-differences", type=float, metavar="X", help="share of sites at which the two taxa are fixed apart")
    add("--captured", type=float, metavar="X", help="share of the genome that is sequenced in them")


def run(arguments: argparse.Namespace) -> None:
    changes = {}
    for field in fields(Simulation):
        if (value := getattr(arguments, field.name)) is not None:
            changes[field.name] = tuple(value) if isinstance(value, list) else value
    settings = replace(ALL_SCENARIOS[arguments.scenario], **changes)  # type: ignore[arg-type]
    simulate(arguments.out, settings, threads=arguments.threads)
