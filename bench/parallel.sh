#!/usr/bin/env bash
# Measures the tables in docs/parallel.md, on an idle machine. Usage: parallel.sh cpu|cuda
# It builds a program from bench/parallel/ against the library. `cuda` needs nvcc, which has CUB.
set -euo pipefail
sources=$(cd "$(dirname "$0")" && pwd)/parallel
build=$(cd "${BRIM_BUILD_DIR:-$sources/../../build}" && pwd)
program=$build/bench_parallel_${1:-}
brim=(-I"$sources/../../include" -L"$build" -lbrim -o "$program")

case ${1:-} in
cpu) "${CC:-cc}" -O2 -march=native -pthread "$sources/cpu.c" "${brim[@]}" -lm ;;
cuda) nvcc -O2 -arch=native "$sources/cuda.cu" "${brim[@]}" ;;
*) echo "usage: parallel.sh cpu|cuda" >&2 && exit 2 ;;
esac
LD_LIBRARY_PATH=$build${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} "$program"
