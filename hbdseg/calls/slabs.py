"""Writing a scan's sites and calls into its store."""

from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from hbdseg.calls.packed import Calls
from hbdseg.calls.store import COLUMNS, Offsets, ScannedFile, Slab

_SLAB_BYTES, _LARGEST_SLAB_BYTES, _SLAB_SITES = 2**23, 2**27, 8192


class StoredBlock(NamedTuple):
    """What is stored of a block's records."""

    columns: dict[str, np.ndarray]
    calls: Calls

    @property
    def sites(self) -> int:
        return self.calls.genotypes.shape[1]


def write_slabs(scan: ScannedFile, blocks: Iterable[StoredBlock]) -> None:
    """Add the blocks to a scan, in order. A thread writes each slab while the next is read."""
    (scan.folder / "calls").touch()  # a part without sites is read like any other
    with ThreadPoolExecutor(1) as writer:
        writing: Future[None] | None = None
        for slab in _in_slabs(blocks):
            if writing:
                writing.result()
            writing = writer.submit(_append_slab, scan, slab)
        if writing:
            writing.result()


def _in_slabs(blocks: Iterable[StoredBlock]) -> Iterator[list[StoredBlock]]:
    slab, sites, size = [], 0, 0
    for block in blocks:
        slab.append(block)
        sites += block.sites
        size += sum(array.nbytes for array in (*block.calls, *block.columns.values()))
        if sites and size >= (_SLAB_BYTES if sites >= _SLAB_SITES else _LARGEST_SLAB_BYTES):
            yield slab
            slab, sites, size = [], 0, 0
    if sites:
        yield slab


def _append_slab(scan: ScannedFile, blocks: list[StoredBlock]) -> None:
    sites = sum(block.sites for block in blocks)
    offsets = _append_calls(scan, [block.calls for block in blocks], sites)
    for name in COLUMNS:
        if scan.has_column(name) or any(name in block.columns for block in blocks):
            _append_column(scan, blocks, name)
    scan.slabs.append(Slab(scan.sites, sites, offsets))


def _append_calls(scan: ScannedFile, parts: list[Calls], sites: int) -> Offsets:
    likelihoods = any(calls.likelihoods.size for calls in parts)
    depths = any(calls.depths.size for calls in parts)
    reads = any(calls.reads.size for calls in parts)
    slab, first = scan.empty_calls((scan.batches, sites), likelihoods, depths, reads), 0
    for calls in parts:
        for whole, part in zip(slab, calls, strict=True):
            whole[:, first : first + part.shape[1]] = part
        first += calls.genotypes.shape[1]
    offsets = []
    with (scan.folder / "calls").open("ab") as file:
        for plane in slab:
            offsets.append(file.tell() if plane.size else None)
            file.write(plane.data)
    return Offsets(*offsets)


def _append_column(scan: ScannedFile, blocks: list[StoredBlock], name: str) -> None:
    """A column that only some blocks have is NaN in the others."""
    earlier = 0 if scan.has_column(name) else scan.sites
    with (scan.folder / name).open("ab") as file:
        if earlier:
            file.write(np.full(earlier, np.nan, COLUMNS[name]).data)
        for block in blocks:
            values = block.columns[name] if name in block.columns else np.full(block.sites, np.nan)
            file.write(np.ascontiguousarray(values, COLUMNS[name]).data)
