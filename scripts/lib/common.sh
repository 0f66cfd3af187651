# shellcheck shell=bash
# Settings that every script shares. Source it; it leaves the shell in the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

# Programs from conda-forge live outside the checkout, so that clones share them.
export VMSCOPE_DEPS="${VMSCOPE_DEPS:-${XDG_CACHE_HOME:-$HOME/.cache}/vmscope}"

# Debian's own Python, which sees Debian's pytest whatever else is first on PATH.
export SYSTEM_PYTHON=/usr/bin/python3

say() { printf '== %s\n' "$*" >&2; }

# Passes on all of a build's output but its progress lines.
without_progress() { sed -E '/^\[[0-9]+\/[0-9]+\] /d'; }
