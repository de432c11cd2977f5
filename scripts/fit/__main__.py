"""Times Brim's candidates on random shapes, and rewrites the cost model's constants to match."""

import argparse
import subprocess
from pathlib import Path

import numpy as np

from brim._library import library_path

from .constants import PATH, read_constants, write_constants
from .shapes import write_shapes
from .solve import solve
from .timings import Floats, Timings

# The planner's first few, and a sample of those that it ranks after them.
SURVEY = "--peer none --rounds 1 --candidates 2000 --sample 40"


def measure(device: str, count: int, seed: int) -> Path:
    build = library_path().parent
    shapes, report = build / "fit-shapes.csv", build / f"fit-timings-{seed}.json"
    write_shapes(shapes, count, seed)
    options = SURVEY.split()
    command: list[str | Path] = [
        build / "brim",
        "bench",
        shapes,
        "--device",
        device,
        "--json-file",
        report,
        *options,
    ]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return report


def describe(label: str, timings: Timings, constants: Floats) -> None:
    errors = np.abs(timings.predict(constants) / timings.seconds - 1)
    regrets = timings.regrets(constants) - 1
    print(
        f"{label}: median error {np.median(errors):.1%}; the favourite is {regrets.mean():.1%}"
        f" behind the best on average, and {regrets.max():.1%} at worst"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m fit", description=__doc__)
    parser.add_argument("reports", nargs="*", type=Path, help="fit to these, and time nothing")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--shapes", type=int, default=500, help="how many to time")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    reports = given.reports or [measure(given.device, given.shapes, given.seed)]
    timings = Timings(reports, given.device)
    constants = np.array(read_constants())
    describe("Before", timings, constants)
    constants = solve(timings, constants)
    describe("After", timings, constants)
    write_constants(constants)
    print(f"Rewrote {PATH}")


if __name__ == "__main__":
    main()
