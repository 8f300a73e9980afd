"""hbdseg never replaces or deletes a file that was edited, that is an input, or that lies behind a link."""

import multiprocessing
import os
import shutil
import sys

import pytest

import hbdseg
from hbdseg.cli import main
from hbdseg.results.folder import publishing


def run(*words):
    return main(list(map(str, words)))


@pytest.fixture
def vcf(two_inputs):
    return two_inputs[0]


@pytest.fixture
def out(vcf, tmp_path):
    assert run("fit", vcf, "-o", tmp_path / "out", "--per-sample") == 0
    return tmp_path / "out"


@pytest.fixture
def refusal(capsys, contents, tmp_path):
    """Runs a command that must be refused before any work, and gives its one line."""

    def refuse(*words):
        before = contents(tmp_path)
        capsys.readouterr()
        assert run(*words) == 1
        assert contents(tmp_path) == before
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return refuse


def add_column(path, heading="clinic", **saving):
    header, *rows = path.read_text().splitlines()
    path.write_text("\n".join([f"{header}\t{heading}", *(f"{row}\tZoë" for row in rows), ""]), **saving)


@pytest.mark.parametrize("saving", [{"encoding": "utf-8"}, {"encoding": "utf-8-sig", "newline": "\r\n"}])
@pytest.mark.parametrize("folder", ["out", "format_1"])
def test_an_added_column_is_read_and_never_lost(request, vcf, refusal, folder, saving):
    folder = request.getfixturevalue(folder)
    add_column(folder / "samples.tsv", **saving)
    assert set(hbdseg.load(folder).samples["clinic"]) == {"Zoë"}
    assert run("map", folder, "--sample-sheet", folder / "samples.tsv", "--permutations=100") == 0
    assert run("report", folder) == 0
    assert "samples.tsv: has changed since hbdseg wrote it; move it" in refusal("fit", vcf, "-o", folder)
    (folder / "samples.tsv").rename(folder / "mine.tsv")
    assert run("fit", vcf, "-o", folder) == 0
    assert (folder / "mine.tsv").exists() and not (folder / "report.html").exists()


@pytest.mark.parametrize("name", ["segments.bed", "by_sample/s0.bed", "run.json", "posteriors.npz"])
def test_an_edit_that_keeps_the_size_and_time_is_noticed(out, vcf, refusal, name):
    status = (out / name).stat()
    (out / name).write_bytes((out / name).read_bytes().replace(b"s", b"S"))
    os.utime(out / name, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert f"{name}: has changed" in refusal("fit", vcf, "-o", out)


def test_an_edit_during_the_run_is_noticed(out):
    with pytest.raises(hbdseg.DataError, match="has changed"), publishing(out, supersede=True) as staging:
        (staging / "samples.tsv").write_text("new")
        (out / "samples.tsv").write_text("mine")
    assert (out / "samples.tsv").read_text() == "mine"


def test_a_copied_folder_is_fitted_into(out, vcf, tmp_path):
    copy = shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copyfile)
    assert run("fit", vcf, "-o", copy) == 0
    assert not (copy / "by_sample").exists()


def test_format_1_is_fitted_into_and_what_may_have_been_edited_is_kept(format_1, vcf):
    edited = (format_1 / "samples.tsv").read_text().replace("\tNA\t.", "\tmale\t.")
    (format_1 / "samples.tsv").write_text(edited)
    assert run("fit", vcf, "-o", format_1) == 0
    assert hbdseg.load(format_1).mating_types is None
    assert (format_1 / ".hbdseg-replaced/samples.tsv~").read_text() == edited


def test_inputs_are_never_replaced(out, vcf, tmp_path, refusal):
    (tmp_path / "sheet.tsv").symlink_to(out / "samples.tsv")
    for option, path in (("--sample-sheet", tmp_path / "sheet.tsv"), ("--exclude", out / "by_sample/s0.bed")):
        assert "is an input of this run" in refusal("fit", vcf, "-o", out, option, path)
    assert run("map", out, "--permutations=100") == 0
    assert "regions.bed: is an input of this run" in refusal("map", out, "--genes", out / "regions.bed")


@pytest.mark.parametrize(("name", "cause"), [("by_sample", "is a link"), ("segments.bed", "hbdseg did not write")])
def test_nothing_is_changed_through_a_link(out, vcf, tmp_path, refusal, name, cause):
    (out / name).symlink_to((out / name).rename(tmp_path / name))
    assert f"{name}: {cause}" in refusal("fit", vcf, "-o", out)


def test_a_link_is_refused_before_the_first_tracks_are_written(vcf, tmp_path, refusal):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/by_sample").symlink_to(tmp_path)
    assert "by_sample: is a link" in refusal("fit", vcf, "-o", tmp_path / "out", "--per-sample")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_read_only_subfolder_is_refused(out, vcf, contents, capfd):
    def fit_as_a_user():
        os.chdir(out)
        if os.getuid() == 0:  # who may write anywhere
            os.chown(out, 65534, -1)
            os.setuid(65534)
        sys.exit(run("fit", vcf, "-o", "."))

    (out / "by_sample").chmod(0o555)
    before, process = contents(out), multiprocessing.get_context("fork").Process(target=fit_as_a_user)
    process.start()
    process.join()
    (out / "by_sample").chmod(0o755)
    assert process.exitcode == 1 and contents(out) == before
    assert "by_sample: cannot be written to; make it writable" in capfd.readouterr().err


@pytest.mark.parametrize(
    "ledger", [b"", b'{"run.json": "1', b"5", b"null", b"[1]", b"[[]]", b'{"a": 1}', b'["../x"]', b'["/x"]', b"\xff"]
)
def test_a_damaged_ledger_is_one_line(format_1, vcf, refusal, ledger):
    (format_1 / ".hbdseg-files.json").write_bytes(ledger)
    for words in (["fit", vcf, "-o", format_1], ["report", format_1]):
        assert ".hbdseg-files.json: is damaged" in refusal(*words)
    assert len(hbdseg.load(format_1).samples) == 3
