"""`hbdseg workflow`: write the workflow's config from fit's options, and hand over to Snakemake."""

import argparse
import fcntl
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hbdseg.cli.fit import default_folder
from hbdseg.cli.options import add_fit_options, settings_from
from hbdseg.errors import DataError, UsageError

_PACKAGE = Path(__file__).parents[1]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("genotypes", nargs="*", metavar="FILE", help="as for fit, or a pattern in quotes, such as 'exomes/*.vcf.gz'")
    add("--genotypes-file", type=Path, metavar="FILE", help="the same, one path a line")
    add("-o", "--out", type=Path, metavar="DIR", help="default: NAME.hbdseg, after the first file")
    add = parser.add_argument_group("jobs").add_argument
    add("--cores", type=int, metavar="N", help="for all jobs together, while --threads limits one (default: all)")
    add("--slurm", action="store_true", help="submit the jobs to Slurm")
    add("--work", type=Path, metavar="DIR", help="for the scanned calls and the logs (default: DIR.work)")
    add("--scan-mb", type=float, metavar="MB", help="of input for each reading job (default: 500)")
    add("--batch-size", type=int, metavar="N", help="samples for each fitting job (default: 1024, or a 200th of all)")
    add_fit_options(parser)
    parser.epilog = "Whatever follows -- goes to Snakemake, as in: hbdseg workflow calls.vcf.gz -- --dry-run"
    parse = parser.parse_known_args

    def parse_up_to_dashes(words: list[str], namespace: None) -> tuple[argparse.Namespace, list[str]]:
        """Parse the words before --, and keep the rest for Snakemake. argparse would take them for more files."""
        end = words.index("--") if "--" in words else len(words)
        return parse(words[:end], argparse.Namespace(snakemake=words[end + 1 :]))

    parser.parse_known_args = parse_up_to_dashes  # type: ignore[assignment]


def run(arguments: argparse.Namespace) -> None:
    if not find_spec("snakemake"):
        raise UsageError("the workflow needs Snakemake; install it with: pip install 'hbdseg[workflow]'")
    from hbdseg.jobs.work_folder import claim, default_work, write_json
    from hbdseg.threads import available_cpus

    config = _config(arguments)
    out = Path(config["out"])
    work = (arguments.work or default_work(out)).absolute()
    claim(work, out)
    options = ["--nolock"] * _lock(work)
    write_json(work / "config.json", config)

    workflow = _PACKAGE / "workflow" if (_PACKAGE / "workflow").exists() else _PACKAGE.parent / "workflow"
    options += [f"--snakefile={workflow}/Snakefile", f"--directory={work}", f"--configfile={work}/config.json"]
    options += [f"--workflow-profile={workflow}/profiles/default"]
    if arguments.slurm:
        options += [f"--profile={workflow}/profiles/slurm"]
    if arguments.cores or not arguments.slurm:
        options += [f"--cores={arguments.cores or available_cpus()}"]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *options, *arguments.snakemake])


def _config(arguments: argparse.Namespace) -> dict[str, Any]:
    """The workflow's config for these options. Snakemake runs in the work folder, so every path is made absolute."""
    from hbdseg.jobs.splitting import list_genotypes, side_files, split
    from hbdseg.pipeline.merge import check_output_folder
    from hbdseg.results.scratch import check_tmpdir

    settings = settings_from(arguments)
    for name in ("cores", "scan_mb", "batch_size"):
        if (value := getattr(arguments, name)) is not None and not value > 0:
            raise UsageError(f"--{name.replace('_', '-')} must be above 0, not {value:g}")
    fit = settings.changed() | {name: str(Path(path).absolute()) for name, path in side_files(settings).items()}
    if settings.haplotypes:
        fit["haplotypes"] = [str(Path(path).absolute()) for path in settings.haplotypes]
    paths = list_genotypes(arguments.genotypes, arguments.genotypes_file)
    out = arguments.out or default_folder(paths[0])
    # The workflow checks these again, but by then a slip of the keyboard would have left a work folder.
    check_tmpdir()
    check_output_folder(out, paths, settings)
    split(paths, settings)
    return {
        "genotypes": [str(Path(path).absolute()) for path in paths],
        "out": str(out.absolute()),
        "work": ".",
        "sample_sheet": fit.pop("sample_sheet", None),
        "threads": fit.pop("threads", None),
        "scan_mb": arguments.scan_mb,
        "batch_size": arguments.batch_size,
        "fit": fit,
    }


def _lock(work: Path) -> bool:
    """Lock the folder until Snakemake ends, if the file system can. Snakemake's own lock would outlive a kill."""
    descriptor = os.open(work / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    os.set_inheritable(descriptor, True)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise DataError(f"{work}: another run is using this folder; wait for it, or name another output") from None
    except OSError:
        return False
    return True
