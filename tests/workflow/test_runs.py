"""The workflow, run for real. Every result is compared with that of one `hbdseg fit`."""

import gzip
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter

import pytest
from vcf_writer import bgzf

import hbdseg

WORKFLOW = [sys.executable, "-m", "hbdseg", "workflow", "--cores=2"]
UP_TO_MERGE = ["--", "--until", "merge"]


def workflow(folder, *words):
    return subprocess.run([*WORKFLOW, *words], cwd=folder, capture_output=True, text=True)


def finished(log):
    return Counter(re.findall(r"Finished jobid: \d+ \(Rule: (\w+)\)", log))


def jobs(folder, *words):
    done = workflow(folder, *words)
    assert done.returncode == 0, done.stderr
    return finished(done.stderr)


def tables(folder):
    return [(folder / name).read_bytes() for name in ("segments.bed", "samples.tsv")]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def expected(tmp_path):
    def fit(genotypes, **settings):
        hbdseg.fit(genotypes, tmp_path / "direct", **settings)
        assert (tmp_path / "direct/segments.bed").read_text().count("\n") > 10
        return tables(tmp_path / "direct")

    return fit


@pytest.fixture(scope="module")
def cohort(test_data):
    return test_data / "cohort/calls.vcf.gz"


@pytest.fixture(scope="module")
def lines(cohort):
    """The header, and the records."""
    text = gzip.decompress(cohort.read_bytes()).splitlines(keepends=True)
    return [line for line in text if line[:1] == b"#"], [line for line in text if line[:1] != b"#"]


@pytest.mark.long
def test_files_by_chromosome_through_changes_and_failures(tmp_path, cohort, lines, expected):
    header, records = lines
    files = [tmp_path / "it's a {b} $HOME.vcf.gz", tmp_path / 'z "2"; [x].vcf.gz']
    for file, low in zip(files, (True, False), strict=True):
        file.write_bytes(bgzf(b"".join(header + [line for line in records if (line[:2] < b"19") == low])))
    sheet = tmp_path / "my 'sheet'.csv"
    typed = cohort.with_name("samples.tsv").read_text().replace("\t", ";").replace("female", "F").replace("sex", "Sex")
    sheet.write_text(f"Our cohort\n\n{typed}", "utf-8-sig", newline="\r\n")
    out = tmp_path / 'o\'ut "{x}" $x'
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    words = ["*.vcf.gz", "-o", out.name, "--sample-sheet", sheet.name]

    assert jobs(tmp_path, *words) == Counter(compile=1, scan=2, decide=1, fit=1, merge=1, map=1, report=1, all=1)
    assert tables(out) == expected(cohort, sample_sheet=cohort.with_name("samples.tsv"))
    assert {"report.html", "mapping.tsv", "notes.txt"} <= contents(out).keys()
    work = out.with_name(f"{out.name}.work")
    assert not [*work.glob("plan"), *work.glob("fits/*")]
    assert not jobs(tmp_path, *words)

    # A run that fails leaves the earlier result, and never takes it for the new one.
    earlier, whole = contents(out), files[1].read_bytes()
    files[1].write_bytes(whole[:200_000] + bytes(50) + whole[200_050:])
    os.utime(files[1], (0, 0))
    for _ in range(2):
        assert workflow(tmp_path, *words).returncode == 1
    assert any(f"error: {files[1]}" in log.read_text() for log in work.glob("logs/scan/*"))
    assert contents(out) == earlier

    files[1].write_bytes(whole)
    words += ["--min-cm=3", *UP_TO_MERGE]
    assert jobs(tmp_path, *words) == Counter(scan=1, decide=1, fit=1, merge=1)
    assert tables(out) == expected(cohort, sample_sheet=sheet, min_cm=3)
    assert "report.html" not in contents(out)  # it showed the earlier result
    assert (out / "notes.txt").read_text() == "mine"

    def planned(*more):
        log = workflow(tmp_path, *words[:-3], *more, *UP_TO_MERGE, "--dry-run").stdout
        return set(re.findall(r"^(?:local)?rule (\w+):", log, re.M))

    assert planned("--epsilon=1e-3") == {"decide", "fit", "merge"}
    assert planned("--min-depth=5") == {"scan", "decide", "fit", "merge"}
    (out / "segments.bed").unlink()
    assert planned() == {"decide", "fit", "merge"}


