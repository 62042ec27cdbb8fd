#!/usr/bin/env bash
# Install the last commit into a new environment, from a git URL and then from a wheel, and use each with try-command.sh.
# Usage: packaging/check-install.sh [FOLDER]    FOLDER keeps the environment, the wheel and the screenshots.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(realpath "${1:-$(mktemp -d)}")
[ $# = 1 ] || trap 'rm -rf "$work"' EXIT
pip() { "$work/venv/bin/pip" --quiet --disable-pip-version-check "$@"; }

mkdir -p "$work"
cd "$work"
git clone --quiet "$root" clone
python3 -m venv venv
pip install --no-compile --constraint clone/constraints.txt "git+file://$work/clone"
pip wheel --no-deps --wheel-dir wheel ./clone
rm -rf clone

echo "From a git URL"
"$root/packaging/try-command.sh" venv/bin/csi-survey from-git

echo "From a wheel"
pip uninstall --yes csi-survey
pip install --no-index wheel/*.whl
"$root/packaging/try-command.sh" venv/bin/csi-survey from-wheel
