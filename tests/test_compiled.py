"""The cache of compiled code speeds a run up. It never stops one, and never changes a result."""

import json
import os
import platform
import shutil
import subprocess
import sys

import pytest

from hbdseg.compiled.cache import FOLDERS_KEPT, PACKAGE
from hbdseg.threads import available_cpus

# A kernel inside the package that reads a constant from another folder, and a kernel outside it.
CONSTANT = "hbdseg/genome/factor.py"
INSIDE = """
from hbdseg.compiled import kernel
from hbdseg.genome.factor import FACTOR

@kernel
def scale(x):
    return FACTOR * x

@kernel
def scale_twice(x):
    return scale(scale(x))
"""
LISTED = {"first": [["hbdseg.scaling:scale", "int64"]]}
OUTSIDE = """
from hbdseg.compiled import helper, kernel

OFFSET = 1

@kernel
def shift(x):
    return x + OFFSET

@helper
def say(x):
    print(x)

@kernel
def talk(x):
    say(x)

def make_power(exponent):
    return kernel(lambda x: x**exponent)
"""
PRELUDE = """
import logging, pathlib
logging.basicConfig(level=logging.INFO)
from hbdseg.scaling import scale, scale_twice
from outside import make_power, say, shift, talk
"""
COMPILED, LOADED = True, False


@pytest.fixture
def run(tmp_path):
    """Runs code with a copy of the package and a cache of its own. Returns what it printed and whether it compiled."""
    shutil.copytree(PACKAGE, tmp_path / "hbdseg", ignore=shutil.ignore_patterns("__pycache__", "*.npz", "portable"))
    (tmp_path / CONSTANT).write_text("FACTOR = 2")
    (tmp_path / "hbdseg/scaling.py").write_text(INSIDE)
    (tmp_path / "hbdseg/compiled/kernels.json").write_text(json.dumps(LISTED))
    (tmp_path / "outside.py").write_text(OUTSIDE)

    def run(code="print(scale(10))", **variables):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "TMPDIR": str(tmp_path)} | variables
        command = [sys.executable, "-B", "-c", PRELUDE + code]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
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


@pytest.mark.long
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


def test_a_helper_can_print_and_python_cannot_call_it(run):
    code = "talk(7)\ntry: say(7)\nexcept TypeError as error: print(error)"
    said = "7\nsay is a helper, which only kernels can call"
    assert [run(code), run(code)] == [(said, COMPILED), (said, LOADED)]


def zero_4_kb_of_machine_code(content):
    start = content.index(b"\x7fELF") + 64  # past the object file's header
    assert start + 4096 < len(content)
    return content[:start] + bytes(4096) + content[start + 4096 :]


@pytest.mark.long
@pytest.mark.parametrize("damage", [zero_4_kb_of_machine_code, lambda content: b""], ids=["zeroed", "emptied"])
def test_a_damaged_file_is_written_again(run, tmp_path, damage):
    run()
    (path,) = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    assert [run(), run()] == [("20", COMPILED), ("20", LOADED)]


@pytest.mark.long
def test_a_sound_file_under_another_name_is_not_run(run, tmp_path):
    code = "print(scale(10), shift(10))"
    run(code)
    first, second = tmp_path.rglob("*.nbc")
    contents = first.read_bytes(), second.read_bytes()
    first.write_bytes(contents[1])
    second.write_bytes(contents[0])
    assert run(code) == ("20 11", COMPILED)


@pytest.mark.long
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


@pytest.mark.long
def test_an_unusable_folder_falls_back_on_tmpdir(run, tmp_path):
    unusable = str(tmp_path / "outside.py")
    assert [run(NUMBA_CACHE_DIR=unusable) for _ in range(2)] == [("20", COMPILED), ("20", LOADED)]


def test_a_change_inside_numba_costs_only_time(run):
    run()
    rename = """
from numba.core import codegen, compiler
del codegen.CodeLibrary._set_compiled_object, compiler.CompileResult._reduce
"""
    assert run(rename + "print(scale(10))") == ("20", COMPILED)


def test_code_without_bounds_checks_is_not_loaded_when_they_are_asked_for(run):
    assert [run(NUMBA_BOUNDSCHECK=value)[1] for value in "011"] == [COMPILED, COMPILED, LOADED]


@pytest.mark.long
def test_a_cache_that_others_can_write_to_is_not_used(run, tmp_path):
    run()
    (tmp_path / "cache/hbdseg").chmod(0o777)
    assert run() == ("20", COMPILED)


def compiling(*options):
    return f"from hbdseg.cli import main; print(main({['compile', *options]}))"


def test_portable_code_is_run_where_it_is_safe_and_nowhere_else(run, tmp_path):
    assert run("import os; os.umask(0)\n" + compiling("--portable"))[0] == "0"
    (path,) = tmp_path.rglob("*.nbc")
    assert path.is_relative_to(tmp_path / "hbdseg") and path.stat().st_mode & 0o777 == 0o644
    nowhere = str(tmp_path / "outside.py")
    assert run(NUMBA_CACHE_DIR=nowhere, NUMBA_CPU_NAME="haswell") == ("20", LOADED)
    # A kernel that is not listed is compiled, around the portable one.
    assert run("print(scale_twice(10))") == ("40", COMPILED)
    assert len(list(tmp_path.rglob("*.nbc"))) == 2

    # Each check is in a new process. Those that it refuses need not go on to compile.
    can_load = """
from hbdseg.compiled.ahead import _can_be_loaded
print(_can_be_loaded(["hbdseg.scaling:scale", "int64"]))
"""
    if platform.machine() == "x86_64":
        assert run(can_load, NUMBA_CPU_NAME="nehalem", NUMBA_CPU_FEATURES="+sse4.2")[0] == "False"
    for shared in (path, path.parent):
        shared.chmod(0o775)
        assert run(can_load)[0] == "False"
        shared.chmod(0o755)
    assert run(can_load)[0] == "True"
    # Portable code does not keep the command from making native code.
    assert run(compiling())[0] == "0"
    assert len(list((tmp_path / "cache").rglob("*.scale-*.nbc"))) == 1
    (tmp_path / CONSTANT).write_text("FACTOR = 3")
    assert run(can_load)[0] == "False"


def test_the_command_fails_if_a_kernel_cannot_be_compiled(run, tmp_path):
    (tmp_path / CONSTANT).write_text("FACTOR = {}")
    assert run(compiling())[0] == "1"


@pytest.mark.skipif(available_cpus() < 2, reason="needs a second CPU")
def test_a_second_process_compiles_ahead_and_ends_with_the_run(run):
    code = """
import os, time
from hbdseg.compiled.ahead import _can_be_loaded, second_compiler
with second_compiler(threads=2):
    shift(1)
    deadline = time.monotonic() + 120
    while not _can_be_loaded(["hbdseg.scaling:scale", "int64"]) and time.monotonic() < deadline:
        time.sleep(0.05)
print(scale(10), len(scale.stats.cache_hits))
try:
    os.wait()
except ChildProcessError:
    print("alone")
"""
    assert run(code)[0] == "20 1\nalone"
