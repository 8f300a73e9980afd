"""Writing the page and the figures, whole or not at all."""

import logging
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from hbdseg.analysis import runs, summaries
from hbdseg.analysis.annotation import annotation_of
from hbdseg.analysis.length_classes import DEFAULT_CLASSES, DEFAULT_SUMMARY_MB, LengthClasses, checked_bounds
from hbdseg.analysis.patients import PATIENT_FILES, summarise_patients, write_patient_tables
from hbdseg.analysis.populations import with_populations
from hbdseg.arguments import StrPath, Table, as_names, as_path, as_table, known_keywords
from hbdseg.errors import DataError, UsageError
from hbdseg.report import FORMATS
from hbdseg.report.by_place import Requests, default_rows, sample_figures
from hbdseg.report.closeup.family import relatives_at, shared_regions
from hbdseg.report.cohort import charts
from hbdseg.report.mapped import read_mapping
from hbdseg.report.page import page, wanted_for_page
from hbdseg.report.places import Place, contig_with_most_hbd
from hbdseg.report.positions import rows_at, samples_by_position
from hbdseg.report.sample import SampleViews
from hbdseg.report.style import save
from hbdseg.results.folder import check_destination, file_name, publishing
from hbdseg.results.result import FOR_FIGURES, Result, Wanted, load_lightly
from hbdseg.results.scratch import owned_folder
from hbdseg.results.tables import write_table
from hbdseg.tables.sample_names import select_samples

log = logging.getLogger(__name__)

_SIGNATURE = b'<meta name="generator" content="hbdseg'


@known_keywords()
def write_report(
    result: Result | StrPath,
    out: StrPath | None = None,
    *,
    sample_sheet: StrPath | pd.DataFrame | None = None,
    length_classes: LengthClasses = DEFAULT_CLASSES,
    summary_mb: float = DEFAULT_SUMMARY_MB,
    genes: StrPath | pd.DataFrame | None = None,
    gene_list: StrPath | pd.DataFrame | None = None,
) -> Path:
    """Write a result, or the folder of one, as an HTML page: `report.html` in that folder, or the file `out`.

    `length_classes` are the lower bounds, in Mb, of the classes in which runs of homozygosity are counted.
    `summary_mb` is the shortest run in each patient's summary, whose tables are written beside a page that lies in
    the result's folder. `genes` replaces the bundled genes, and `gene_list` marks a panel among them.
    """
    bounds = checked_bounds(length_classes)
    result, _ = _open(result, sample_sheet, wanted_for_page)
    path = _destination(result, out, "report.html")
    if path.is_dir():
        raise UsageError(f"{path}: is a folder; name a file, such as {path / 'report.html'}")
    if path.exists():
        with path.open("rb") as file:
            if _SIGNATURE not in file.read(500):
                raise DataError(f"{path}: exists and is not a report of hbdseg; move it, or name another file")
    check_destination(path.parent, set())
    inside = _path_within_result(result, path)
    if result.folder and inside:
        check_destination(result.folder, {inside.with_name(name).as_posix() for name in (path.name, *PATIENT_FILES)})
    elif path.exists() and not _is_as_written(path.read_bytes()):
        raise DataError(f"{path}: may have changed since hbdseg wrote it; move it, or name another file")
    _warn_of_lost_classes(result, bounds)
    annotation = annotation_of(result, genes, gene_list)
    summary = summarise_patients(result, annotation, summary_mb)
    if summary.min_mb > summary_mb and summary_mb != DEFAULT_SUMMARY_MB:
        log.warning("The summary starts at %g Mb, the fit's shortest run; see its --min-run-mb", summary.min_mb)
    html, omitted = page(result, bounds, annotation, summary)
    if inside is not None:
        with _publishing(result, path.parent) as staging:
            write_patient_tables(summary, staging)
            (staging / path.name).write_text(html, encoding="utf-8")
    else:  # a lone file has no ledger beside it, so it carries its own checksum
        path.parent.mkdir(parents=True, exist_ok=True)
        with owned_folder(path.parent) as scratch:
            Path(scratch, "page").write_bytes(_with_checksum(html.encode()))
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
    contigs: StrPath | Iterable[str | int] | None = None,
    zoom: StrPath | Iterable[str | int] | None = None,
    genes: StrPath | pd.DataFrame | None = None,
    gene_list: StrPath | pd.DataFrame | None = None,
    sample_sheet: StrPath | pd.DataFrame | None = None,
    length_classes: LengthClasses = DEFAULT_CLASSES,
) -> Path:
    """Write the report's figures and their numbers to `plots/` in the result's folder, or to the folder `out`.

    `contigs` are contigs or regions. Along each, all samples are drawn by position, and so are the posterior and
    calls of each of `samples` (by default all of a small cohort). `zoom` draws those around each sample's segment at
    some positions or regions or, if it is "segments", around all its segments. `genes` and `gene_list` are as for
    `map_regions`, and `length_classes` as for `write_report`. A list may be one text with commas.
    """
    bounds = checked_bounds(length_classes)
    kinds = list(dict.fromkeys(kind.lower().lstrip(".") for kind in as_names("formats", formats)))
    if not kinds or set(kinds) - set(FORMATS):
        raise UsageError(f"cannot write the format {','.join(kinds)!r}; choose from {', '.join(FORMATS)}")
    result, sheet = _open(result, sample_sheet, lambda _: FOR_FIGURES)
    folder, views = _destination(result, out, "plots"), SampleViews(result)
    names = result.samples["sample"].tolist()
    rows = (
        default_rows(views) if samples is None else select_samples(_as_list("samples", samples, names), names).tolist()
    )
    requests, annotation = Requests.read(result, contigs, zoom, rows), annotation_of(result, genes, gene_list)
    mapping = read_mapping(result)
    check_destination(folder, set())
    _warn_of_lost_classes(result, bounds)
    if unfitted := result.samples["f"].isna().sum():
        log.warning("No estimate for %s of the samples; second_look.tsv says why", f"{unfitted:,}")

    with _publishing(result, folder, (sheet, genes, gene_list, contigs, zoom)) as staging:
        for name, table in _tables(result, bounds).items():
            _write_numbers(table, staging / f"{name}.tsv")
        for chart in chain(charts(result, bounds), [mapping.chart] if mapping else []):
            _save_as(kinds, chart.figure, staging, chart.name)
        for region in shared_regions(result, mapping):
            _save_as(kinds, relatives_at(views, region, annotation), staging, f"region{region.rank}")
        for place in requests.exact or (contig_with_most_hbd(result) if len(names) > 1 else []):
            _write_positions(views, place, kinds, staging)
        for row in rows:
            own_folder = staging / "samples" / file_name(names[row])
            own_folder.mkdir(parents=True)
            for name, figure in sample_figures(views, row, requests, annotation):
                _save_as(kinds, figure, own_folder, name)
    return folder


