"""Records as docs/tuning.md states them, and tuning that leaves no trace in other tests."""

import contextlib
import re

import brim


def seal(line):
    """The record with the checksum that its text should have."""
    body = re.sub(" check=[0-9a-f]{8}$", "", line)
    value = 0xCBF29CE484222325
    for byte in body.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return f"{body} check={(value ^ value >> 32) % 2**32:08x}"


def changed(line, **fields):
    """The record with other values in some fields, and a checksum to match."""
    for name, value in fields.items():
        line, count = re.subn(rf' {name}=("[^"]*"|\S*)', f" {name}={value}", line, count=1)
        assert count == 1, name
    return seal(line)


def lines_of(path):
    return [line for line in path.read_text().splitlines() if not line.startswith("#")]


@contextlib.contextmanager
def records_in(path=None, *, read_only=False, internals=False):
    brim.tuning.open_records(path, read_only=read_only)
    brim.tuning.set_internals(internals)
    try:
        yield
    finally:
        brim.tuning.set_internals(False)
        brim.tuning.open_records(None)


def problem_of(m, n, k, dtype="fp32"):
    """Dense and column-major, as `brim tune` takes a shape."""
    layouts = (brim.Layout(dtype, 1, rows) for rows in (m, k, m))
    return brim.Problem(m, n, k, **dict(zip("abd", layouts, strict=True)))


def record_last(problem, preference=None, device="cpu"):
    """Records a solution that the planner would not choose, and gives it."""
    solution = brim.find_solutions(problem, preference, device, limit=5)[-1]
    times = {"seconds": 1e-3, "default_seconds": 2e-3}
    brim.tuning.record_solution(problem, solution, preference, device, **times)
    return solution


def decisions(solution):
    return {name: x for name, x in vars(solution).items() if not name.endswith("_seconds")}
