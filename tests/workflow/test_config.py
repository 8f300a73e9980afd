"""The schema, its manual, the split into jobs and the command, without running Snakemake."""

import fcntl
import gzip
import os
import re
import shutil
import subprocess
import sys
from dataclasses import fields

import pytest
import yaml

from hbdseg import DataError
from hbdseg.analysis.mapping.options import METHODS, MapOptions
from hbdseg.cli import main
from hbdseg.jobs.splitting import split
from hbdseg.jobs.work_folder import claim
from hbdseg.settings import CHOICES, Settings


@pytest.fixture(scope="module")
def root(test_data):
    return test_data.parent


@pytest.fixture(scope="module")
def schema(root):
    return yaml.safe_load((root / "workflow/schemas/config.schema.yaml").read_text())["properties"]


@pytest.fixture(scope="module")
def cohort(test_data):
    return str(test_data / "cohort/calls.vcf.gz")


@pytest.mark.parametrize(
    ("section", "options", "choices"), [("fit", Settings, CHOICES), ("map", MapOptions, {"method": METHODS})]
)
def test_the_schema_has_every_option(schema, section, options, choices):
    keys = schema[section]["properties"]
    assert keys.keys() == {field.name for field in fields(options)} - schema.keys()
    assert {name: tuple(key["enum"]) for name, key in keys.items() if "enum" in key} == choices


def test_the_manual_has_every_key(root, schema):
    named = set(re.findall(r"`(\w+)`", (root / "config/README.md").read_text()))
    assert {*schema, *schema["fit"]["properties"], *schema["map"]["properties"]} <= named


def test_the_conda_environment_fetches_no_hbdseg(root):
    packages = yaml.safe_load((root / "workflow/envs/hbdseg.yaml").read_text())["dependencies"]
    assert not re.search("hbdseg|pip", str(packages))


@pytest.fixture
def open_umask():
    earlier = os.umask(0o002)
    yield
    os.umask(earlier)


def is_private(path):
    return not path.stat().st_mode & 0o077


def test_the_work_folder_is_private_even_if_it_was_not(tmp_path, open_umask):
    work = tmp_path / "work"
    claim(work, tmp_path / "out")
    assert is_private(work)
    work.chmod(0o775)
    claim(work, tmp_path / "out")
    assert is_private(work)


def test_a_stages_folder_is_private(tmp_path, cohort, open_umask):
    new, empty, shared = (tmp_path / name for name in ("new", "empty", "shared"))
    empty.mkdir()
    shared.mkdir()
    (shared / "notes.txt").write_text("for everybody")
    for folder in (new, empty, shared):
        assert main(["stage", "scan", cohort, "-o", str(folder)]) == 0
        assert all(is_private(path) for path in folder.rglob("*") if path.name != "notes.txt")
        assert is_private(folder / "0" / "calls")
    assert is_private(new) and is_private(empty)
    assert not is_private(shared) and not is_private(shared / "notes.txt")


def test_a_stage_never_replaces_a_result(tmp_path, root, cohort, capsys):
    out = shutil.copytree(root / "tests/results/format_1", tmp_path / "out")
    assert main(["stage", "scan", cohort, "-o", str(out)]) == 1
    assert "holds the output of another hbdseg command" in capsys.readouterr().err
    assert (out / "samples.tsv").exists()


def test_a_missing_tmpdir_is_refused(tmp_path, cohort):
    command = [sys.executable, "-m", "hbdseg", "workflow", cohort, "-o", "out"]
    environment = os.environ | {"TMPDIR": str(tmp_path / "absent")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 1 and "absent: cannot be used as TMPDIR" in done.stderr
    assert not list(tmp_path.iterdir())


def test_only_files_that_can_be_entered_midway_are_cut(tmp_path, cohort):
    with gzip.open(cohort) as file:
        (tmp_path / "plain.vcf.gz").write_bytes(gzip.compress(file.read(), 1))
    parts = [job.part for job in split([cohort], Settings(), scan_mb=0.4)[0].scans.values()]
    assert parts == ["1/3", "2/3", "3/3"]
    assert len(split([str(tmp_path / "plain.vcf.gz")], Settings(), scan_mb=0.4)[0].scans) == 1


def test_no_fitting_job_is_left_without_samples(cohort):
    assert split([cohort], Settings(), batch_size=1)[0].fits == 3
    assert split([cohort], Settings(samples="S01,S02,S40"), batch_size=1)[0].fits == 2


def test_a_file_given_twice_is_refused(cohort):
    with pytest.raises(DataError, match="given 2 times"):
        split([cohort, cohort], Settings())


def test_somebody_elses_folder_is_never_the_work_folder(tmp_path):
    (tmp_path / "mine/plan").mkdir(parents=True)
    with pytest.raises(DataError, match="did not write"):
        claim(tmp_path / "mine", tmp_path / "out")


def test_two_runs_cannot_share_a_folder(tmp_path, cohort):
    claim(tmp_path / "out.work", tmp_path / "out")
    with (tmp_path / "out.work/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = [sys.executable, "-m", "hbdseg", "workflow", cohort, "-o", "out"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert "another run is using this folder" in done.stderr


def test_without_snakemake_the_message_says_what_to_install(monkeypatch, capsys, cohort):
    monkeypatch.setitem(sys.modules, "snakemake", None)
    assert main(["workflow", cohort]) == 2
    assert "pip install 'hbdseg[workflow]'" in capsys.readouterr().err
