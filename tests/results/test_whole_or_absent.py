"""Whatever runs at once, and wherever a run is killed, the folder holds one whole result."""

import itertools
import json
import multiprocessing
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest

import hbdseg
from hbdseg import report
from hbdseg.cli import main
from hbdseg.results import result as result_module
from hbdseg.results.folder import publishing
from hbdseg.results.scratch import owned_folder, turn

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")

PAIRS = int(os.environ.get("HBDSEG_TEST_PAIRS", 6))  # set it to 200 for a thorough check
FORK = multiprocessing.get_context("fork")  # spares each run the import of numba
OPTIONS = (["--per-sample", "--posteriors"], ["--per-sample", "--mating-types"])


def start(function, *arguments):
    process = FORK.Process(target=lambda: sys.exit(function(*arguments)))
    process.start()
    return process


def status(process):
    process.join()
    return process.exitcode


def at_event(events, count, action):
    """Have this process do `action` just before the `count`-th of its audit events of these kinds."""
    seen = itertools.count(1)
    sys.addaudithook(lambda event, _: event in events and next(seen) == count and action())


def die():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="module")
def fit(two_inputs):
    return lambda which, out: main(["fit", str(two_inputs[which]), "-o", str(out), "--threads=1", *OPTIONS[which]])


@pytest.fixture(scope="module")
def results(fit, tmp_path_factory):
    folders = [tmp_path_factory.mktemp("result") / "out" for _ in OPTIONS]
    assert [fit(which, folder) for which, folder in enumerate(folders)] == [0, 0]
    return folders


@pytest.fixture(scope="module")
def shown(contents, two_inputs):
    """Gives what a program sees in a folder. run.json has timings, so its input stands for it."""

    def visible(folder):
        files = {name: data for name, data in contents(folder).items() if not name.startswith(".")}
        if "run.json" in files:
            files["run.json"] = json.loads(files["run.json"])["inputs"]
        return files

    return visible


def hidden(folder):
    return [path.name for path in folder.glob(".*")]


@pytest.mark.parametrize("folder_exists", [False, True])
def test_simultaneous_fits_leave_one_of_their_results(fit, results, shown, tmp_path, folder_exists):
    wholes = list(map(shown, results))

    def fit_in_step(which, out, barrier):
        """Each waits for the other once its files are written, or they would seldom meet."""
        last = f"{os.sep}run.json"
        waited = []

        def hook(event, arguments):
            if event == "open" and str(arguments[0]).endswith(last) and arguments[1] == "w" and not waited:
                waited.append(barrier.wait(60))

        sys.addaudithook(hook)
        return fit(which, out) or not waited

    for pair in range(PAIRS):
        out, barrier = tmp_path / str(pair), FORK.Barrier(2)
        if folder_exists:
            shutil.copytree(results[pair % 2], out)
        runs = [start(fit_in_step, which, out, barrier) for which in (0, 1)]
        assert list(map(status, runs)) == [0, 0]
        assert shown(out) in wholes
        assert hidden(out) == [".hbdseg-files.json"] and not hidden(tmp_path)


def copy_result(source, out):
    """Publishes as a fit does, without the fitting."""
    with publishing(out, supersede=True, mark="run.json") as staging:
        shutil.copytree(source, staging, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))


@pytest.mark.long
@pytest.mark.parametrize("earlier", ["nothing", "a result", "format 1"])
def test_a_kill_at_any_step_leaves_one_result(results, format_1, shown, tmp_path, earlier):
    source = {"nothing": None, "a result": results[0], "format 1": format_1}[earlier]
    old, new = shown(source) if source else {}, shown(results[1])

    def killed_run(count, out):
        at_event({"os.rename", "os.mkdir", "os.rmdir"}, count, die)
        copy_result(results[1], out)

    def killed_load(out):
        at_event({"os.rename"}, 2, die)
        hbdseg.load(out)

    outcomes = []
    for count in itertools.count(1):
        out = tmp_path / str(count) / "out"
        if source:
            shutil.copytree(source, out)
            (out / "notes.txt").write_text("mine")
        if status(start(killed_run, count, out)) == 0:
            break
        mine = {"notes.txt": b"mine"} if source else {}
        wholes, seen = [old | mine, new | mine], shown(out)
        assert any(seen.items() <= whole.items() for whole in wholes)  # never files of both
        assert seen in wholes or "run.json" not in seen
        if out.exists():
            status(start(killed_load, out))  # the run that finishes the move may be killed too
            assert hbdseg.load(out).run["inputs"] == shown(out)["run.json"]
        outcomes.append(wholes.index(shown(out)))

        copy_result(results[0], out)
        assert shown(out) == shown(results[0]) | mine
        assert set(hidden(out)) <= {".hbdseg-files.json", ".hbdseg-replaced"} and not hidden(out.parent)
    assert outcomes == sorted(outcomes) and set(outcomes) == {0, 1}


