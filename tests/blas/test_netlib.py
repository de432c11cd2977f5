"""Netlib's testers. They exit with 0 when they fail, and pass on the system's BLAS as well."""

import re

import pytest

from blas.common import LIBRARY, PRECISIONS, debian_file, run

SIZES = [0, 1, 2, 3, 7, 16, 31, 65]


def run_tester(program, script, symbol, caller, folder):
    """Runs on the reference libraries, whichever the system prefers, and checks the binding."""
    libraries = program.parents[1]
    result = run(
        [program],
        stdin=script,
        cwd=folder,
        LD_LIBRARY_PATH=f"{libraries}/blas:{libraries}/lapack",
        LD_DEBUG="bindings",
    )
    bindings = re.findall(rf"binding file (\S+) \S+ to (\S+) .* `{symbol}'", result.stderr)
    assert {target for _, target in bindings} == {str(LIBRARY)}
    assert any(source.endswith(caller) for source, _ in bindings)
    return result.stdout


def gemm_script(path):
    """The packaged input, with larger sizes and only GEMM."""
    lines = path.read_text().splitlines()
    at = next(index for index, line in enumerate(lines) if "NUMBER OF VALUES OF N" in line)
    lines[at : at + 2] = [str(len(SIZES)), " ".join(map(str, SIZES))]
    lines = [x if "gemm" in x.lower() else x.replace(" T PUT F", " F PUT F") for x in lines]
    return "\n".join(lines) + "\n"


CALLS = len(SIZES) ** 3 * 3**4  # three each of the transposes of A and B, alpha and beta


def verdicts(report):
    assert not re.search(r"\*\*\*\*\*|FAIL|FATAL|SUSPECT", report), report
    assert "END OF TESTS" in report
    return [
        " ".join(line.split()).replace("( ", "(")
        for line in report.splitlines()
        if "PASSED" in line
    ]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_fortran_level_3(precision, tmp_path):
    program = debian_file(f"blas/xblat3{precision}", "libblas-test")
    script = gemm_script(program.with_name(f"{precision}blat3.in"))
    run_tester(program, script, f"{precision}gemm_", program.name, tmp_path)
    name = f"{precision.upper()}GEMM"
    assert verdicts((tmp_path / f"{precision}blat3.out").read_text()) == [
        f"{name} PASSED THE TESTS OF ERROR-EXITS",
        f"{name} PASSED THE COMPUTATIONAL TESTS ({CALLS} CALLS)",
    ]


@pytest.mark.parametrize("precision", PRECISIONS)
def test_cblas_level_3(precision, tmp_path):
    program = debian_file(f"blas/x{precision}cblat3", "libblas-test")
    script, name = gemm_script(program.with_name(f"{precision}in3")), f"cblas_{precision}gemm"
    assert verdicts(run_tester(program, script, name, program.name, tmp_path)) == [
        f"{name} PASSED THE TESTS OF ERROR-EXITS",
        f"{name} PASSED THE COLUMN-MAJOR COMPUTATIONAL TESTS ({CALLS} CALLS)",
        f"{name} PASSED THE ROW-MAJOR COMPUTATIONAL TESTS ({CALLS} CALLS)",
    ]


@pytest.mark.parametrize(
    "precision", [*"sd", *(pytest.param(x, marks=pytest.mark.extended) for x in "cz")]
)
def test_lapack_linear_equations(precision, tmp_path):
    program = debian_file(f"lapack/xlintst{precision}", "liblapack-test")
    script = program.with_name(f"{precision}test.in").read_text()
    report = run_tester(program, script, f"{precision}gemm_", "liblapack.so.3", tmp_path)
    assert not re.search(r"\*\*\*|failed|not recognized", report), report
    assert "End of tests" in report
    paths = re.findall(rf"^{precision.upper()}[A-Z][A-Z0-9]\b", script, re.MULTILINE)
    passed = re.findall(r"All tests for (\w+) +(?:routines|drivers) +passed the threshold", report)
    assert paths
    assert set(passed) == {path.replace("QP", "Q3") for path in paths}  # the name it reports