def _with_checksum(html: bytes) -> bytes:
    return html + b"<!-- %08x -->\n" % zlib.crc32(html)


def _is_as_written(content: bytes) -> bool:
    return content == _with_checksum(content.rpartition(b"<!--")[0])


def _warn_of_lost_classes(result: Result, bounds: list[float]) -> None:
    """Say so if the result cannot fill the length classes that were asked for."""
    if result.runs is None:
        if bounds != list(DEFAULT_CLASSES):
            log.warning("--length-classes has no effect: %s", runs.NO_RUNS)
    elif bounds[0] < (shortest := runs.shortest_run_mb(result)):
        message = (
            "The length classes start at %g Mb, the fit's shortest run; to count shorter runs, fit with a lower %s"
        )
        log.warning(message, shortest, "--min-run-mb")


def _tables(result: Result, bounds: list[float]) -> dict[str, pd.DataFrame]:
    tables = {
        "hbd_by_sample": summaries.by_sample(result),
        "hbd_by_population": summaries.by_population(result),
        "hbd_by_length": summaries.by_length(result),
        "hbd_by_chromosome": summaries.by_chromosome(result),
        "hbd_along_genome": summaries.along_genome(result),
        "second_look": summaries.second_look(result),
    }
    if result.classes is not None:
        tables["hbd_by_age"] = summaries.by_age(result)
    if result.runs is not None:
        tables["runs_by_sample"] = runs.runs_by_sample(result, bounds)
        tables["runs_by_population"] = runs.runs_by_population(result)
        tables["runs_by_length"] = runs.runs_by_length(result, bounds)
    return tables


def _write_numbers(table: pd.DataFrame, path: Path) -> None:
    write_table(path, table.round(dict.fromkeys(table.select_dtypes(float).columns, 6)))


def _save_as(kinds: list[str], figure: Figure, folder: Path, name: str) -> None:
    for kind in kinds:
        save(figure, folder / f"{name}.{kind}")


def _write_positions(views: SampleViews, place: Place, kinds: list[str], folder: Path) -> None:
    """The figure of samples by position, and the table of its rows."""
    rows, name = rows_at(views.result, place), f"positions_{place.file_name}"
    if rows.empty:
        log.warning("No sample was analysed on %s, so there is no figure of the samples there", place.contig)
        return
    _write_numbers(rows, folder / f"{name}.tsv")
    _save_as(kinds, samples_by_position(views, place, rows), folder, name)


def _as_list(name: str, items: object, known: Sequence[str]) -> list[str]:
    """The names in an argument. A text that is itself one of the `known` names is not split at its commas."""
    return [items] if isinstance(items, str) and items in known else as_names(name, items)


def _open(
    result: Result | StrPath, sample_sheet: StrPath | pd.DataFrame | None, wanted: Callable[[Path], Wanted]
) -> tuple[Result, Table | None]:
    """The result, with the populations of any sheet, and that sheet."""
    sheet = None if sample_sheet is None else as_table("sample_sheet", sample_sheet)
    if not isinstance(result, Result):
        folder = as_path("result", result)
        result = load_lightly(folder, wanted(folder))
    if sheet is not None:
        result, unlisted, unknown = with_populations(result, sheet)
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
def _publishing(result: Result, folder: Path, inputs: Iterable[object] = ()) -> Iterator[Path]:
    """Publish files to `folder`. Inside the result's folder they join its ledger, so the next fit clears them away."""
    inside = _path_within_result(result, folder)
    check_destination(folder, set())
    target = result.folder if result.folder and inside else folder
    paths = [given for given in inputs if isinstance(given, str | os.PathLike)]
    with publishing(target, inputs=paths, origin=result.origin) as staging:
        (staging / (inside or "")).mkdir(parents=True, exist_ok=True)
        yield staging / (inside or "")
