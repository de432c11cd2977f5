"""The stand-in NVRTC's compiler: turns a CUDA source into a library for the GPU model.

Usage: compile.py MODEL_LIBRARY FOLDER ENTRY [OPTION...]
FOLDER holds source.cu, and gets kernel.so. The log is whatever this prints.
"""

import itertools
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
DEFAULT_REGISTERS = 32
BOUNDS = re.compile(r"__launch_bounds__\s*\(([^{};]*?)\)([\w\s]*?\b(\w+)\s*\()")
SHARED = re.compile(r"(extern\s+|static\s+)?__shared__\s([^;\[]*?)(\w+)\s*((?:\[[^;]*\])?)\s*;")


def run_compiler(*arguments: object) -> None:
    result = subprocess.run(["g++", "-std=gnu++17", *map(str, arguments)])
    if result.returncode != 0:
        sys.exit(result.returncode)


def place_shared_variables(text: str) -> str:
    """Blocks take turns on one thread, so each declaration becomes a look into the block."""
    numbers = itertools.count()

    def declare(match: re.Match[str]) -> str:
        storage, element, name, extents = match.groups()
        if storage and storage.startswith("extern"):
            place = f"({name}_type *)model_dynamic_shared()"
            return f"typedef {element} {name}_type; auto *const {name} = {place};"
        place = f"model::shared<{name}_type, {next(numbers)}>::get()"
        return f"typedef {element} {name}_type{extents}; auto &{name} = {place};"

    return SHARED.sub(declare, text)


def registers_of(source: str, options: list[str]) -> int:
    stated = [int(count) for count in re.findall(r"model registers: (\d+)", source)]
    caps = [int(option.split("=")[1]) for option in options if "-maxrregcount=" in option]
    return min([max(stated, default=DEFAULT_REGISTERS), *caps])


def main(model_library: str, folder: Path, entry: str, options: list[str]) -> None:
    source, expanded = folder / "source.cu", folder / "source.ii"
    for_preprocessor = [option for option in options if option[:2] in ("-D", "-U", "-I")]
    run_compiler(
        *("-E", "-x", "c++", "-DBRIM_GPU_MODEL", f"-I{HERE.parent}", *for_preprocessor),
        *("-include", HERE / "cuda_language.hpp", source, "-o", expanded),
    )
    text = expanded.read_text(errors="replace")
    bounds = [found[0] for found in BOUNDS.findall(text) if found[2] == entry.split("<")[0]]
    registers = registers_of(source.read_text(errors="replace"), options)
    expanded.write_text(
        place_shared_variables(BOUNDS.sub(r"\2", text))
        + 'extern "C" __attribute__((visibility("default"))) const compiled_kernel\n'
        + f"brim_model_compiled_kernel = model::kernel<{entry}>::describe("
        + f"{', '.join([str(registers), *bounds[:1]])});\n"
    )
    run_compiler(
        *("-O1", "-w", "-ffp-contract=off", "-fno-strict-aliasing", "-fno-exceptions"),
        *("-fvisibility=hidden", "-fPIC", "-shared", "-s", "-Wl,--no-undefined,--as-needed"),
        *(expanded, model_library, "-o", folder / "kernel.so"),
    )


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3], sys.argv[4:])
