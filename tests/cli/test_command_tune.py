"""brim tune. A preloaded library fakes the times and spoils results, so no clock has a say."""

import pytest

SHAPE = "48 40 200 --device cpu"


@pytest.fixture
def records(tmp_path):
    return tmp_path / "records.txt"


@pytest.fixture(scope="session")
def rigged(preload):
    return preload("rigged_products") | {"BRIM_NUM_THREADS": 2}


def test_a_faster_solution_is_recorded_and_then_applied(command, records, rigged):
    (shape,) = command.json(f"tune {SHAPE} --records", records, **rigged, RIG="fast")["shapes"]
    assert shape["outcome"] == "improved"
    assert shape["default_seconds"] / shape["seconds"] == pytest.approx(2, rel=0.01)
    plan = command(f"plan {SHAPE}", BRIM_TUNE_FILE=records, BRIM_NUM_THREADS=2).stdout
    assert " (tuned)" in plan

    report = command.json(f"bench {SHAPE} --peer none --tuned", records, **rigged, RIG="fast")
    (timed,) = report["suites"][0]["shapes"]
    assert (timed["brim"]["tuned"], timed["brim_best"]["tuned"]) == (False, True)
    assert timed["regret"] == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("way", ["barely", "noise"])
def test_the_default_stays_unless_it_is_beaten_by_more_than_the_noise(
    command, records, rigged, way
):
    (shape,) = command.json(f"tune {SHAPE} --records", records, **rigged, RIG=way)["shapes"]
    assert shape["outcome"] == "default kept"
    assert shape["timed"] > 1


def test_a_wrong_winner_is_reported_and_never_recorded(command, records, rigged):
    result = command(f"tune {SHAPE} --records", records, status=1, **rigged, RIG="wrong")
    assert "FAILED: 48x40x200 NN" in result.stderr
    assert "default kept" in result.stdout


def test_the_budget_is_kept_and_the_next_run_carries_on(command, records, rigged, shape_file):
    shapes = shape_file("m,n,k\n" + "".join(f"{48 + m},40,200\n" for m in range(8)))

    def tune(*more):
        line = "tune --device cpu --records"
        report = command.json(line, records, shapes, *more, **rigged, RIG="fast")
        return [shape["outcome"] for shape in report["shapes"]], report["spent_seconds"]

    outcomes, seconds = tune("--budget", "400ms")
    done = 8 - outcomes.count("no time")
    assert 0 < done < 8
    assert seconds <= 0.4
    outcomes, seconds = tune()
    assert outcomes == ["tuned before"] * done + ["improved"] * (8 - done)
    assert seconds <= 8 - done
    assert tune("--again")[0] == ["improved"] * 8
    assert len(records.read_text().splitlines()) == 1 + 8


def test_a_shape_that_the_budget_is_too_short_for_takes_no_memory_and_stops_no_other(
    command, records, rigged, shape_file
):
    shapes = shape_file("m,n,k\n1000000,1000000,1000000\n48,40,200\n")
    report = command.json("tune --device cpu --records", records, shapes, **rigged, RIG="fast")
    assert [shape["outcome"] for shape in report["shapes"]] == ["no time", "improved"]


def test_a_real_shape_is_tuned_and_listed(command, records):
    result = command(f"tune {SHAPE} --budget 5", BRIM_TUNE_FILE=records)
    assert "[1/1] tuning 48x40x200 NN" in result.stderr
    assert f"set BRIM_TUNE_FILE to {records}" in result.stdout
    records.write_text(records.read_text() + "a stray \x1b[2J line\n")
    listed = command.json("tune --device cpu --list --records", records)["records"]
    assert [(x["line"], x["applied"]) for x in listed] == [(2, True), (3, False)]
    text = command("tune --device cpu --list --records", records).stdout
    assert "line 3: damaged" in text
    assert "\x1b" not in text


def test_what_cannot_be_tuned_is_refused_before_any_work(command, records, shape_file):
    shapes = shape_file("m,n,k\n8,8,8\n")
    for line, more, settings, message in [
        ("tune", [], {}, "give M N K or shape files"),
        ("tune 8 8 8 --budget 0", [], {}, "a positive time"),
        ("tune 8 8 8 --budget soon", [], {}, "a positive time"),
        ("tune 8 8 8 --device h100", [], {}, "can plan but not run"),
        ("tune 8 8 8 --records", [shapes], {}, "something other than records"),
        ("tune 8 8 8 --records", [records / "x"], {}, "cannot write"),
        ("tune 8 8 8 --records", [records], {"BRIM_TUNE_READ_ONLY": 1}, "pins the records"),
        ("tune 8 8 8 --records", [records], {"BRIM_GEMM_WORKERS": 1}, "BRIM_GEMM_WORKERS"),
        ("tune --list --records", [records], {}, "No such file"),
        ("bench --tuned", [records], {}, "No such file"),
    ]:
        assert message in command.refuses(line, *more, **settings)
    assert not records.exists()
    assert shapes.read_text() == "m,n,k\n8,8,8\n"
