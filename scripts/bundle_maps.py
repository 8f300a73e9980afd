"""Rebuild hbdseg/genome/maps/*.npz from the genetic maps that come with SHAPEIT4.

apt-get download shapeit4-example && dpkg -x shapeit4-example_*.deb deb
python scripts/bundle_maps.py deb/usr/share/doc/shapeit4/examples/maps
"""

import argparse
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from hbdseg.genome.contigs import HUMAN_CHROMOSOMES
from hbdseg.genome.genetic_map import BUNDLED_CM_UNIT, BUNDLED_FOLDER, ContigMap, bundled_map
from hbdseg.tables.genetic_maps import read_map

TOLERANCE_CM = 0.005
ARCHIVES = {"GRCh37": "genetic_maps.b37.tar.gz", "GRCh38": "genetic_maps.b38.tar.gz"}


def thin(full: ContigMap, tolerance: float) -> np.ndarray:
    """Indices of points whose straight lines stay within `tolerance` of the rest (Douglas and Peucker's method)."""
    kept, spans = [0], [(0, len(full.bp) - 1)]
    while spans:
        first, last = spans.pop()
        bp, cm = full.bp[first : last + 1], full.cm[first : last + 1]
        errors = np.abs(np.interp(bp, bp[[0, -1]], cm[[0, -1]]) - cm)
        worst = first + int(errors.argmax())
        if errors.max() > tolerance and first < worst < last:
            spans += [(worst, last), (first, worst)]
        else:
            kept.append(last)
    return np.array(kept)


def bundle(build: str, archive: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
        maps = read_map(Path(folder), HUMAN_CHROMOSOMES)  # joins X's three files
    bp_steps, cm_steps = [], []
    for full in maps.values():
        kept = thin(full, TOLERANCE_CM - BUNDLED_CM_UNIT)
        bp_steps.append(np.diff(full.bp[kept], prepend=0))
        cm_steps.append(np.diff(np.round(full.cm[kept] / BUNDLED_CM_UNIT), prepend=0))
    # Not compressed: inflating would take most of the loading time, and a wheel is zipped anyway.
    np.savez(
        BUNDLED_FOLDER / f"{build}.npz",
        contigs=list(maps),
        ends=np.cumsum([len(steps) for steps in bp_steps]),
        bp=np.concatenate(bp_steps).astype(np.uint32),
        cm=np.concatenate(cm_steps).astype(np.uint32),
    )
    error = max(np.abs(bundled_map(build)[name].to_cm(full.bp) - full.cm).max() for name, full in maps.items())
    if error > TOLERANCE_CM:
        raise SystemExit(f"{build}: the thinned map is off by {error:.4f} cM")
    print(f"{build}: {sum(map(len, bp_steps)):,} points, within {error:.4f} cM")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder with SHAPEIT4's two archives of maps")
    archives = parser.parse_args().folder
    for name, file_name in ARCHIVES.items():
        bundle(name, archives / file_name)
