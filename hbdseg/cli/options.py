"""The options that `fit`, `compare`, `workflow` and `stage` share. Their defaults and checks are in `Settings`."""

import argparse
from dataclasses import fields
from typing import Any

from hbdseg.settings import CHOICES, SMALL_COHORT, Settings, option


def _add(group: Any, name: str, text: str, metavar: str | None = None, kind: Any = str) -> None:
    default = getattr(Settings, name)
    if default is False:
        group.add_argument(option(name), action="store_true", help=text)
        return
    if name in CHOICES:
        spellings = {choice.lower(): choice for choice in CHOICES[name]}
        kind = lambda word: spellings.get(word.lower(), word)  # noqa: E731
    shown = ",".join(map(str, default)) if isinstance(default, tuple) else default
    suffix = f" (default: {shown})" if default else ""
    group.add_argument(option(name), type=kind, choices=CHOICES.get(name), metavar=metavar, help=text + suffix)


def add_threads(parser: argparse.ArgumentParser) -> None:
    _add(parser, "threads", "default: the CPUs that this process may use", "N", int)


def add_scan_options(group: Any) -> None:
    """The settings that act while genotypes are read."""
    _add(group, "af_tag", "the INFO tag that holds population frequencies, in the genotypes or in --frequencies", "TAG")
    _add(group, "min_depth", "treat calls from fewer reads as missing", "N", int)
    panel = "a phased reference panel, as VCF or BCF, for pseudo-haploid calls and depths under about 1"
    group.add_argument("--haplotypes", nargs="+", action="extend", metavar="FILE", help=panel)


def add_input_options(parser: argparse.ArgumentParser) -> None:
    """Everything about the input but the genotype files themselves."""
    add_threads(parser)
    group = parser.add_argument_group("samples")
    _add(group, "samples", "fit only these; frequencies still come from all", "A,B")
    _add(group, "samples_file", "the same, one name a line", "FILE")
    _add(group, "sample_sheet", "a table with the column sample, and any of sex, population and phenotype", "FILE")
    _add(group, "family_populations", "take the family IDs of a PLINK set, or EIGENSTRAT's labels, for populations")
    group = parser.add_argument_group("markers")
    _add(group, "regions", "use only markers here, such as 1,2:1-5000000 or a BED file", "REGIONS")
    _add(group, "exclude", "leave these regions out; no segment bridges one", "BED")
    _add(group, "sex_contigs", "contigs inherited like X, where their names do not say so", "A,B")
    _add(group, "filters", "FILTER labels to accept besides PASS, or 'all' (default: off-target and the like)", "A,B")
    _add(group, "frequencies", "allele frequencies: a VCF such as gnomAD, an AF table, .frq or .afreq", "FILE")
    add_scan_options(group)
    group = parser.add_argument_group("genetic map")
    _add(group, "build", "the human build whose bundled map to use (default: from the contigs)")
    _add(group, "genetic_map", "a map, a folder of maps, or 'uniform'", "FILE|DIR|uniform")
    _add(group, "cm_per_mb", "a uniform rate; with a map, the rate of the contigs that it lacks", "X", float)


def add_model_options(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("model")
    _add(group, "model", "classic assumes independent markers; ages splits HBD by generation")
    _add(group, "epsilon", "fix the error rate, which is otherwise estimated", "X", float)
    _add(group, "rates", "the classes of --model ages, per Morgan", "A,B")
    return group


def add_fit_options(parser: argparse.ArgumentParser) -> None:
    add_input_options(parser)
    _add(add_model_options(parser), "optimizer", "how the likelihood is maximised")
    group = parser.add_argument_group("output")
    _add(group, "min_posterior", "report runs over this probability; lower it to see doubtful regions", "P", float)
    _add(group, "min_cm", "report only segments this long", "CM", float)
    _add(group, "min_run_mb", "the shortest run of homozygosity in runs.bed and f_roh", "MB", float)
    _add(group, "posteriors", "also write posteriors.bed.gz")
    _add(group, "per_sample", "also write a BED and a bedGraph for each sample, for IGV")
    _add(group, "mating_types", "also estimate how each sample's parents are related, which a family may not have told")
    kept = f"keep these samples' calls, without alleles, for drawing (default: all, if at most {SMALL_COHORT})"
    _add(group, "keep_calls", kept, "A,B|none")


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = {field.name: getattr(arguments, field.name, None) for field in fields(Settings)}
    return Settings(**{name: value for name, value in given.items() if value is not None})
