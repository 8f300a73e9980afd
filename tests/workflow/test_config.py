"""The schema, its manual, the split into jobs and the command, without running Snakemake."""

import fcntl
import gzip
import re
import subprocess
import sys
from dataclasses import fields

import pytest
import yaml

from hbdseg import DataError, __version__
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


def test_the_conda_environment_has_this_version(root):
    assert f"hbdseg=={__version__}\n" in (root / "workflow/envs/hbdseg.yaml").read_text()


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
