"""Whether the intervals, the test, the posteriors and the mating types mean what they say, on a simulated cohort."""

from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
import pandas as pd

import hbdseg
from hbdseg.report.style import BLUE, MUTED, ORANGE, new_figure, save
from hbdseg.results.tables import read_table
from hbdseg.simulate import SCENARIOS

ROWS = ("array", "exome")
PEDIGREES = ("outbred:3,2C:2,1C:2,2x1C,AV,FS",)
MATING = {
    "outbred": "unrelated",
    "2C": "second_cousins",
    "1C": "first_cousins",
    "2x1C": "double_first_cousins",
    "AV": "avuncular",
    "FS": "first_degree",
}
EDGES = np.array([0.01, *np.linspace(0.1, 0.9, 9), 0.99])


def calibration(said: np.ndarray, true: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each bin of probability: its weight, and the weighted sums of what was said and of what is true."""
    return np.array([np.bincount(np.digitize(said, EDGES), weight * x, len(EDGES) + 1) for x in (1, said, true)])


def posterior_calibration(result: hbdseg.Result, segments: pd.DataFrame) -> np.ndarray:
    windows, total = result.posteriors.windows, np.zeros((3, len(EDGES) + 1))
    offset = {name: index * 1e9 for index, name in enumerate(windows["chrom"].unique())}
    start, end = (windows[side] + windows["chrom"].map(offset) for side in ("start", "end"))
    by_sample = dict(list(segments.groupby("sample")))
    for row, name in enumerate(result.samples["sample"]):
        own = by_sample.get(name, segments[:0])
        ends = np.sort(np.append(0, own[["start", "end"]].add(own["chrom"].map(offset), axis=0).to_numpy(float)))
        hbd_bp_before = np.append(0, np.cumsum(np.diff(ends) * (np.arange(len(ends) - 1) % 2)))
        share = (np.interp(end, ends, hbd_bp_before) - np.interp(start, ends, hbd_bp_before)) / (end - start).clip(1)
        total += calibration(result.posteriors.matrix[[row]].toarray()[0], share.to_numpy(), windows["cm"].to_numpy())
    return total


def print_table(table: pd.DataFrame) -> None:
    harness.print_header(table.index.name or "", *map(str, table.columns))
    for name, row in table.iterrows():
        harness.print_row(str(name), *(f"{value:.3g}" for value in row))
    print()


def check(folder: Path) -> tuple[np.ndarray, np.ndarray]:
    """Print the tables, and return the calibration of the posteriors and of the mating types."""
    result = hbdseg.fit(folder / harness.VCF, mating_types=True)
    samples, truth, segments = result.samples, read_table(folder / "truth.tsv"), read_table(folder / "truth.bed")
    figures = {
        "Interval covers f": truth["f_expected"].between(samples["f_low"], samples["f_high"]),
        "p_inbred < 0.05": samples["p_inbred"] < 0.05,
        "RMSE of f": (samples["f"] - truth["f_realised"]) ** 2,
        "RMSE of f_realised": (samples["f_realised"] - truth["f_realised"]) ** 2,
    }
    table = pd.DataFrame(figures).groupby(truth["pedigree"]).mean().reindex(list(MATING))
    table[["RMSE of f", "RMSE of f_realised"]] **= 0.5
    print_table(table)
    carriers = samples["sample"].isin(segments["sample"][segments["cm"] > 4])
    print(f"p_inbred < 0.05 in {figures['p_inbred < 0.05'][carriers].mean():.1%} with a true segment over 4 cM\n")

    assert result.mating_types is not None
    names, true = list(MATING.values()), truth["pedigree"].map(MATING).rename("Parents")
    print_table(pd.crosstab(true, result.mating_types["best"]).reindex(index=names, columns=names, fill_value=0))
    said = result.mating_types[names].to_numpy().ravel()
    matings = calibration(said, (true.to_numpy()[:, None] == np.array(names)).ravel(), np.ones(len(said)))
    return posterior_calibration(result, segments), matings


def main() -> None:
    parser = harness.argument_parser(__doc__, ROWS)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--figure", type=Path, default=Path("calibration.png"))
    arguments = parser.parse_args()
    figure = new_figure(7.2, 3.4)
    panels = figure.subplots(1, 2)
    for name, colour in zip(arguments.rows or ROWS, (BLUE, ORANGE), strict=False):
        settings = replace(SCENARIOS[name], samples=2000, pedigrees=PEDIGREES, seed=arguments.seed)
        print(f"## {name}\n")
        curves = check(harness.cohort(arguments.work, harness.shrink(settings) if arguments.tiny else settings))
        for axes, (weight, said, true) in zip(panels, curves, strict=True):
            axes.plot(
                said[weight > 0] / weight[weight > 0],
                true[weight > 0] / weight[weight > 0],
                "o-",
                ms=3,
                c=colour,
                label=name,
            )
    labels = (
        ("Posterior of HBD", "Share of the length that is HBD"),
        ("Probability of a mating", "Share that is true"),
    )
    for axes, (across, up) in zip(panels, labels, strict=True):
        axes.plot([0, 1], [0, 1], ":", c=MUTED, lw=0.8, zorder=0)
        axes.set(xlabel=across, ylabel=up, aspect="equal")
    panels[0].legend(frameon=False, fontsize=8)
    save(figure, arguments.figure)


if __name__ == "__main__":
    main()
