"""A page's C is compiled into programs/PAGE.c.in, which includes each section's as SECTION.c."""

import os
import subprocess
from pathlib import Path

import pytest

from support import machine

from . import manual

pytestmark = pytest.mark.plain_build

PROGRAMS = Path(__file__).with_name("programs")
BACKENDS = {"launch": "cuda", "opencl": "opencl", "parallel": "cuda"}  # the others take the CPU


@pytest.mark.parametrize("page", manual.pages_with("c"))
def test_the_page_compiles_and_runs(page, tmp_path):
    source, program = PROGRAMS / f"{page}.c.in", tmp_path / page
    for snippet in manual.snippets("c", page):
        assert f'#include "{snippet.section}.c"' in source.read_text()
        with (tmp_path / f"{snippet.section}.c").open("a") as file:
            file.write(f'#line {snippet.line} "{page}.md"\n{snippet.text}')

    compiler = [os.environ.get("CC", "cc"), "-std=c11", "-pedantic", "-Wall", "-Werror", "-fopenmp"]
    headers = [f"-I{machine.ROOT / 'include'}", f"-I{tmp_path}"]
    library = [f"-L{machine.BUILD_DIR}", f"-Wl,-rpath,{machine.BUILD_DIR}", "-lbrim"]
    subprocess.run([*compiler, *headers, "-xc", source, *library, "-o", program], check=True)

    device = machine.require_device(BACKENDS.get(page, "cpu"))
    variables = machine.environment(device, BRIM_DEVICE=device.name)
    subprocess.run([program], env=variables, check=True, timeout=300)
