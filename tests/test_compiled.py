"""The cache of compiled code speeds a run up, and never stops one."""

import os
import subprocess
import sys

SCRIPT = """
import logging, numpy as np
from hbdseg.genotypes.alleles import describe_alleles
logging.basicConfig(level=logging.INFO)
print(describe_alleles(np.frombuffer(b"A,GT", np.uint8), np.array([4])).real_alts[0])
"""


def compiles(cache, scratch):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "TMPDIR": str(scratch)}
    run = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=True)
    assert run.stdout == "1\n"
    return "Compiling" in run.stderr


def test_a_damaged_cache_is_filled_again(tmp_path):
    assert [compiles(tmp_path, tmp_path) for _ in range(2)] == [True, False]
    for path in tmp_path.rglob("*.nb?"):
        path.write_bytes(b"")
    assert [compiles(tmp_path, tmp_path) for _ in range(2)] == [True, False]


def test_an_unusable_folder_falls_back_on_tmpdir(tmp_path):
    (tmp_path / "file").touch()
    assert [compiles(tmp_path / "file", tmp_path) for _ in range(2)] == [True, False]
