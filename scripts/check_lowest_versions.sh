#!/usr/bin/env bash
# Runs the tests with each dependency at the lowest version that pyproject.toml allows. Arguments go to pytest.
# With --quick first, it leaves out the longest tests, whose libraries shorter ones use too.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

if [ "${1:-}" = --quick ]; then
    shift
    set -- "$@" \
        --ignore tests/test_docs.py --ignore tests/examples/test_paper.py --ignore tests/report/test_page.py \
        --ignore tests/pipeline/test_untidy.py --ignore tests/pipeline/test_accuracy.py \
        --ignore tests/simulate/test_simulated_truth.py --ignore tests/cohort/test_sex_contigs.py \
        --ignore tests/results/test_whole_or_absent.py \
        --deselect tests/workflow/test_runs.py::test_files_by_chromosome_through_changes_and_failures \
        --deselect tests/workflow/test_runs.py::test_one_file_in_parts_killed_in_every_stage
fi

# With --no-deps these are the bounds as written, so one that cannot be installed beside the others is an error.
uv pip compile --quiet pyproject.toml --extra workflow --resolution lowest-direct --no-deps --no-annotate --no-header |
    tee "$work/lowest.txt"
# No test uses the Slurm plugin, which would demand a much later numpy and pandas.
echo snakemake-executor-plugin-slurm >"$work/excluded.txt"

uv venv --quiet --python python3 "$work/venv"
uv pip install --quiet --compile-bytecode --python "$work/venv" \
    --constraints "$work/lowest.txt" --excludes "$work/excluded.txt" --editable ".[test]"
PATH="$work/venv/bin:$PATH" pytest -n 2 "$@"
