"""Help, bad arguments, and brim info."""

import re

import pytest

from support import machine


@pytest.mark.parametrize("name", ["info", "plan", "bench", "occupancy", "tune"])
def test_every_flag_is_in_the_help_and_the_manual(command, name):
    assert name in command("--help").stdout
    flags = set(re.findall(r"^  (--[a-z-]+)", command(f"{name} --help").stdout, re.MULTILINE))
    assert {"--help", "--json", "--device"} <= flags
    manual = (machine.ROOT / "docs" / "command-line.md").read_text()
    assert flags <= set(re.findall(r"--[a-z-]+", manual))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("multiply", 'unknown command "multiply"'),
        ("info extra", 'takes no arguments, but got "extra"'),
        ("plan 4 4", "three sizes, M N K, but 2"),
        ("plan 4 0 4", 'N must be a whole number from 1 to 2147483647, not "0"'),
        ("plan 4 4 99999999999999999999", "K must be a whole number"),
        ("plan 4 -4 4", "cannot be negative"),
        ("plan 4 4 4 --busy 8", "unknown option --busy"),
        ("plan 4 4 4 --dev cpu", "unknown option --dev;"),
        ("plan 4 4 4 --js", "unknown option --js;"),
        ("occupancy --arch sm_90 --registers 32 --cluster=2", "unknown option --cluster=2;"),
        ("plan 4 4 4 --tile", "--tile needs a value"),
        ("plan 4 4 4 --json=yes", "--json takes no value"),
        ("plan 4 4 4 --tile 4", 'MxN[xK] in positive whole numbers, not "4"'),
        ("plan 4 4 4 --tile 4x4x", 'MxN[xK] in positive whole numbers, not "4x4x"'),
        ("plan 4 4 4 --cluster 2x1x1", 'MxN in positive whole numbers, not "2x1x1"'),
        ("plan 4 4 4 --cluster 2x1x1", "--cluster must be MxN"),
        ("plan 4 4 4 --workspace 3parsecs", '32MiB, up to 1048576GiB, not "3parsecs"'),
        ("plan 4 4 4 --workspace nan", "--workspace must be a size"),
        ("plan 4 4 4 --schedule fastest", "two-tile"),
        ("plan 4 4 4 --trans T", "NN, NT, TN or TT"),
        ("plan 4 4 4 --workers 0", "--workers must be a whole number from 1"),
        ("plan 4 4 4 --tile 4x4x4 --workers 2 --fixup cluster", "add --kernel"),
        ("plan 4 4 4 --device gpu", 'device ("gpu") must be cpu, cuda'),
        ("info --device gpu", 'device ("gpu") must be cpu, cuda'),
        ("plan shapes.csv --top 3", "--top shows the plan of one shape"),
        ("bench 4 4 4 --device h100", "h100 can plan but not run"),
        ("bench 4 4 4 --device cpu --busy 8", "--busy holds the SMs of a GPU"),
        ("bench 4 4 4 --device cpu --sample 3", "--sample needs --candidates"),
        ("bench 4 4 4 --device cpu --peer /no/such.so", "/no/such.so"),
        ("bench 4 4 4 --device cpu --peer libm.so.6", "neither cblas_sgemm nor sgemm_"),
        ("bench 4 4 4 --device cpu --svg /no/such/plot.svg", "cannot write /no/such/plot.svg"),
        ("bench /no/such.csv --device cpu", "cannot read /no/such.csv"),
    ],
)
def test_a_bad_argument_is_named(command, line, words):
    assert words in command.refuses(line)


def test_a_default_may_be_spelled_out(command):
    line = "bench 4 4 4 --device=cpu --peer none --rounds 1"
    report = command.json(f"{line} --seed 0 --busy 0 --bias none --invariant none")
    assert (report["method"]["seed"], report["method"]["busy"]) == (0, 0)
    assert report["product"]["bias"] is report["product"]["invariant"] is None
    assert command.json("occupancy --arch sm_90 --registers 32 --barriers 0")["occupancy"] == 1


def test_a_shape_past_the_memory_is_refused(command):
    message = command.refuses("bench 2000000 2000000 64 --device cpu", status=1)
    assert "2000000x2000000x64 NN needs 29.11 TiB" in message


def test_info_lists_devices_and_settings(command):
    info = command.json("info", BRIM_NUM_THREADS=3, BRIM_DEVICE="cpu")
    devices = {device["name"]: device for device in info["devices"]}
    assert (info["format"], info["format_version"]) == ("brim-info", 1)
    assert info["default_device"] == "cpu"
    assert devices["cpu"]["compute_units"] == 3
    assert any("fp64" in kernel["types"] for kernel in devices["cpu"]["kernels"])
    assert (devices["h100"]["compute_units"], devices["h100"]["offline"]) == (132, True)
    assert {x["name"]: x["value"] for x in info["settings"]}["BRIM_NUM_THREADS"] == "3"


def test_info_says_why_a_back_end_is_absent(command):
    settings = {"BRIM_CUDA_DRIVER": "/no/such/driver.so"}
    (cuda,) = [x for x in command.json("info", **settings)["backends"] if x["name"] == "cuda"]
    assert cuda["device_count"] == 0
    assert f"cuda is absent: {cuda['absent_reason']}" in command("info", **settings).stdout


def test_info_shows_a_bad_setting_and_fails(command):
    result = command("info", status=1, BRIM_GEMM_SCHEDULE="sideways\x1b[2J")
    assert "sideways" in result.stdout
    assert "BRIM_GEMM_SCHEDULE" in result.stderr
    assert "\x1b" not in result.stdout + result.stderr
