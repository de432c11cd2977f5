"""Unmodified NumPy and SciPy, with the library preloaded."""

import pytest

from blas.common import PRECISIONS, logged_calls, run_python


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("package", ["numpy", "scipy"])
def test_calls_brim(package, precision):
    pytest.importorskip(package, reason=f"needs {package}: .venv/bin/pip install {package}")
    source = f"from blas import scenarios; scenarios.{package}_products({precision!r})"
    result = run_python(source, BRIM_LOG=1)
    calls = [symbol for symbol in logged_calls(result) if f"{precision}gemm" in symbol]
    assert len(calls) == int(result.stdout)
