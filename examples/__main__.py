"""The QNEM paper's four examples, each fitted by every optimiser from the same random starts."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from examples.hbd import SensitivityHbd, simulated_problem
from examples.hmm import Hmm, SensitivityHmm
from examples.models import EXAMPLES
from hbdseg.analysis.comparison import Comparison
from hbdseg.optimize import Problem, Stopping
from hbdseg.report.comparison import save_comparison


def experiments(count: int, seed: int, fisher: bool) -> Iterator[tuple[str, Problem, list[str], np.ndarray]]:
    for name, build in EXAMPLES.items():
        example = build(Hmm if fisher else SensitivityHmm)
        yield name, example.problem, example.problem.names, example.random_starts(count, np.random.default_rng(seed))
    hbd = simulated_problem()
    yield (
        "HBD",
        hbd if fisher else SensitivityHbd(hbd),
        hbd.names,
        hbd.random_starts(count, np.random.default_rng(seed)),
    )


def main(words: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m examples", description=__doc__)
    parser.add_argument("--starts", type=int, default=1000, metavar="N")
    parser.add_argument("--seed", type=int, default=1, metavar="N")
    parser.add_argument("--fisher", action="store_true", help="take every gradient from both passes, as hbdseg does")
    parser.add_argument("--figure", type=Path, metavar="FILE")
    arguments = parser.parse_args(words)

    fits = {}
    for name, problem, names, starts in experiments(arguments.starts, arguments.seed, arguments.fisher):
        comparison = Comparison()
        comparison.add(name, problem, names, starts, Stopping())
        print(f"== {name}\n{comparison.text()}\n", flush=True)
        fits[name] = comparison.fits
    if arguments.figure:
        save_comparison(fits, arguments.figure)


if __name__ == "__main__":
    main()
