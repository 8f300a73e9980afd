"""`hbdseg compare`."""

import argparse
import logging
from itertools import islice
from pathlib import Path

from hbdseg.cli.fit import default_folder
from hbdseg.cli.options import add_input_options, add_model_options, settings_from
from hbdseg.errors import DataError, UsageError

log = logging.getLogger(__name__)

MOST_STARTS = 100_000
TABLES = {"summary": "comparison.tsv", "optima": "comparison.optima.tsv", "fits": "comparison.fits.tsv"}
FIGURE = "comparison.png"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("genotypes", nargs="+", metavar="FILE", help="as for hbdseg fit")
    add("-o", "--out", type=Path, metavar="DIR", help="default: NAME.compare.hbdseg, after the first file")
    add("--starts", type=int, default=100, metavar="N", help="random starting points for each sample (default: 100)")
    add("--seed", type=int, default=1, metavar="N", help="the same seed gives the same starting points (default: 1)")
    add("--max-samples", type=int, metavar="N", help="use the first N (default: 3, or all that --samples names)")
    add_input_options(parser)
    add_model_options(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = settings_from(arguments)
    if not 1 <= arguments.starts <= MOST_STARTS:
        raise UsageError(f"--starts must be between 1 and {MOST_STARTS}, not {arguments.starts}")
    if arguments.seed < 0:
        raise UsageError(f"--seed must be 0 or more, not {arguments.seed}")
    most = arguments.max_samples
    if most is not None and most < 1:
        raise UsageError(f"--max-samples must be 1 or more, not {most}")
    if most is None and settings.samples is None and settings.samples_file is None:
        most = 3

    import numpy as np

    from hbdseg.analysis.comparison import Comparison
    from hbdseg.pipeline.merge import input_files
    from hbdseg.pipeline.problems import sample_problems
    from hbdseg.report.comparison import save_comparison
    from hbdseg.results.folder import check_destination, publishing
    from hbdseg.results.tables import write_table

    # Not the folder of `fit`, which a new fit clears.
    folder = arguments.out or default_folder(arguments.genotypes[0]).with_suffix(".compare.hbdseg")
    check_destination(folder, {*TABLES.values(), FIGURE}, inputs=input_files(arguments.genotypes, settings))
    comparison, samples = Comparison(), []
    with publishing(folder) as staging, sample_problems(arguments.genotypes, settings) as problems:
        for sample, problem in islice(problems, most):
            log.info("Fitting %s from %d starts with each optimiser", sample, arguments.starts)
            starts = problem.random_starts(arguments.starts, np.random.default_rng(arguments.seed))
            comparison.add(sample, problem, problem.names, starts, problem.stopping)
            samples.append(sample)
        if not samples:
            raise DataError(f"{arguments.genotypes[0]}: no chosen sample has enough calls to be fitted")
        if next(problems, None):
            log.info("Left out the samples after the first %d; see --max-samples", most)
        for table, name in TABLES.items():
            write_table(staging / name, getattr(comparison, table))
        title = samples[0] if len(samples) == 1 else f"{len(samples)} samples"
        save_comparison({f"{title}, {settings.model} model": comparison.fits}, staging / FIGURE)
    log.info("Wrote %s and %s to %s", ", ".join(TABLES.values()), FIGURE, folder)
    print(comparison.text())
