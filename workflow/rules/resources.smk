# Threads, MB and minutes for each job, with room to spare.
# Snakemake asks again once a job's input exists, so sizes on disk can be used.

import math

from hbdseg.model.models import choose_model


def scan_threads(wildcards):
    return min(CONFIG["threads"], 1 + int(scan_job(wildcards).mb / 25))


def fit_threads():
    if PANEL_FILES:  # then even one sample's contigs are shared out
        return CONFIG["threads"]
    return min(CONFIG["threads"], math.ceil(JOBS.batches / JOBS.fits))


def megabytes(files):
    return sum(file.stat().st_size for file in files if file.exists()) / 1e6


def scan_needs(wildcards, threads):
    job = scan_job(wildcards)
    return (
        800 + threads * (100 + JOBS.samples / 2000),
        10 + job.mb / 20 + len(job.paths) / 10,
    )


def decide_needs(wildcards, threads):
    million_sites = (
        megabytes(file for scan in SCANS for file in scan.glob("*/position")) / 4
    )
    side_mb = megabytes(map(Path, SIDE_FILES))
    memory = 800 + million_sites * 200 + JOBS.samples / 250
    # Frequencies by population take a pass over all the calls.
    calls = million_sites * JOBS.samples / JOBS.cohorts
    return memory, 10 + million_sites / 2 + side_mb / 100 + calls / 2000


def fit_needs(wildcards, threads):
    plan_mb = megabytes([PLAN / "decide.pickle"])
    panel_mb = megabytes([PLAN / "haplotypes"])
    million_sites = plan_mb / 16 / JOBS.cohorts
    per_site = 150 if choose_model(SETTINGS).windowed else 500
    per_site += 250 * bool(panel_mb)
    memory = 600 + 3 * plan_mb + panel_mb + threads * (250 + per_site * million_sites)
    copying = JOBS.fitted / JOBS.fits * (panel_mb + 50 * million_sites) / 5000
    slower = 1 if (SETTINGS.model, SETTINGS.optimizer) == ("default", "qnem") else 20
    fitting = slower * JOBS.batches / JOBS.fits * (1 + million_sites) / 60
    return (
        memory,
        10 + (fitting + copying * bool(panel_mb)) / threads,
    )


def merge_needs(wildcards, threads):
    plan_mb = megabytes([PLAN / "decide.pickle"])
    rows_mb = megabytes(fit / "fit.pickle" for fit in FITS)
    memory = 600 + 3 * plan_mb + 6 * rows_mb + JOBS.fitted / 100
    return memory, 10 + rows_mb / 50 + JOBS.fitted / 2000


def result_needs(wildcards, threads):
    """The posteriors stay on disk, so they cost only the time to read them."""
    tables_mb = megabytes([OUT / "segments.bed", OUT / "runs.bed"])
    posteriors_mb = megabytes([OUT / "posteriors.npz"])
    memory = 600 + 1.5 * tables_mb + JOBS.fitted / 150
    return memory, 10 + tables_mb / 50 + posteriors_mb / 500


def map_needs(wildcards, threads):
    memory, minutes = result_needs(wildcards, threads)
    million_permuted = JOBS.fitted * MAPPING.permutations / 1e6
    regression_mb = JOBS.fitted * JOBS.populations / 15_000
    memory += 10 * million_permuted + regression_mb + 1000 * bool(MAPPING.vcf)
    pairing = (JOBS.fitted / 15_000) ** 2 * bool(MAPPING.trait)
    reading = megabytes(map(Path, MAP_FILES)) / 20
    return memory, minutes + million_permuted / 2 + pairing + reading


def memory(needs):
    """Each retry doubles it."""
    return (
        lambda wildcards, threads, attempt: int(needs(wildcards, threads)[0])
        << attempt - 1
    )


def minutes(needs):
    return (
        lambda wildcards, threads, attempt: int(needs(wildcards, threads)[1])
        << attempt - 1
    )
