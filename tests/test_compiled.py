"""The cache of compiled code speeds a run up. It never stops one, and never changes a result."""

import os
import shutil
import subprocess
import sys

import pytest

from hbdseg.compiled import FOLDERS_KEPT, PACKAGE

# A kernel inside the package that reads a constant from another folder, and a kernel outside it.
CONSTANT = "hbdseg/genome/factor.py"
INSIDE = """
from hbdseg.compiled import kernel
from hbdseg.genome.factor import FACTOR

@kernel
def scale(x):
    return FACTOR * x
"""
OUTSIDE = """
from hbdseg.compiled import kernel

OFFSET = 1

@kernel
def shift(x):
    return x + OFFSET

def make_power(exponent):
    return kernel(lambda x: x**exponent)
"""
PRELUDE = """
import logging, pathlib
logging.basicConfig(level=logging.INFO)
from hbdseg.scaling import scale
from outside import make_power, shift
"""
COMPILED, LOADED = True, False


@pytest.fixture
def run(tmp_path):
    """Runs code with a copy of the package and a cache of its own. Returns what it printed and whether it compiled."""
    shutil.copytree(PACKAGE, tmp_path / "hbdseg", ignore=shutil.ignore_patterns("__pycache__", "*.npz"))
    (tmp_path / CONSTANT).write_text("FACTOR = 2")
    (tmp_path / "hbdseg/scaling.py").write_text(INSIDE)
    (tmp_path / "outside.py").write_text(OUTSIDE)

    def run(code="print(scale(10))", **variables):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)} | variables
        command = [sys.executable, "-B", "-c", PRELUDE + code]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip(), "Compiling" in done.stderr

    return run


def test_an_edited_constant_in_another_folder_takes_effect(run, tmp_path):
    assert [run(), run()] == [("20", COMPILED), ("20", LOADED)]
    (tmp_path / CONSTANT).write_text("FACTOR = 3")
    assert run() == ("30", COMPILED)


def test_an_edit_to_a_kernel_outside_the_package_takes_effect_and_replaces_its_file(run, tmp_path):
    code = "print(shift(10))"
    assert [run(code), run(code)] == [("11", COMPILED), ("11", LOADED)]
    (tmp_path / "outside.py").write_text(OUTSIDE.replace("OFFSET = 1", "OFFSET = 5"))
    assert run(code) == ("15", COMPILED)
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_code_from_a_run_during_which_the_package_changed_is_not_kept(run, tmp_path):
    edit_and_import = f"""
import importlib, hbdseg.genome.factor, hbdseg.scaling
pathlib.Path({CONSTANT!r}).write_text("FACTOR = 3")
importlib.reload(hbdseg.genome.factor)
print(importlib.reload(hbdseg.scaling).scale(10))
"""
    assert run(edit_and_import) == ("30", COMPILED)
    (tmp_path / CONSTANT).write_text("FACTOR = 2")
    assert run() == ("20", COMPILED)


def test_closures_keep_their_own_values(run):
    code = "print(make_power(2)(10), make_power(3)(10))"
    assert [run(code), run(code)] == [("100 1000", COMPILED), ("100 1000", LOADED)]


def zero_4_kb_of_machine_code(content):
    start = content.index(b"\x7fELF") + 64  # past the object file's header
    assert start + 4096 < len(content)
    return content[:start] + bytes(4096) + content[start + 4096 :]


@pytest.mark.parametrize("damage", [zero_4_kb_of_machine_code, lambda content: b""], ids=["zeroed", "emptied"])
def test_a_damaged_file_is_written_again(run, tmp_path, damage):
    run()
    (path,) = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [("20", COMPILED), ("20", LOADED)]


def test_a_sound_file_under_another_name_is_not_run(run, tmp_path):
    code = "print(scale(10), shift(10))"
    run(code)
    first, second = tmp_path.rglob("*.nbc")
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    assert run(code) == ("20 11", COMPILED)


def test_only_the_folders_used_last_are_kept(run, tmp_path):
    run()
    root = tmp_path / "cache/hbdseg"
    (in_use,) = root.iterdir()
    stale = [root / f"{age:016x}" for age in range(FOLDERS_KEPT + 3)]
    for age, folder in enumerate([*stale, root / "not-ours", in_use]):
        folder.mkdir(exist_ok=True)
        os.utime(folder, (0, 1000 - age))
    assert run() == ("20", LOADED)  # which makes the oldest folder the newest
    (tmp_path / CONSTANT).write_text("FACTOR = 3")
    run()
    assert [folder.exists() for folder in stale] == [True] * (FOLDERS_KEPT - 2) + [False] * 5
    assert in_use.exists() and (root / "not-ours").exists()


def test_an_unusable_folder_falls_back_on_tmpdir(run, tmp_path):
    unusable = str(tmp_path / "outside.py")
    assert [run(NUMBA_CACHE_DIR=unusable) for _ in range(2)] == [("20", COMPILED), ("20", LOADED)]


def test_a_change_inside_numba_costs_only_time(run):
    run()
    rename = "from numba.core.compiler import CompileResult; del CompileResult._rebuild, CompileResult._reduce\n"
    assert run(rename + "print(scale(10))") == ("20", COMPILED)


def test_code_without_bounds_checks_is_not_loaded_when_they_are_asked_for(run):
    assert [run(NUMBA_BOUNDSCHECK=value)[1] for value in "011"] == [COMPILED, COMPILED, LOADED]
