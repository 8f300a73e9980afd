"""What the benchmarks share: cached cohorts, the peers' command lines, and Markdown tables."""

import argparse
import hashlib
import inspect
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hbdseg.simulate import Simulation, simulate

HBDSEG = [sys.executable, "-m", "hbdseg"]
VCF = "calls.vcf.gz"


def argument_parser(description: str | None, names: Iterable[str]) -> argparse.ArgumentParser:
    known = list(names)

    def row(name: str) -> str:
        if name not in known:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
        return name

    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", type=row, metavar="ROW", help=", ".join(known))
    work = Path(tempfile.gettempdir(), "hbdseg-benchmarks")
    parser.add_argument("--work", type=Path, default=work, help="keeps the cohorts between runs (default: %(default)s)")
    parser.add_argument("--tiny", action="store_true", help="shrink every cohort, to check that the script runs")
    return parser


def require(*programs: str) -> None:
    if absent := [program for program in programs if not shutil.which(program)]:
        sys.exit(f"not on PATH: {', '.join(absent)}; Debian and Ubuntu have packages of those names")


def shrink(settings: Simulation) -> Simulation:
    small = replace(settings, samples=min(settings.samples, 12), snps=settings.snps // 40, cases=min(settings.cases, 3))
    if settings.scaffolds:
        return replace(small, scaffolds=settings.scaffolds // 40, genome_mb=settings.genome_mb / 40)
    return replace(small, chromosomes=("21", "22"))


def cohort(work: Path, settings: Simulation) -> Path:
    """The folder of a cohort, which is simulated again only if the settings or the simulator have changed."""
    sources = sorted(Path(inspect.getfile(Simulation)).parent.rglob("*.py"))
    digest = hashlib.sha256(repr(settings).encode() + b"".join(path.read_bytes() for path in sources)).hexdigest()
    folder = work.resolve() / f"{settings.assay}-{settings.samples}-{digest[:12]}"
    return folder if (folder / VCF).exists() else simulate(folder, settings)


def run(command: Sequence[str], folder: Path) -> None:
    done = subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"`{' '.join(command)}` failed in {folder}:\n{done.stderr}")


class Usage(NamedTuple):
    wall: float  # seconds
    cpu: float
    peak_mb: float


def usage(command: Sequence[str], folder: Path) -> Usage:
    """GNU time starts the command, since our child would inherit our peak."""
    with tempfile.NamedTemporaryFile("r") as measured:
        started = time.perf_counter()
        run(["time", "-f", "%U %S %M", "-o", measured.name, *command], folder)
        wall = time.perf_counter() - started
        user, system, kilobytes = map(float, measured.read().split())
    return Usage(wall, user + system, kilobytes * 1024 / 1e6)


def bcftools_roh(settings: Simulation, *options: str, file: str = VCF) -> list[str]:
    """Writes roh.txt. It uses PL where there is any, and the cohort's frequencies unless no call is 0/0."""
    if settings.merged or (settings.samples == 1 and settings.assay != "array"):
        frequencies = ["--AF-dflt", "0.4"]
    else:
        frequencies = ["-e", "PL,-" if settings.depth and "-G15" not in options else "GT,-"]
    genotypes = [] if settings.depth or "-G15" in options else ["-G30"]
    return ["bcftools", "roh", "-Or", "-o", "roh.txt", "-I", *genotypes, *frequencies, *options, file]


def plink(*options: str, file: str = VCF) -> list[str]:
    return ["plink1.9", *plink_input(file), "--snps-only", "--double-id", "--allow-extra-chr", "--silent", *options]


def plink_input(file: str) -> list[str]:
    if file.endswith(".bed"):
        return ["--bfile", file.removesuffix(".bed")]
    return ["--bcf" if file.endswith(".bcf") else "--vcf", file]


def print_header(*titles: str) -> None:
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)
