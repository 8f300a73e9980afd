#!/usr/bin/env bash
# Runs the tests that reach the kernels, with every array index checked. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

# tests/test_bounds.py shows that the checks are on. tests/pipeline makes whole fits of every form of input.
pytest -n 2 --bounds-checks "$@" \
    tests/test_bounds.py tests/genotypes tests/calls tests/model tests/pipeline tests/simulate
