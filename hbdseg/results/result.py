"""An output folder, opened."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hbdseg.arguments import as_path, known_keywords
from hbdseg.errors import DataError
from hbdseg.results.changes import read_whole
from hbdseg.results.folder import Origin
from hbdseg.results.kept_calls import CALLS_FILE, KeptCalls
from hbdseg.results.stored_matrix import BLOCK_ROWS, StoredMatrix
from hbdseg.results.tables import read_table

if TYPE_CHECKING:
    import pandas as pd
    from scipy.sparse import csr_array

FORMAT_VERSION = 1
LEAST_GAP_BP = 1_000_000  # of a stretch without markers that is recorded


class Wanted(NamedTuple):
    """The columns that `load_lightly` reads, if they are there, besides the sample and the place."""

    segments: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()


FOR_FIGURES = Wanted(segments=("cm", "flags"), runs=("mb",))


@dataclass(frozen=True)
class Posteriors:
    """Each sample's probability of being HBD in each window of the genome."""

    windows: "pd.DataFrame"  # chrom, start, end (BED coordinates), cm (analysed length), autosomal
    _matrix: "csr_array | StoredMatrix"
    sex_contigs_decoded: np.ndarray  # bool (samples,); where False, the other windows are unknown rather than 0
    # Folders of 0.1.0 have neither of these:
    gaps: "pd.DataFrame | None" = None  # cohort, chrom, start, end: the stretches without markers
    cohort: np.ndarray | None = None  # int (samples,); samples that were genotyped apart have other markers

    @property
    def matrix(self) -> "csr_array":
        """float32 (samples, windows); values under 1e-5 are left out."""
        from scipy.sparse import vstack

        return vstack(list(self._matrix.blocks()), "csr") if isinstance(self._matrix, StoredMatrix) else self._matrix

    def blocks(self) -> "Iterator[tuple[slice, csr_array]]":
        """The matrix in blocks of samples, each with its rows. If it was left on disk, only a block is in memory."""
        matrix, first = self._matrix, 0
        if isinstance(matrix, StoredMatrix):
            blocks = matrix.blocks()
        else:
            blocks = (matrix[row : row + BLOCK_ROWS] for row in range(0, matrix.shape[0], BLOCK_ROWS))
        for block in blocks:
            yield slice(first, first + block.shape[0]), block
            first += block.shape[0]

    def of_sample(self, row: int) -> np.ndarray:
        """float32 (windows,)"""
        matrix = self._matrix
        return (matrix.row(row) if isinstance(matrix, StoredMatrix) else matrix[row : row + 1]).toarray()[0]

    @classmethod
    def read(cls, path: Path, samples: list[str], *, whole: bool) -> "Posteriors":
        import pandas as pd
        from scipy.sparse import csr_array

        with np.load(path) as stored:
            if stored["samples"].tolist() != samples:
                raise ValueError("the rows of samples.tsv have been changed or reordered")
            contig, offsets = stored["window_contig"], stored["indptr"]
            if offsets[-1] < 2**31:
                offsets = offsets.astype(np.int32)  # or scipy would widen the indices
            columns = {name: stored[f"window_{name}"] for name in ("start", "end", "cm")}
            windows = pd.DataFrame({"chrom": stored["contigs"][contig], **columns})
            windows["autosomal"] = stored["autosomal"][contig]
            if whole:
                matrix = csr_array((stored["data"], stored["indices"], offsets), shape=(len(offsets) - 1, len(windows)))
            else:
                matrix = StoredMatrix(path, offsets, len(windows))
            gaps = None
            if "gap_start" in stored:
                ends = {name: stored[f"gap_{name}"].astype(np.int64) for name in ("start", "end")}
                chrom = stored["contigs"][stored["gap_contig"]]
                gaps = pd.DataFrame({"cohort": stored["gap_cohort"], "chrom": chrom, **ends})
            return cls(windows, matrix, stored["sex_contigs_decoded"], gaps, stored.get("cohort"))


