import shutil
from pathlib import Path

import pytest
from planted import Genome


@pytest.fixture
def format_1(tmp_path):
    """Written by hbdseg 0.1.0. Never write it again: it stands for the folders that users have."""
    return shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "format_1")


@pytest.fixture(scope="session")
def two_inputs(tmp_path_factory):
    """Two tiny cohorts with the same names, so that a mixture of their results would look sound."""
    folder = tmp_path_factory.mktemp("inputs")
    genomes = [Genome.draw(2, ("a",), mb=30, seed=seed).plant(seed, "a", 5, 17 + seed) for seed in (0, 1)]
    return [genome.write(folder / f"{seed}.vcf") for seed, genome in enumerate(genomes)]


@pytest.fixture(scope="session")
def contents():
    """Gives the bytes of every file in a folder, by its path there."""
    return lambda folder: {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }
