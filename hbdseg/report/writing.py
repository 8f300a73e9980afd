"""Writing the page and the figures, whole or not at all."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from hbdseg.analysis import summaries
from hbdseg.arguments import StrPath, Table, as_names, as_path, as_table, known_keywords
from hbdseg.errors import DataError, UsageError
from hbdseg.report import FORMATS, MOST_DRAWN
from hbdseg.report.cohort import charts
from hbdseg.report.mapped import read_mapping
from hbdseg.report.page import page
from hbdseg.report.sample import SampleViews
from hbdseg.report.style import save
from hbdseg.results.folder import check_destination, file_name, publishing
from hbdseg.results.result import Result, load
from hbdseg.results.scratch import owned_folder
from hbdseg.results.tables import write_table
from hbdseg.tables.sample_names import select_samples

log = logging.getLogger(__name__)

_SIGNATURE = b'<meta name="generator" content="hbdseg'


@known_keywords()
def write_report(
    result: Result | StrPath, out: StrPath | None = None, *, sample_sheet: StrPath | pd.DataFrame | None = None
) -> Path:
    """Write a result, or the folder of one, as an HTML page: `report.html` in that folder, or the file `out`."""
    result, _ = _open(result, sample_sheet)
    path = _destination(result, out, "report.html")
    if path.is_dir():
        raise UsageError(f"{path}: is a folder; name a file, such as {path / 'report.html'}")
    if path.exists():
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(500):
                raise DataError(f"{path}: exists and is not a report of hbdseg; move it, or name another file")
    check_destination(path.parent, set())
    if result.folder and (inside := _path_within_result(result, path)):
        check_destination(result.folder, {inside.as_posix()})
    html, omitted = page(result)
    if _path_within_result(result, path) is not None:
        with _publishing(result, path.parent) as staging:
            (staging / path.name).write_text(html, encoding="utf-8")
    else:  # a lone file needs no ledger beside it
        path.parent.mkdir(parents=True, exist_ok=True)
        with owned_folder(path.parent) as scratch:
            Path(scratch, "page").write_text(html, encoding="utf-8")
            Path(scratch, "page").replace(path)
    if omitted:
        log.warning("%s", omitted)
    return path


@known_keywords()
def write_plots(
    result: Result | StrPath,
    out: StrPath | None = None,
    *,
    formats: str | Iterable[str] = "png",
    samples: str | Iterable[str | int] | None = None,
    contigs: str | Iterable[str | int] | None = None,
    sample_sheet: StrPath | pd.DataFrame | None = None,
) -> Path:
    """Write the report's figures and their numbers to `plots/` in the result's folder, or to the folder `out`.

    Each of `samples` (by default all of a small cohort) is drawn, with its posterior along each of `contigs`
    (by default that of its longest segment). A list may be one text with commas.
    """
    kinds = list(dict.fromkeys(kind.lower().lstrip(".") for kind in as_names("formats", formats)))
    if not kinds or set(kinds) - set(FORMATS):
        raise UsageError(f"cannot write the format {','.join(kinds)!r}; choose from {', '.join(FORMATS)}")
    result, sheet = _open(result, sample_sheet)
    folder, views = _destination(result, out, "plots"), SampleViews(result)
    names = result.samples["sample"].tolist()
    if samples is None:
        rows = list(range(len(names))) if len(names) <= MOST_DRAWN else []
    else:
        rows = list(select_samples(_as_list("samples", samples, names), names))
    if contigs is not None and not len(rows):
        raise UsageError("--contigs says where to draw a sample's posterior; name the samples with --samples")
    chosen = []
    if contigs is not None:
        chosen = [_find_contig(views.contigs, name) for name in _as_list("contigs", contigs, list(views.contigs))]

    mapping = read_mapping(result)
    with _publishing(result, folder, sheet) as staging:
        for name, table in _tables(result).items():
            numbers = table.select_dtypes(float).columns
            write_table(staging / f"{name}.tsv", table.round(dict.fromkeys(numbers, 6)))
        for chart in [*charts(result), *([mapping.chart] if mapping else [])]:
            for kind in kinds:
                save(chart.figure, staging / f"{chart.name}.{kind}")
        for row in rows:
            own = staging / "samples" / file_name(names[row])
            own.mkdir(parents=True)
            drawings = {"segments": views.genome}
            for contig in chosen or [views.first_contig[row]]:
                drawings[f"posterior_{file_name(views.contigs[contig])}"] = views.contig(contig)
            for name, drawing in drawings.items():
                figure = views.paint(drawing, row)
                for kind in kinds:
                    save(figure, own / f"{name}.{kind}")
    return folder


def _tables(result: Result) -> dict[str, pd.DataFrame]:
    tables = {
        "hbd_by_sample": summaries.by_sample(result),
        "hbd_by_population": summaries.by_population(result),
        "hbd_by_length": summaries.by_length(result),
        "hbd_by_chromosome": summaries.by_chromosome(result),
        "hbd_along_genome": summaries.along_genome(result),
        "second_look": summaries.second_look(result),
    }
    return tables if result.classes is None else tables | {"hbd_by_age": summaries.by_age(result)}


def _as_list(name: str, items: object, known: Sequence[str]) -> list[str]:
    """The names in an argument. A text that is itself one of the `known` names is not split at its commas."""
    return [items] if isinstance(items, str) and items in known else as_names(name, items)


def _find_contig(contigs: pd.Index, name: str) -> int:
    for spelling in (name, f"chr{name}", name.removeprefix("chr")):
        if spelling in contigs:
            return list(contigs).index(spelling)
    raise DataError(f"no contig {name!r} was analysed; the result has names such as {list(contigs[:3])}")


def _open(result: Result | StrPath, sample_sheet: StrPath | pd.DataFrame | None) -> tuple[Result, Table | None]:
    """The result, with the populations of any sheet, and that sheet."""
    sheet = None if sample_sheet is None else as_table("sample_sheet", sample_sheet)
    if not isinstance(result, Result):
        result = load(as_path("result", result))
    if sheet is not None:
        result, unlisted, unknown = summaries.with_populations(result, sheet)
        if unlisted:
            log.warning("%s: omits %s of the samples, which get no population", sheet, f"{unlisted:,}")
        if unknown:
            log.warning("%s: skipped %s of its rows, which name no sample of the result", sheet, f"{unknown:,}")
    return result, sheet


def _destination(result: Result, out: StrPath | None, name: str) -> Path:
    if out is not None:
        return as_path("out", out)
    if result.folder is None:
        raise UsageError("this result has no folder; say where to write with `out`")
    return result.folder / name


def _path_within_result(result: Result, path: Path) -> Path | None:
    """The path relative to the result's folder, or None if it lies elsewhere."""
    if result.folder is None or not path.resolve().is_relative_to(result.folder.resolve()):
        return None
    return path.resolve().relative_to(result.folder.resolve())


@contextmanager
def _publishing(result: Result, folder: Path, sheet: Table | None = None) -> Iterator[Path]:
    """Publish files to `folder`. Inside the result's folder they join its ledger, so the next fit clears them away."""
    inside = _path_within_result(result, folder)
    check_destination(folder, set())
    target = result.folder if result.folder and inside else folder
    with publishing(target, inputs=[sheet] if isinstance(sheet, Path) else [], origin=result.origin) as staging:
        (staging / (inside or "")).mkdir(parents=True, exist_ok=True)
        yield staging / (inside or "")
