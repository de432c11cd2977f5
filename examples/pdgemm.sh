#!/usr/bin/env bash
# Builds pdgemm.c and runs it on four ranks of this machine, for `make pdgemm`. Any arguments go to
# mpirun. On Debian or Ubuntu it needs: apt-get install libscalapack-openmpi-dev openmpi-bin
set -euo pipefail
root=$(realpath "$(dirname "$0")/..")
build=$(realpath "${BRIM_BUILD_DIR:-$root/build}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"${CC:-cc}" -O2 "$root/examples/pdgemm.c" -o "$scratch/pdgemm" -I"$root/include" \
  -L"$build" -Wl,-rpath,"$build" -lbrim -lscalapack-openmpi

# The first three options let it run in a container, and on fewer than four cores.
mpirun.openmpi --allow-run-as-root --oversubscribe --mca plm_rsh_agent false --bind-to none -n 4 \
  -x LD_PRELOAD="$build/libbrim_blas.so" "$@" "$scratch/pdgemm"
