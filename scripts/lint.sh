#!/usr/bin/env bash
# Every static check, for `make lint`. Usage: lint.sh BUILD_DIR JOBS
# It runs them all, and fails if any did.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
build=$1 jobs=$2 failed=()

# Versions of clang-format disagree, so the version is part of the style.
for tool in clang-format-14 clang-tidy-14; do
  command -v "$tool" >/dev/null || { echo "$tool is missing: apt-get install $tool" >&2; exit 1; }
done

check() {
  echo "== $*"
  "$@" || failed+=("[$*]")
}

formatting() {
  git ls-files -z '*.c' '*.h' '*.cc' '*.cpp' '*.cu' '*.cuh' '*.cl' | xargs -0 clang-format-14 --dry-run -Werror
}

tidiness() {
  git ls-files -z '*.c' | xargs -0 -n 8 -P "$jobs" clang-tidy-14 --quiet -p "$build" 2>&1 |
    sed '/^[0-9]* warnings\? generated/d'
}

check python3 scripts/check_layers.py
check python3 -m ruff format --check
check python3 -m ruff check
check python3 -m mypy
check formatting
check tidiness

[ ${#failed[@]} -eq 0 ] || { echo "lint failed: ${failed[*]}" >&2; exit 1; }