@dataclass(frozen=True)
class Result:
    """The tables of one fit. docs/outputs.md defines their columns."""

    segments: "pd.DataFrame"
    samples: "pd.DataFrame"
    posteriors: Posteriors
    run: dict[str, Any]
    classes: "pd.DataFrame | None" = None  # from the ages model
    mating_types: "pd.DataFrame | None" = None
    folder: Path | None = None
    runs: "pd.DataFrame | None" = None  # the first release wrote none
    origin: Origin | None = field(default=None, repr=False)
    _kept_calls: KeptCalls | None = field(default=None, repr=False)

    @property
    def calls(self) -> "pd.DataFrame | None":
        """The calls that were kept for drawing, if any. They are read on first use."""
        return None if self._kept_calls is None else self._kept_calls.table


def without_folder(result: Result) -> Result:
    """The result with all of it in memory, so that its folder can go."""
    _ = result.calls
    return replace(result, folder=None, origin=None)


@known_keywords()
def load(folder: str | os.PathLike[str]) -> Result:
    """Open a folder that `hbdseg fit` wrote."""
    path = as_path("folder", folder)
    return read_whole(path, lambda: _read(path, None))


def load_lightly(folder: Path, wanted: Wanted = FOR_FIGURES) -> Result:
    """Like `load`, but with little enough in memory for a biobank.

    The posteriors stay on disk, in a file that is held open. Segments and runs have only their sample, their place and
    what is `wanted`, in compact types: text is categorical.
    """
    return read_whole(folder, lambda: _read(folder, wanted))


def _compact_types(names: tuple[str, ...], samples: "pd.DataFrame", windows: "pd.DataFrame") -> dict[str, Any]:
    import pandas as pd

    position = np.int32 if windows["end"].max() < 2**30 else np.int64  # so that two can be added
    types: dict[str, Any] = {"chrom": "category", "start": position, "end": position}
    # Left to find the samples itself, pandas would keep a list of them for every few thousand rows.
    types["sample"] = pd.CategoricalDtype(samples["sample"])
    not_floats = {"flags": "category", "markers": np.int32, "hets": np.int32}
    return types | {name: not_floats.get(name, float) for name in names}


def _read(folder: Path, wanted: Wanted | None) -> Result:
    if not (folder / "run.json").is_file():
        raise DataError(f"{folder}: has no run.json; name a folder that `hbdseg fit` wrote")
    from zipfile import BadZipFile

    try:
        run = json.loads((folder / "run.json").read_text(encoding="utf-8"))
        if run["format_version"] > FORMAT_VERSION:
            raise DataError(f"{folder}: was written by hbdseg {run['version']}; upgrade hbdseg to open it")
        samples, origin = read_table(folder / "samples.tsv"), Origin.of(folder)
        posteriors = Posteriors.read(folder / "posteriors.npz", samples["sample"].tolist(), whole=wanted is None)
        segment_types = run_types = None
        if wanted is not None:
            segment_types, run_types = (_compact_types(names, samples, posteriors.windows) for names in wanted)
        optional = {name: folder / f"{name}.tsv" for name in ("classes", "mating_types")}
        return Result(
            segments=read_table(folder / "segments.bed", segment_types),
            runs=read_table(folder / "runs.bed", run_types) if (folder / "runs.bed").exists() else None,
            samples=samples,
            posteriors=posteriors,
            run=run,
            folder=folder,
            origin=origin,
            _kept_calls=KeptCalls(origin) if (folder / CALLS_FILE).exists() else None,
            **{name: read_table(path) for name, path in optional.items() if path.exists()},
        )
    except (ValueError, KeyError, EOFError, BadZipFile) as error:
        raise DataError(
            f"{folder}: is damaged ({str(error).strip()}); run `hbdseg fit` again, into a new folder"
        ) from error
