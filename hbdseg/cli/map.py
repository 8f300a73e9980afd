"""`hbdseg map`."""

import argparse
import logging
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING

from hbdseg.analysis.mapping.options import METHODS, MapOptions
from hbdseg.wording import counted

if TYPE_CHECKING:
    from hbdseg.analysis.mapping.regions import MappingResult

log = logging.getLogger(__name__)


def add_gene_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--genes", type=Path, metavar="FILE", help="BED, GTF or GFF3 (default: bundled, for GRCh37 and GRCh38)")
    add("--gene-list", type=Path, metavar="FILE", help="the symbols of your own panel of genes, to mark them")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="a folder that `hbdseg fit` wrote")
    add("--sample-sheet", type=Path, metavar="FILE", help="phenotypes, populations and covariates (default: the fit's)")
    add("-o", "--out", type=Path, metavar="DIR", help="default: FOLDER")
    add("--method", choices=METHODS, help="default: chosen from the numbers of affected and unaffected samples")
    add("--trait", metavar="COLUMN", help="a quantitative phenotype: estimate inbreeding depression, and scan for loci")
    add_gene_arguments(parser)

    add = parser.add_argument_group("candidate variants").add_argument
    add(
        "--vcf",
        type=Path,
        nargs="+",
        action="extend",
        metavar="FILE",
        help="genotypes, joint or one file a sample, to compare haplotypes and rank candidates by their CSQ or ANN",
    )
    add(
        "--frequencies", type=Path, metavar="FILE", help="population frequencies, such as gnomAD's (default: the fit's)"
    )
    add("--af-tag", metavar="TAG", help="the tag or column with the frequency, in that file or else in --vcf")

    add = parser.add_argument_group("family").add_argument
    add("--min-affected", type=int, metavar="K", help="affected samples that must be HBD in a region (default: all)")
    add(
        "--max-unaffected",
        type=int,
        metavar="K",
        help="unaffected ones that may be (default: 0, if there are under 10)",
    )

    add = parser.add_argument_group("case-control, trait and islands").add_argument
    add("--covariates", metavar="A,B", help="columns to adjust for besides f and population (default: PC1, PC2, ...)")
    add("--strata", metavar="COLUMN", help="test the common odds ratio over this column's groups")
    add("--ignore-population", action="store_true", help="treat the samples as one population")
    add("--permutations", type=int, default=MapOptions.permutations, metavar="N", help="default: %(default)s")
    add("--seed", type=int, default=MapOptions.seed, metavar="N", help="of the permutations (default: %(default)s)")


def run(arguments: argparse.Namespace) -> None:
    from hbdseg.analysis.mapping.regions import CANDIDATE_FILES, FILES, map_regions
    from hbdseg.report.manhattan import manhattan
    from hbdseg.report.mapped import describe_depression
    from hbdseg.report.style import save
    from hbdseg.results.folder import check_destination

    out = arguments.out or arguments.folder
    names = FILES if arguments.vcf else FILES - CANDIDATE_FILES
    inputs = [
        arguments.sample_sheet,
        arguments.genes,
        arguments.gene_list,
        arguments.frequencies,
        *(arguments.vcf or ()),
    ]
    check_destination(out, names, supersede=FILES, inputs=inputs)
    options = {field.name: getattr(arguments, field.name) for field in fields(MapOptions)}
    found = map_regions(arguments.folder, arguments.sample_sheet, **options)
    found.write(out, draw=lambda staging: save(manhattan(staging), staging / "manhattan.png"))
    if covariates := found.summary.get("covariates"):
        log.info("Allowed for %s; --covariates names other columns", ", ".join(covariates))
    if "depression" in found.summary:
        log.info("%s", describe_depression(found.summary))
    log.info("%s", _outcome(found))
    if found.candidates is not None and len(found.candidates):
        log.info("%s", _first_candidate(found))
    log.info("Results are in %s", out)


def _outcome(found: "MappingResult") -> str:
    summary = found.summary
    count = summary["regions"] if summary["significant"] is None else summary["significant"]
    line = f"Found {counted(count, 'region')}"
    if summary["method"] != "family":
        line += " above the genome-wide 5% threshold"
    elif lost := summary["cm_excluded_by_unaffected"]:
        line += f", after ruling out {lost:.1f} cM that is HBD or hemizygous in the unaffected (see --max-unaffected)"
    if summary["regions"]:
        best = found.regions.iloc[0]
        line += f"; the best peak is in {best['chrom']}:{best['start'] + 1:,}-{best['end']:,}"
        line += f" (HFLOD {best['hflod']:.2f})" if "hflod" in best else f" (genome-wide p {best['p_genome']:.2g})"
    if summary["candidates"] is not None:
        line += f"; {counted(summary['candidates'], 'candidate variant')} in all"
        if found.candidates is not None and found.candidates["impact"].notna().any():
            line += f", {summary['rare_and_damaging']:,} of them rare and damaging"
    return line


def _first_candidate(found: "MappingResult") -> str:
    assert found.candidates is not None
    if found.candidates[["impact", "frequency"]].isna().all(axis=None):
        return "No consequence or frequency ranks the candidates; run VEP or SnpEff on --vcf, or give --frequencies"
    first = found.candidates.iloc[0].dropna()
    facts = [first[name] for name in ("gene", "consequence") if first.get(name, ".") != "."]
    facts += [f"frequency {first['frequency']:.2g}"] if "frequency" in first else []
    variant = f"{first['chrom']}:{first['position']:,} {first['ref']}>{first['alt']}"
    line = f"The first candidate is {', '.join([variant, *facts])}"
    if found.candidates["impact"].isna().all():
        line += ", by frequency alone; run VEP or SnpEff on --vcf to rank by consequence too"
    return line
