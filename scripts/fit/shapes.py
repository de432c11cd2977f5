"""Seeded random shapes to fit the cost model on. They owe nothing to the benchmark suites."""

import math
import random
from collections.abc import Callable
from pathlib import Path

Shape = tuple[int, int, int, str]
LAYOUTS = ("T,N", "N,N", "N,T", "T,T")


def _size(generator: random.Random, least: int, most: int, multiple: int = 8) -> int:
    value = math.exp(generator.uniform(math.log(least), math.log(most)))
    return max(1, round(value / multiple)) * multiple


def _general(generator: random.Random) -> Shape:
    m, n, k = (_size(generator, 96, 9000) for _ in range(3))
    return m, n, k, generator.choice(LAYOUTS)


def _layer(generator: random.Random, least_tokens: int, most_tokens: int) -> Shape:
    outputs, inputs = _size(generator, 512, 36000, 128), _size(generator, 640, 16384, 128)
    tokens = _size(generator, least_tokens, most_tokens, 1)
    return outputs, tokens, min(inputs, 2**27 // outputs // 128 * 128), "T,N"


def _large(generator: random.Random) -> Shape:
    m, n = _size(generator, 2048, 12000, 256), _size(generator, 1024, 8192, 256)
    return m, n, _size(generator, 1024, 10000, 128), generator.choice(LAYOUTS[:3])


def _deep(generator: random.Random) -> Shape:
    m, n = _size(generator, 8, 1024), _size(generator, 8, 1024)
    return m, n, _size(generator, 12000, 300000), generator.choice(("T,N", "N,T"))


def _odd(generator: random.Random) -> Shape:
    m, n, k = (_size(generator, 200, 6000, generator.choice((1, 1, 8))) for _ in range(3))
    return m | 1, n, k, generator.choice(LAYOUTS)


# Each kind, and its share of the shapes.
KINDS: tuple[tuple[Callable[[random.Random], Shape], int], ...] = (
    (_general, 8),
    (lambda generator: _layer(generator, 1, 64), 3),
    (lambda generator: _layer(generator, 65, 1600), 4),
    (_large, 1),
    (_deep, 2),
    (_odd, 2),
)


def write_shapes(path: Path, count: int, seed: int) -> None:
    generator = random.Random(seed)
    kinds = [kind for kind, share in KINDS for _ in range(share)]
    shapes = (kinds[index % len(kinds)](generator) for index in range(count))
    rows = (f"random,{m},{n},{k},{layout}\n" for m, n, k, layout in shapes)
    path.write_text("name,m,n,k,trans_a,trans_b\n" + "".join(rows))
