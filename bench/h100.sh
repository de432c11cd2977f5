#!/usr/bin/env bash
# Measures everything in docs/performance.md, in about two minutes. Usage: h100.sh OUTPUT_FOLDER
# Each run leaves its tables in a .txt file and its figures in a .json file.
set -euo pipefail
out=${1:?usage: h100.sh OUTPUT_FOLDER}
shapes=$(dirname "$0")/shapes
brim=${BRIM_BUILD_DIR:-$shapes/../../build}/brim
mkdir -p "$out"

run() {
  local name=$1
  shift
  echo "== $name"
  "$brim" bench --device cuda:0 --rounds 5 --json-file "$out/$name.json" "$@" >"$out/$name.txt"
  grep -E '^(Ratio|Best|Regret)' "$out/$name.txt"
}

run sweep "$shapes/sweep.csv" --best-of 16 --host-time --plot "$out/sweep.svg"
run suites "$shapes"/{decode,batch,large,deep,odd}.csv --best-of 16 --host-time
run no-workspace "$shapes"/{deep,odd}.csv --best-of 16 --workspace 0
run busy "$shapes/busy.csv" --best-of 16 --busy 8
run unshared "$shapes"/{sweep,decode,batch,large,deep,odd}.csv --schedule data-parallel
run unshared-busy "$shapes/busy.csv" --schedule data-parallel --busy 8
run fp16 "$shapes/sweep.csv" --type fp16
run bias "$shapes/sweep.csv" --bias m
run gelu-tanh "$shapes/sweep.csv" --bias m --activation gelu-tanh
run gelu "$shapes/sweep.csv" --bias m --activation gelu
run fp32-output "$shapes/sweep.csv" --out-type fp32
run invariant "$shapes"/{decode,batch}.csv --invariant n
run cliffs "$shapes/cliffs.csv"
run schedules "$shapes/prototype.csv" --schedules
run tokens "$shapes/tokens.csv" --plot "$out/tokens.svg"
run unseen "$shapes/unseen.csv" --candidates 400 --sample 20 --peer none
