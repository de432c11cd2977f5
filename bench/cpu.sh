#!/usr/bin/env bash
# Measures the tables in docs/cpu.md, on an idle machine. Usage: cpu.sh OUTPUT_FOLDER PEER...
# Each peer is the path of a BLAS library. RUNS may name fewer runs, such as "fp32:cpu-deep,cliffs".
set -euo pipefail
out=${1:?usage: cpu.sh OUTPUT_FOLDER PEER...}
shift
shapes=$(dirname "$0")/shapes
brim=${BRIM_BUILD_DIR:-$shapes/../../build}/brim
all=cpu-regular,cpu-skinny,cpu-deep,cpu-small
complex="complex-fp32:cpu-regular complex-fp64:cpu-regular"
mkdir -p "$out"

for run in ${RUNS:-fp32:$all,cliffs fp64:$all $complex}; do
  type=${run%:*} files=()
  IFS=, read -ra suites <<<"${run#*:}"
  for suite in "${suites[@]}"; do files+=("$shapes/$suite.csv"); done
  echo "== $run"
  "$brim" bench --device cpu --drop-in --type "$type" --rounds "${ROUNDS:-7}" "${@/#/--peer=}" \
    --json-file "$out/$type.json" "${files[@]}" >"$out/$type.txt"
  grep '^Ratio' "$out/$type.txt"
done
