import json
import os
import sys
import sysconfig
import time
from pathlib import Path

from snakemake.utils import validate

from hbdseg import HbdsegError, UsageError, __version__
from hbdseg.analysis.mapping.options import MapOptions
from hbdseg.jobs.splitting import (
    Jobs,
    ScanJob,
    digest,
    fingerprint,
    list_genotypes,
    side_files,
    split,
)
from hbdseg.jobs.work_folder import (
    RECEIPTS,
    claim,
    default_work,
    drop_false_receipts,
    sweep,
    write_json,
)
from hbdseg.pipeline.merge import check_output_folder
from hbdseg.results.folder import check_destination
from hbdseg.results.scratch import check_tmpdir
from hbdseg.settings import Settings, option


def tidied(section):
    """Without the keys that were left empty."""
    return {
        key: tidied(value) if isinstance(value, dict) else value
        for key, value in section.items()
        if value is not None
    }


def listed(value):
    return [value] if isinstance(value, str) else list(value)


def check(data, schema, source):
    try:
        validate(data, f"../schemas/{schema}.schema.yaml")
    except WorkflowError as error:
        cause = error.__cause__ or error.__context__
        place = "".join(f", {key}" for key in getattr(cause, "path", ()))
        reason = getattr(cause, "message", error)
        raise UsageError(f"{source}{place}: {reason}") from None


def check_sheet(side):
    """The schema sees the sheet as hbdseg reads it, and one row of each kind."""
    sheet, nothing = side.sheet, [None] * len(side.samples)
    affected = nothing if sheet.affected is None else sheet.affected.tolist()
    phenotypes = map({0: "unaffected", 1: "affected"}.get, affected)
    kinds = zip(sheet.sex, sheet.population or nothing, phenotypes)
    for kind, sample in dict(zip(kinds, side.samples)).items():
        row = dict(zip(("sex", "population", "phenotype"), kind), sample=sample)
        check(tidied(row), "samples", f"{sheet.source}, {sample}")


def plan_jobs():
    """A cluster's jobs read this file again. They take the split that the main process made."""
    saved = WORK / f"jobs-{digest(json.dumps(CONFIG, sort_keys=True))}.json"
    if not workflow.is_main_process and saved.exists():
        scans, *counts = json.loads(saved.read_text())
        return Jobs({name: ScanJob(*job) for name, job in scans.items()}, *counts)
    check_tmpdir()
    paths = list_genotypes(listed(CONFIG["genotypes"]), CONFIG.get("genotypes_file"))
    check_output_folder(OUT, [*paths, *MAP_INPUTS], SETTINGS)
    check_destination(OUT, RECEIPTS["report.html"])
    jobs, side = split(paths, SETTINGS, CONFIG.get("scan_mb"), CONFIG.get("batch_size"))
    check_sheet(side)
    claim(WORK, OUT)
    drop_false_receipts(WORK, OUT)
    write_json(saved, jobs)
    return jobs


def files_in(paths):
    """A folder of maps counts as its files."""
    found = [
        sorted(path.iterdir()) if path.is_dir() else [path] for path in map(Path, paths)
    ]
    return [str(file) for files in found for file in files]


def as_inputs(files):
    """Snakemake takes braces for wildcards. The fingerprints watch those files all the same."""
    return [file for file in files if not {"{", "}"} & set(file)]


def as_options(settings):
    """In the form --name=value, so that no value can pass for an option."""
    options = []
    for name, value in settings.items():
        if isinstance(value, bool):
            options += [option(name)] * value
        elif name in ("vcf", "haplotypes"):
            options += [f"--{name}={path}" for path in listed(value)]
        else:
            items = value if isinstance(value, (list, tuple)) else [value]
            options.append(f"{option(name)}={','.join(map(str, items))}")
    return options


try:
    CONFIG = tidied(config)
    check(CONFIG, "config", "the config")
    for name in ("epsilon", "cm_per_mb", "min_posterior", "min_cm", "min_run_mb"):
        if name in CONFIG["fit"]:  # YAML reads 1e-3 as text
            CONFIG["fit"][name] = float(CONFIG["fit"][name])
    SETTINGS = Settings(sample_sheet=CONFIG.get("sample_sheet"), **CONFIG["fit"])
    MAPPING = MapOptions(**CONFIG["map"])
    MAP_TABLES = [MAPPING.genes, MAPPING.gene_list, MAPPING.frequencies]
    MAP_INPUTS = list(filter(None, [*MAP_TABLES, *listed(MAPPING.vcf or ())]))
    OUT = Path(CONFIG["out"])
    WORK = Path(CONFIG.get("work") or default_work(OUT))
    if {"{", "}"} & set(str(WORK)):
        raise UsageError(
            f"{WORK}: Snakemake takes braces for wildcards; set work to a path without them"
        )
    JOBS = plan_jobs()
    PANEL_FILES = list(SETTINGS.haplotypes or ())
    SIDE_FILES = files_in([*side_files(SETTINGS).values(), *PANEL_FILES])
    MAP_FILES = files_in(MAP_INPUTS)
    SIDE_PRINT, MAP_PRINT = fingerprint(SIDE_FILES), fingerprint(MAP_FILES)
except HbdsegError as error:
    print(f"hbdseg: error: {error}", file=sys.stderr)
    sys.exit(error.exit_status)
except OSError as error:
    sys.exit(f"hbdseg: error: {error.filename}: {error.strerror}")

# Jobs run the hbdseg that planned them, even if its environment is not activated.
os.environ.update(
    PATH=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
)

STARTED = time.time()
LOGS, PLAN, PUBLISHED = WORK / "logs", WORK / "plan", WORK / "published"
COMPILED = WORK / "compiled" / __version__
SCANS = [WORK / "scans" / name for name in JOBS.scans]
FITS = [WORK / "fits" / f"{part + 1}of{JOBS.fits}" for part in range(JOBS.fits)]
FIT_OPTIONS = as_options(SETTINGS.changed())
SCAN_OPTIONS = [
    word
    for word in FIT_OPTIONS
    if word.startswith(("--af-tag=", "--min-depth=", "--haplotypes="))
]
MAP_OPTIONS = as_options(
    tidied({"sample_sheet": SETTINGS.sample_sheet, **CONFIG["map"]})
)
MAPS = JOBS.affected or MAPPING.method or MAPPING.trait
MAPPED = [PUBLISHED / "mapping.json"] if MAPS else []


def final_outputs():
    return [PUBLISHED / "run.json", *MAPPED, PUBLISHED / "report.html"]


def show_outcome():
    """Repeat what this run's jobs said of the choices made and the result."""
    for log in (LOGS / f"{name}.log" for name in ("decide", "merge", "map", "report")):
        if log.exists() and log.stat().st_mtime >= STARTED:
            sys.stderr.write(log.read_text(errors="replace"))
    print(f"Results are in {OUT}", file=sys.stderr)


def whole_fingerprint(wildcards):
    """Snakemake forgets a job that failed. Without this, the earlier result would then pass for up to date."""
    genotypes = dict.fromkeys(file for job in JOBS.scans.values() for file in job.files)
    return digest((fingerprint(genotypes), SIDE_PRINT, FIT_OPTIONS))


def scan_job(wildcards):
    return JOBS.scans[wildcards.name]