def test_a_rename_that_fails_undoes_the_others(results, contents, tmp_path):
    def fail():
        raise PermissionError("as in a sticky folder")

    def failing_run(count, out):
        at_event({"os.rename"}, count, fail)
        try:
            copy_result(results[1], out)
        except PermissionError:
            return 3

    out = shutil.copytree(results[0], tmp_path / "out")
    for count in itertools.count(1):
        if (code := status(start(failing_run, count, out))) == 0:
            break
        assert code == 3 and contents(out) == contents(results[0])
    assert count > 2 * len(list(out.glob("*.*")))


def test_a_file_edited_after_a_kill_is_not_lost(results, tmp_path):
    def killed_run(out):
        at_event({"os.rename"}, 2, die)
        copy_result(results[1], out)

    out = shutil.copytree(results[0], tmp_path / "out")
    status(start(killed_run, out))
    (out / "samples.tsv").write_text("mine")
    with pytest.raises(hbdseg.DataError, match=r"samples\.tsv: has changed"):
        hbdseg.load(out)
    (out / "samples.tsv").rename(tmp_path / "mine.tsv")
    assert hbdseg.load(out).mating_types is not None


def test_only_the_folders_of_dead_runs_are_cleared(results, tmp_path):
    out = shutil.copytree(results[0], tmp_path / "out")
    elsewhere = {name: out / f".hbdseg-{name}-othernode-1-1-x" for name in ("partial", "turn")}
    elsewhere["recent"] = out / ".hbdseg-partial-othernode-2-2-x"
    for name, folder in elsewhere.items():
        folder.mkdir()
        os.utime(folder, (time.time() - (3600 if name == "recent" else 3 * 24 * 3600),) * 2)
    with owned_folder(out) as live:
        os.utime(live, (0, 0))  # as if it had been suspended
        assert status(start(copy_result, results[1], out)) == 0
        assert set(hidden(out)) == {".hbdseg-files.json", live.name, elsewhere["recent"].name}


def test_a_run_waits_for_its_turn(results, shown, tmp_path):
    out = shutil.copytree(results[0], tmp_path / "out")
    with turn(out):
        run = start(copy_result, results[1], out)
        run.join(0.3)
        assert run.is_alive() and shown(out) == shown(results[0])
    assert status(run) == 0 and shown(out) == shown(results[1])


def test_a_result_replaced_while_it_is_loaded_is_read_again(results, tmp_path, monkeypatch):
    out, read_table = shutil.copytree(results[0], tmp_path / "out"), result_module.read_table

    def read_then_replace(path):
        monkeypatch.undo()
        table = read_table(path)
        copy_result(results[1], out)
        return table

    monkeypatch.setattr(result_module, "read_table", read_then_replace)
    loaded, expected = hbdseg.load(out), hbdseg.load(results[1])
    assert loaded.run == expected.run
    assert loaded.samples.equals(expected.samples) and loaded.segments.equals(expected.segments)


def test_what_describes_a_replaced_result_never_joins_the_new_one(results, contents, tmp_path):
    out = shutil.copytree(results[0], tmp_path / "out")
    earlier = hbdseg.load(out)
    mapping = hbdseg.map_regions(earlier, permutations=100)
    copy_result(results[1], out)
    hbdseg.map_regions(out, permutations=100).write(out)
    before = contents(out)
    for write in (
        lambda: mapping.write(out),
        lambda: report.write_report(earlier),
        lambda: report.write_plots(earlier),
        lambda: report.write_report(earlier, tmp_path / "page.html"),  # it would show the new result's mapping
    ):
        with pytest.raises(hbdseg.DataError, match="was replaced or removed while this ran"):
            write()
    assert contents(out) == before
    mapping.write(tmp_path / "elsewhere")


def test_the_current_folder_stays_the_same_folder(fit, results, shown, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for which in (0, 1):
        assert fit(which, ".") == 0
        assert shown(Path()) == shown(tmp_path) == shown(results[which])
