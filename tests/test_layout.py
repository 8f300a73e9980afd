"""Rules that keep the package easy to find one's way in. pyproject.toml has the direction of imports."""

import ast
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "hbdseg"
MODULES = sorted(PACKAGE.rglob("*.py"))
MOST_MODULES = 15


def nodes(kind):
    """Every syntax node of this kind in the package, with the path of its module."""
    for path in MODULES:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, kind):
                yield str(path.relative_to(PACKAGE)), node


def test_no_folder_has_too_many_modules():
    counts = Counter(path.parent for path in MODULES if path.name != "__init__.py")
    assert {folder: count for folder, count in counts.items() if count > MOST_MODULES} == {}


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for path, node in nodes(ast.ClassDef):
        homes[node.name].append(path)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_modules_do_not_use_the_shortcuts_that_are_meant_for_users():
    """`from hbdseg import fit` would reach any layer from any other, unseen by the check of the imports' direction."""
    allowed = {"__version__", *(path.stem for path in PACKAGE.iterdir())}
    imports = [(path, node) for path, node in nodes(ast.ImportFrom) if node.module == "hbdseg"]
    assert [(path, alias.name) for path, node in imports for alias in node.names if alias.name not in allowed] == []
    assert [path for path, node in nodes(ast.Import) for alias in node.names if alias.name == "hbdseg"] == []


def test_a_plain_fit_imports_nothing_that_only_other_uses_need(test_data, tmp_path):
    words = ["fit", str(test_data / "exome/calls.vcf.gz"), "-o", str(tmp_path / "out")]
    code = f"import sys; from hbdseg.cli import main; assert main({words}) == 0; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    libraries = {"pandas", "matplotlib", "scipy.special", "scipy.optimize", "cyvcf2", "pgenlib", "jinja2"}
    ours = {"analysis", "report", "simulate", "jobs", "genome.annotation", "cohort.panel.reading"}
    assert (libraries | {f"hbdseg.{name}" for name in ours}) & set(imported) == set()
