#!/usr/bin/env bash
# Installs hbdseg outside the checkout, from a wheel and from a git URL, and runs it with nothing writable but TMPDIR.
# As in a container image, the kernels are compiled into the installation, and no run may compile any.
set -euo pipefail
root=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
cd "$work"
mkdir home tmp

as_user() {
    # Root ignores permissions, unless it gives that power up.
    local drop=()
    if [ "$(id -u)" = 0 ]; then drop=(setpriv --bounding-set -dac_override --inh-caps -dac_override); fi
    "${drop[@]}" env -u XDG_CACHE_HOME -u NUMBA_CACHE_DIR HOME="$work/home" TMPDIR="$work/tmp" "$@"
}

check() {
    chmod -R a-w venv home
    as_user venv/bin/hbdseg fit "$root/test_data/exome/calls.vcf.gz" -o "$1"
    as_user venv/bin/hbdseg report "$1"
    chmod -R u+w venv home
    [ -z "$(ls -A home)" ]
    [ -z "$(find tmp -name '*.nbc')" ]
}

python3 -m venv venv
venv/bin/pip wheel --quiet --no-deps --wheel-dir dist "$root"
venv/bin/pip install --quiet dist/*.whl
venv/bin/hbdseg compile --portable --skip-rates
check from-wheel
venv/bin/pip install --quiet --force-reinstall --no-deps "git+file://$root"
check from-git
cmp from-wheel/segments.bed from-git/segments.bed
