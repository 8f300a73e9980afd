#!/usr/bin/env bash
# Runs the tests that reach the kernels, with every array index checked. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

tests=(
    tests/test_bounds.py # shows that the checks are on
    tests/genotypes tests/calls tests/cohort tests/model
    --ignore tests/cohort/test_sex_contigs.py # dozens of fits, which reach no other kernels
    tests/pipeline/test_genotype_forms.py tests/pipeline/test_genome_forms.py # whole fits
    tests/simulate/test_simulated_calls.py
)
pytest -n 2 --bounds-checks "$@" "${tests[@]}"
