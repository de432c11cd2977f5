"""brim plan."""

from xml.etree import ElementTree

import pytest

REFERENCE = "plan 28 4 16 --tile 4x4x8 --workers 3 --schedule two-tile"
H100 = "plan 4096 1152 4096 --device h100 --trans TN"
SCHEDULES = ["data-parallel", "split-k", "stream-k", "one-tile", "two-tile", "split-tail"]


def iterations_run(plan):
    """(worker, iteration) for each that is run, with iterations counted through all tiles."""
    depth = plan["partition"]["iterations"]
    return [
        (segment["worker"], segment["tile"] * depth + k)
        for segment in plan["segments"]
        for k in range(segment["k_begin"], segment["k_end"])
    ]


def assert_covers_once(plan):
    total = plan["partition"]["tiles"] * plan["partition"]["iterations"]
    assert sorted(index for _, index in iterations_run(plan)) == list(range(total))


@pytest.mark.parametrize("device", ["", "--device h100"])
def test_the_reference_partition(command, device):
    plan = command.json(f"{REFERENCE} {device}")
    owners = [worker for worker, _ in sorted(iterations_run(plan), key=lambda pair: pair[1])]
    assert owners == [0, 0, 1, 1, 2, 2, 0, 0, 0, 1, 1, 1, 2, 2]
    assert set(plan["segments"][0]) == {"worker", "tile", "k_begin", "k_end"}
    assert plan["partition"]["utilization"] == pytest.approx(14 / 15)
    assert "solutions" not in plan


@pytest.mark.parametrize("launch", ["static", "dynamic", "non-persistent"])
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_bare_partition_covers_and_draws(command, tmp_path, schedule, launch):
    picture = tmp_path / "plan.svg"
    line = f"plan 27 9 50 --batch 2 --tile 4x4x8 --workers 5 --schedule {schedule}"
    plan = command.json(line, "--launch", launch, "--svg", picture)
    partition = plan["partition"]
    assert (partition["tiles"], partition["iterations"]) == (42, 7)
    assert (partition["schedule"], partition["launch"]) == (schedule, launch)
    assert (partition["shared_tiles"] == 0) == (schedule == "data-parallel")
    assert_covers_once(plan)
    tips = ElementTree.parse(picture).findall("{*}rect/{*}title")
    assert len(tips) == 2 * len(plan["segments"])


def test_it_plans_for_an_h100_with_none_present(command):
    plan = command.json(f"{H100} --top 4", BRIM_CUDA_DRIVER="/no/such/driver.so")
    times = [solution["predicted_seconds"] for solution in plan["solutions"]]
    assert len(times) == 4
    assert times == sorted(times)
    assert plan["product"]["type"] == "bf16"
    assert plan["preference"]["workspace_limit_bytes"] == 32 << 20
    assert_covers_once(plan)
    text = command(H100).stdout
    for words in [plan["solutions"][0]["kernel"], "Utilisation:", "Workspace:"]:
        assert words in text


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--schedule split-k --splits 2 --workspace 1GiB", {"schedule": "split-k", "splits": 2}),
        ("--launch non-persistent", {"launch": "non-persistent"}),
        ("--tile 128x128x64 --workers 50", {"tile_m": 128, "tile_n": 128, "workers": 50}),
        ("--tile 128x128 --workers 50", {"tile_m": 128, "tile_n": 128, "workers": 50}),
        ("--cluster 2x1", {"cluster_m": 2, "cluster_n": 1}),
        ("--schedule two-tile --fixup last-arriver", {"fixup": "last-arriver"}),
        ("--schedule stream-k --data-parallel", {"schedule": "data-parallel"}),
        ("--workspace 0", {"workspace_bytes": 0}),
    ],
)
def test_a_preference_reaches_the_planner(command, flags, expected):
    for solution in command.json(f"{H100} {flags}")["solutions"]:
        assert {key: solution[key] for key in expected} == expected


def test_the_grid_follows_the_budget_and_the_multiplier(command):
    kernel = command.json(H100)["solutions"][0]["kernel"]

    def workers(flags):
        line = f"{H100} --kernel {kernel} --cluster 1x1 --data-parallel --launch static {flags}"
        return command.json(line)["solutions"][0]["workers"]

    assert workers("--compute-units 66") == workers("") // 2
    assert workers("--grid-multiplier 3") == 3 * workers("")


@pytest.mark.parametrize(
    ("text", "value"), [("4096", 4096), ("512KiB", 512 << 10), ("1.5m", 3 << 19), ("2 MB", 2e6)]
)
def test_workspace_units(command, text, value):
    assert command.json(H100, "--workspace", text)["preference"]["workspace_limit_bytes"] == value


def test_a_forced_schedule_that_does_not_fit_says_why(command, tmp_path):
    picture = tmp_path / "plan.svg"
    line = f"{H100} --schedule stream-k --workspace 0"
    plan = command.json(line, "--svg", picture, status=1)
    assert "bytes of workspace" in plan["error"]
    assert plan["solutions"] == []
    (too_large,) = [x for x in plan["rejections"] if "more workspace" in x["reason"]]
    assert too_large["example"]["workspace_bytes"] > 0
    assert too_large["reason"] in command(line, status=1).stdout
    assert not picture.exists()


@pytest.mark.parametrize("line", ["plan --csv", "bench --heaviest 1"])
def test_a_lone_shape_that_cannot_be_done_fails_in_every_form(command, line):
    line = f"{line} 4 4 4 --device cpu --b-type fp64"
    message = command.refuses(line, status=1)
    assert message.startswith("brim: gemm: the type of B (fp64)")


def test_the_opt_in_overrides_a_bare_partition(command):
    plan = command.json(REFERENCE, BRIM_STREAMK_DATA_PARALLEL=1)
    assert plan["partition"]["shared_tiles"] == 0


def test_a_huge_plan_is_summarised_but_not_listed_or_drawn(command, tmp_path):
    line = "plan 524288 98304 128 --device h100"
    plan = command.json(line)
    assert plan["partition"]["tiles"] > 200_000
    assert plan["segments"] is None
    assert "at most 20000 segments" in command.refuses(line, "--svg", tmp_path / "plan.svg")
    assert list(tmp_path.iterdir()) == []
