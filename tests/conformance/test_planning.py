"""The H100's planner, which needs no GPU: its shortlist, and the order of its solutions."""

import dataclasses
import random

import pytest

import brim
from support.memory import Placement
from support.product import Case

LIMITED = brim.Preference(workspace_limit_bytes=32 << 20)


def random_problems(count):
    generator = random.Random(1)
    for _ in range(count):
        m, n, k = (round(2 ** generator.uniform(3, 13)) for _ in range(3))
        a, b = (
            Placement(generator.choice(["row", "column"]), on_grid=generator.random() < 0.8)
            for _ in range(2)
        )
        batch = generator.choice([None, None, None, 40])
        yield Case(m, n, k, "bf16", batch=batch, place_a=a, place_b=b).problem()


@pytest.mark.parametrize("problem", list(random_problems(20)), ids=lambda x: f"{x.m}x{x.n}x{x.k}")
def test_solutions_are_distinct_and_the_first_is_always_the_same(problem):
    solutions = brim.find_solutions(problem, LIMITED, "h100", limit=1000)
    assert solutions[:1] == brim.find_solutions(problem, LIMITED, "h100", limit=1)
    assert solutions[:7] == brim.find_solutions(problem, LIMITED, "h100", limit=7)
    assert len(set(solutions)) == len(solutions)
    seconds = [solution.predicted_seconds for solution in solutions]
    assert seconds == sorted(seconds)


def test_the_shortlist_loses_little_to_a_full_search():
    """Forcing the grid multiplier that is the default anyway makes the planner try everything."""
    full = dataclasses.replace(LIMITED, grid_multiplier=1)
    losses = [
        brim.Plan(problem, LIMITED, "h100").solution.predicted_seconds
        / brim.Plan(problem, full, "h100").solution.predicted_seconds
        for problem in random_problems(300)
    ]
    assert sum(losses) / len(losses) < 1.02
    assert max(losses) < 1.3
