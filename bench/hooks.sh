#!/usr/bin/env bash
# Counts the instructions of the smallest calls, with the hooks built in but off, and without them.
# It needs valgrind, and fails if they cost over 1%.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.venv/bin:$PATH" BRIM_NUM_THREADS=1
folder=${BRIM_BUILD_DIR:-build}/hooks

for hooks in ON OFF; do
  cmake --preset cpu -B "$folder/$hooks" -DBRIM_HOOKS=$hooks -DBRIM_TESTS=OFF >/dev/null
  cmake --build "$folder/$hooks" --target hook_overhead --parallel "${JOBS:-$(nproc)}" >/dev/null
done

instructions() {
  valgrind --tool=callgrind --callgrind-out-file=/dev/null "$folder/$1/hook_overhead" "$2" "$3" 2>&1 |
    sed -n 's/.*Collected : //p'
}

# The difference between two runs leaves out all but the calls.
per_call() {
  echo $((($(instructions "$1" "$2" 3000) - $(instructions "$1" "$2" 1000) + 1000) / 2000))
}

printf '%-8s %6s %8s %7s\n' call hooks without cost
for call in launch reduce gemm plan; do
  echo "$call $(per_call ON $call) $(per_call OFF $call)"
done | awk '{ cost = 100 * ($2 / $3 - 1); over += cost > 1
              printf "%-8s %6d %8d %6.2f%%\n", $1, $2, $3, cost } END { exit over }'
