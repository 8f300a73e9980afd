"""The output files that are not plain tables: the posteriors, the tracks for a genome browser, and MultiQC's."""

import re
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from hbdseg.genotypes.streams import END_OF_FILE
from hbdseg.results.bgzf import bgzf
from hbdseg.results.folder import file_name
from hbdseg.results.stored_matrix import StoredMatrix
from hbdseg.results.tables import Columns, format_rows, stack, write_table

_STREAMED: dict[str, np.dtype] = {"indices": np.dtype("<i4"), "data": np.dtype("<f4")}
_TRACK_LEVELS = 100  # tracks show posteriors to two decimals
_MULTIQC_HEADER = """\
# id: hbdseg
# section_name: Homozygosity by descent
# description: Inbreeding and HBD segments, estimated by hbdseg.
# plot_type: table
# headers:
#   f: {format: "{:.4f}", min: 0}
#   f_realised: {format: "{:.4f}", min: 0}
#   epsilon: {format: "{:.4f}", min: 0}
#   segments: {format: "{:,.0f}"}
"""


def write_arrays(path: Path, arrays: Columns) -> None:
    """An .npz that holds no date, so that the same arrays give the same bytes."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.lib.format.write_array(member, array)


def write_posteriors(path: Path, arrays: Columns, folders: Sequence[Path]) -> None:
    """An .npz of `arrays`, and of the raw files `indices` and `data` in the folders, which may not fit in memory."""
    write_arrays(path, arrays)
    with zipfile.ZipFile(path, "a") as archive:
        for name, dtype in _STREAMED.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                header = {"descr": dtype.str, "fortran_order": False, "shape": (int(arrays["indptr"][-1]),)}
                np.lib.format.write_array_header_1_0(member, header)
                for folder in folders:
                    with (folder / name).open("rb") as raw:
                        shutil.copyfileobj(raw, member, 2**20)


def write_multiqc(path: Path, samples: Columns) -> None:
    names = ("sample", "f", "f_realised", "segments", "hbd_mb", "longest_cm", "epsilon")
    with path.open("w", encoding="utf-8") as file:
        file.write(_MULTIQC_HEADER + "\t".join(names) + "\n")
        for lines in format_rows(samples[name] for name in names):
            # MultiQC takes any line that starts with # for its settings. It takes these quotes off again.
            file.write(re.sub(r"^#[^\t]*", r'"\g<0>"', lines, flags=re.MULTILINE))


def _runs(posteriors: Path) -> Iterator[Columns]:
    """For each sample in turn, its runs of equal rounded posterior, without those that round to 0."""
    with np.load(posteriors) as stored:
        contig, start, end = (stored[f"window_{name}"] for name in ("contig", "start", "end"))
        joins_previous = np.append(False, (contig[1:] == contig[:-1]) & (start[1:] == end[:-1]))
        for window, value in StoredMatrix(posteriors, stored["indptr"], len(contig)).entries(1):
            level = np.rint(value * _TRACK_LEVELS).astype(int)
            window, level = window[level > 0], level[level > 0]
            opens = (np.diff(window, prepend=-2) != 1) | (np.diff(level, prepend=0) != 0) | ~joins_previous[window]
            first, last = window[opens], window[np.roll(opens, -1)]
            shown = end[last] > start[first]
            runs = {
                "chrom": contig[first],
                "start": start[first],
                "end": end[last],
                "posterior": level[opens] / _TRACK_LEVELS,
            }
            yield {name: column[shown] for name, column in runs.items()}


def _names(posteriors: Path) -> tuple[np.ndarray, np.ndarray]:
    with np.load(posteriors) as stored:
        return stored["contigs"].astype(object), stored["samples"].astype(object)


def write_posterior_bed(path: Path, posteriors: Path) -> None:
    """Sorted by position and bgzipped, so that tabix can index it."""
    (contigs, samples), runs = _names(posteriors), list(_runs(posteriors))
    sample = np.repeat(np.arange(len(runs), dtype=np.int32), [len(one["start"]) for one in runs])
    contig, start, end, value = stack(runs).values()
    order = np.lexsort((end, start, contig))
    with path.open("wb") as file:
        file.write(bgzf(b"#chrom\tstart\tend\tsample\tposterior\n"))
        for text in format_rows(
            (contigs[contig[order]], start[order], end[order], samples[sample[order]], value[order])
        ):
            file.write(bgzf(text.encode()))
        file.write(END_OF_FILE)


def write_per_sample(folder: Path, segments: Columns, sample_of_segment: np.ndarray, posteriors: Path) -> None:
    folder.mkdir()
    contigs, samples = _names(posteriors)
    order = np.argsort(sample_of_segment, kind="stable")
    rows_of = np.split(order, np.searchsorted(sample_of_segment[order], np.arange(1, len(samples))))
    # IGV reads the columns after `strand` as a thick part and a colour, but stops at one that is not a number.
    headings = dict.fromkeys([*list(segments)[:6], "flags", *segments])
    taken: set[str] = set()
    for sample, rows, runs in zip(samples, rows_of, _runs(posteriors), strict=True):
        name = file_name(sample)[:200]
        while name.casefold() in taken:  # some file systems ignore case
            name += "_"
        taken.add(name.casefold())
        write_table(folder / f"{name}.bed", {heading: segments[heading][rows] for heading in headings})
        with (folder / f"{name}.bedGraph").open("w", encoding="utf-8") as file:
            file.writelines(format_rows((runs | {"chrom": contigs[runs["chrom"]]}).values()))
