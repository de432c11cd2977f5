"""Bad arguments reach the handler that the reference BLAS would call, with the same numbers."""

import re

import pytest

from blas.common import LINK_FLAGS, compile_program, debian_file, run

FORTRAN, ROW_MAJOR, COLUMN_MAJOR = 0, 101, 102

# bad_call.c's arguments, and the place of the bad one in CBLAS's list.
IN_ANY_LAYOUT = {
    "XN 2 3 4 8 8 8": 2,
    "NN -1 3 4 8 8 8": 4,
    "NN 2 -1 4 8 8 8": 5,
    "NN 2 3 -1 8 8 8": 6,
    "NN 2 3 4 1 8 8": 9,
    "TC 2 3 4 1 8 8": 9,
    "NN 0 0 0 0 8 8": 9,
    "NN 2 3 4 8 2 8": 11,
    "NN 2 3 4 8 8 1": 14,
}
CALLS = {
    f"{layout} {line}": place
    for layout in (FORTRAN, ROW_MAJOR, COLUMN_MAJOR)
    for line, place in IN_ANY_LAYOUT.items()
} | {
    "7 NN 2 3 4 8 8 8": 1,
    f"{FORTRAN} NX 2 3 4 8 8 8": 3,
    f"{COLUMN_MAJOR} NX 2 3 4 8 8 8": 3,
    f"{COLUMN_MAJOR} NN -1 -1 4 8 8 8": 4,
    f"{ROW_MAJOR} NN -1 -1 4 8 8 8": 5,
    f"{ROW_MAJOR} NN 2 3 4 1 1 8": 11,
}
HANDLERS = [[], ["-DXERBLA"], ["-DCBLAS_XERBLA"], ["-DXERBLA", "-DCBLAS_XERBLA"]]


@pytest.mark.parametrize("handlers", HANDLERS, ids=" ".join)
def test_same_as_the_reference(handlers, tmp_path):
    reference = debian_file("blas/libblas.so.3", "libblas3")
    program = compile_program("bad_call", tmp_path, *handlers, reference)

    def outcome(line, **options):
        command = [program, *line.split()]
        result = run(command, status=None, LD_LIBRARY_PATH=reference.parent, **options)
        complaints = re.findall(r"Parameter \d+ to routine \w+", result.stderr)
        return (result.returncode, result.stdout, complaints), result.stderr

    for line in CALLS:
        ours, log = outcome(line, BRIM_LOG=1)
        assert ours == outcome(line, preload=False)[0], line
        assert "dgemm" in log.partition(": layout=")[0]
        assert ours != (0, "C is unchanged\n", []), "no handler ran"


@pytest.mark.parametrize("handlers", [HANDLERS[0], HANDLERS[-1]], ids=" ".join)
@pytest.mark.plain_build
def test_with_no_other_blas(handlers, tmp_path):
    program = compile_program("bad_call", tmp_path, *handlers, *LINK_FLAGS)
    valid = f"{FORTRAN} NN 2 3 4 8 8 8"
    assert run([program, *valid.split()], preload=False).stdout == "C is changed\n"
    for line, place in (CALLS | {f"{ROW_MAJOR} NX 2 3 4 8 8 8": 3}).items():
        result = run([program, *line.split()], preload=False)
        if line.startswith(f"{FORTRAN} "):
            heard, printed = f'xerbla_ "DGEMM " {place - 1}', f"dgemm_: argument {place - 1} "
        else:
            heard, printed = f"cblas_xerbla cblas_dgemm {place}", f"cblas_dgemm: argument {place} "
        if handlers:
            assert (result.stdout, result.stderr) == (f"{heard}\nC is unchanged\n", ""), line
        else:
            assert result.stdout == "C is unchanged\n"
            assert printed in result.stderr, line