@pytest.mark.long
def test_one_file_in_parts_killed_in_every_stage(tmp_path, cohort, expected):
    words, done = [str(cohort), "-o", "out", "--scan-mb=0.6", "--batch-size=16", "--cores=1", *UP_TO_MERGE], Counter()
    # The shell opens a job's log just before it starts hbdseg.
    for logs, count in (("scan/*", 2), ("decide.log", 1), ("fit/*", 2), ("merge.log", 1)):
        run = subprocess.Popen(
            [*WORKFLOW, *words], cwd=tmp_path, stderr=subprocess.PIPE, text=True, start_new_session=True
        )
        while len(list(tmp_path.glob(f"out.work/logs/{logs}"))) < count:
            assert run.poll() is None, run.communicate()[1]
            time.sleep(0.01)
        os.killpg(run.pid, signal.SIGKILL)
        done += finished(run.communicate()[1])
        assert not (tmp_path / "out").exists()
    assert done + jobs(tmp_path, *words) == Counter(compile=1, scan=2, decide=1, fit=3, merge=1)
    assert tables(tmp_path / "out") == expected(cohort)


def test_many_files_of_one_sample_share_jobs(tmp_path, test_data, expected):
    text = gzip.decompress((test_data / "exome/calls.vcf.gz").read_bytes()).decode().splitlines()
    top = next(number for number, line in enumerate(text) if line.startswith("#CHROM"))
    records = [line for line in text[top + 1 :] if line.startswith(("1\t", "2\t", "chr1\t", "chr2\t"))]
    files = [tmp_path / f"{number}.vcf" for number in range(66)]
    for number, file in enumerate(files):
        columns = text[top].rpartition("\t")[0]
        file.write_text("\n".join([*text[:top], f"{columns}\tS{number}", *records[number:], ""]))
    (tmp_path / "list.txt").write_text("\n".join(file.name for file in files), newline="\r\n")
    ran = jobs(tmp_path, "--genotypes-file=list.txt", "-o", "out", "--batch-size=40", *UP_TO_MERGE)
    assert (ran["scan"], ran["fit"]) == (1, 2)
    assert tables(tmp_path / "out") == expected(files)


def test_a_corrupt_file_gives_no_result(tmp_path, cohort):
    (tmp_path / "cut.vcf.gz").write_bytes(cohort.read_bytes()[:500_000])
    done = workflow(tmp_path, "cut.vcf.gz", "-o", "out")
    assert done.returncode == 1
    assert re.search(r"hbdseg: error: .*cut\.vcf\.gz", done.stderr)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("genotypes: [a.vcf.gz, b.vcf]", "b.vcf: has the samples of a.vcf.gz only in part"),
        ("{genotypes: a.vcf.gz, fit: {modle: ages}}", "the config, fit: .*'modle'"),
        ("{genotypes: a.vcf.gz, fit: {epsilon: 9e-1}}", "--epsilon must be between 0 and 0.5, not 0.9"),
        ("{genotypes: a.vcf.gz, sample_sheet: samples.tsv}", "samples.tsv, line 2: sex is 'mael'"),
        ("{genotypes: a.vcf.gz, out: .}", "samples.tsv: hbdseg did not write this file"),
    ],
)
def test_mistakes_are_refused_before_any_job(tmp_path, test_data, cohort, lines, config, message):
    shutil.copy(cohort, tmp_path / "a.vcf.gz")
    (tmp_path / "b.vcf").write_bytes(b"".join(lines[0]).replace(b"S01", b"other"))
    (tmp_path / "samples.tsv").write_text("sample\tsex\nS01\tmael\n")
    (tmp_path / "my.yaml").write_text(config)
    before = contents(tmp_path)
    options = ["--cores=1", f"--snakefile={test_data.parent}/workflow/Snakefile", "--configfile=my.yaml"]
    done = subprocess.run([sys.executable, "-m", "snakemake", *options], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode
    assert re.match(f"hbdseg: error: {message}", done.stderr.splitlines()[-1])
    shutil.rmtree(tmp_path / ".snakemake")
    assert contents(tmp_path) == before
