#!/usr/bin/env bash
# Runs the tests with each dependency at the lowest version that pyproject.toml allows. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# With --no-deps these are the bounds as written, so one that cannot be installed beside the others is an error.
uv pip compile --quiet pyproject.toml --extra workflow --resolution lowest-direct --no-deps --no-annotate --no-header |
    tee "$work/lowest.txt"
# No test uses the Slurm plugin, which would demand a much later numpy and pandas.
echo snakemake-executor-plugin-slurm >"$work/excluded.txt"

uv venv --quiet --python python3 "$work/venv"
uv pip install --quiet --compile-bytecode --python "$work/venv" \
    --constraints "$work/lowest.txt" --excludes "$work/excluded.txt" --editable ".[test]"
PATH="$work/venv/bin:$PATH" pytest -n 2 "$@"
