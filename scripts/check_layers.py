"""Checks that includes point left: base, partition, runtime, tools, tune, operations, clients."""

import os
import re
import sys
from pathlib import Path

# A folder of src/ may include its own headers and those of a lower rank.
RANKS = {"base": 0, "partition": 1, "runtime": 2, "tools": 3, "tune": 4, "gemm": 5, "parallel": 5}
BACKENDS = {"cpu", "cuda", "opencl"}
CLIENTS = ("blas", "cli", "examples", "python")
SUFFIXES = {".c", ".h", ".cu", ".cuh", ".cl", ".inc"}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def broken_rule(source: Path, header: Path) -> str | None:
    """The rule that an include breaks, if any. Both paths are from the root."""
    if header.parts[0] == "include":
        return None
    if source.parts[0] != "src" or header.parts[0] != "src":
        same_folder = source.parts[0] == header.parts[0]
        return None if same_folder else f"{source.parts[0]}/ sees only itself and public headers"
    layer, other = source.parts[1], header.parts[1]
    if layer not in RANKS or other not in RANKS:
        return "each folder of src/ needs a rank in scripts/check_layers.py"
    if layer != other and RANKS[other] >= RANKS[layer]:
        return f"{layer} must not depend on {other}"
    own, theirs = BACKENDS.intersection(source.parts), BACKENDS.intersection(header.parts)
    if own and theirs and own != theirs:
        return "one back end must not know another"
    return None


def violations(root: Path) -> list[str]:
    found = []
    folders = ("include", "src", *CLIENTS)
    sources = [x for folder in folders for x in (root / folder).rglob("*") if x.suffix in SUFFIXES]
    for source in sorted(sources):
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if not (match := INCLUDE.match(line)):
                continue
            places = (base / match[1] for base in (source.parent, root / "src", root))
            header = next((place for place in places if place.is_file()), None)
            if header is None:  # public, the system's, or generated
                continue
            name = source.relative_to(root)
            if rule := broken_rule(name, Path(os.path.relpath(header, root))):
                found.append(f"{name}:{number}: includes {match[1]}, but {rule}")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parents[1])) or None)
