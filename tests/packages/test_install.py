"""What `cmake --install` gives, used from outside the checkout after the tree has been moved."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

import brim
from support import machine

pytestmark = pytest.mark.plain_build

PRODUCT = "58 64\n139 154\n"


def run(*command, check=True, **settings):
    """With no way to find the build's own libraries."""
    variables = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    variables |= {name: str(value) for name, value in settings.items()}
    result = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", machine.BUILD_DIR, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def libraries(prefix):
    return next(prefix.rglob("libbrim.so")).parent


@pytest.fixture
def source(tmp_path):
    return shutil.copy(machine.ROOT / "examples/multiply.c", tmp_path)


def pkg_config(libraries, *options):
    found = run("pkg-config", *options, "brim", PKG_CONFIG_PATH=libraries / "pkgconfig")
    return shlex.split(found.stdout)


def needs_the_shared_library(program):
    return "[libbrim.so.0]" in run("readelf", "--dynamic", program).stdout


def test_the_shared_library_is_versioned(libraries):
    assert (libraries / "libbrim.so").resolve().name == f"libbrim.so.{brim.version()}"
    assert pkg_config(libraries, "--modversion") == [brim.version()]


def test_the_command_and_the_blas_find_the_installed_library(prefix, libraries):
    for file in (prefix / "bin/brim", libraries / "libbrim_blas.so"):
        line = next(x for x in run("ldd", file).stdout.splitlines() if "libbrim.so.0" in x)
        assert Path(line.split()[2]).resolve().parent == libraries
    assert "gemm_" in run(prefix / "bin/brim", "plan", "9", "9", "9", "--device", "h100").stdout


def test_a_program_built_with_pkg_config_multiplies(libraries, source, tmp_path):
    program = tmp_path / "program"
    run("cc", source, *pkg_config(libraries, "--cflags", "--libs"), "-o", program)
    assert needs_the_shared_library(program)
    assert run(program, LD_LIBRARY_PATH=libraries).stdout == PRODUCT


def test_so_does_one_that_links_the_archive(libraries, source, tmp_path):
    program = tmp_path / "program"
    flags = pkg_config(libraries, "--static", "--cflags", "--libs")
    run("cc", source, *("-l:libbrim.a" if x == "-lbrim" else x for x in flags), "-o", program)
    assert not needs_the_shared_library(program)
    assert run(program).stdout == PRODUCT


def test_the_archive_offers_the_same_names_as_the_shared_library(libraries):
    def names(*arguments):
        listing = run("nm", "--defined-only", "--extern-only", *arguments).stdout
        return {fields[2] for fields in map(str.split, listing.splitlines()) if len(fields) == 3}

    offered = names(libraries / "libbrim.a")
    assert "brim_gemm" in offered
    assert offered == names("--dynamic", libraries / "libbrim.so") - {"_init", "_fini"}


def configure_consumer(prefix, source, folder, wanted):
    project = shutil.copytree(Path(__file__).with_name("consumer"), folder / "project")
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DSOURCE={source}", f"-DWANTED={wanted}"]
    return run("cmake", "-S", project, "-B", folder / "build", *options, check=False)


def test_programs_built_with_find_package_multiply(prefix, source, tmp_path):
    configured = configure_consumer(prefix, source, tmp_path, "0.1")
    assert configured.returncode == 0, configured.stderr
    run("cmake", "--build", tmp_path / "build")
    for kind in ("shared", "static"):
        assert needs_the_shared_library(tmp_path / "build" / kind) == (kind == "shared")
        assert run(tmp_path / "build" / kind).stdout == PRODUCT


def test_find_package_refuses_an_older_release_than_is_wanted(prefix, source, tmp_path):
    assert 'requested version "99"' in " ".join(
        configure_consumer(prefix, source, tmp_path, "99").stderr.split()
    )
