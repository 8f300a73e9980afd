"""`hbdseg compile` compiles what kernels.json lists, so that must be all that any use needs."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from hbdseg.compiled.cache import PACKAGE
from hbdseg.compiled.listing import from_entry, listed, to_entry

REMEDY = "run `python tests/list_kernels.py`"


def names(by_use):
    return {entry[0] for entries in by_use.values() for entry in entries}


@pytest.mark.long
def test_after_the_command_no_use_compiles(tmp_path):
    """The cache is the other tests' too, so this compiles little that they would not."""
    subprocess.run([sys.executable, "-m", "hbdseg", "compile", "--skip-rates", "--threads", "1"], check=True)
    script = Path(__file__).with_name("list_kernels.py")
    uses = subprocess.run([sys.executable, script, tmp_path / "called.json"], capture_output=True, text=True)
    assert uses.returncode == 0, uses.stderr
    assert json.loads((tmp_path / "called.json").read_text()) == listed(), REMEDY
    assert "Compiling" not in uses.stderr


def test_every_kernel_is_listed_or_is_part_of_another():
    """A kernel that is neither needs a command line in tests/list_kernels.py that reaches it."""
    sources = {path: path.read_text() for path in PACKAGE.rglob("*.py")}
    bodies = re.findall(r"^@(?:kernel|helper)\ndef \w+\((.*?)(?=\n\n\n|\Z)", "\n\n".join(sources.values()), re.M | re.S)
    inner = set(re.findall(r"(\w+)\(", "".join(bodies)))
    kernels = {
        f"{'.'.join(path.relative_to(PACKAGE.parent).with_suffix('').parts)}:{name}"
        for path, source in sources.items()
        for name in re.findall(r"^@kernel\ndef (\w+)", source, re.M)
        if name not in inner
    }
    assert kernels and kernels - names(listed()) == set(), REMEDY


def test_entries_are_read_as_they_were_written():
    entries = [entry for entries in listed().values() for entry in entries]
    assert [to_entry(*from_entry(entry)) for entry in entries] == entries
