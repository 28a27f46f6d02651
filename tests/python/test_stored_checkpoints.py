"""Checkpoints that a release wrote. The files in tests/fixtures are never written again.

The JSON file of each holds what that release printed when it resumed the checkpoint with `steps`.
`user_model` and `user_kernel` were stopped in sampling, `warmup` in warm-up, and the others had finished.
"""

import json
import math
import shutil
from pathlib import Path

import pytest

FIXTURES = sorted((Path(__file__).resolve().parents[1] / "fixtures").glob("checkpoints-*/*.checkpoint"))


@pytest.mark.parametrize("checkpoint", FIXTURES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_stored_checkpoint_resumes_and_extends(checkpoint, program):
    shutil.copytree(checkpoint.parent, ".", dirs_exist_ok=True)
    stored = json.loads(checkpoint.with_suffix(".json").read_text())
    command = f"{stored['command']} --checkpoint {checkpoint.name}"
    if "draws" in stored:
        command += " --weighted-draws"

    def get_estimates(arguments):
        result = program(arguments)
        return result.get("quantities") or result["rows"]

    actual = get_estimates(f"{command} --steps {stored['steps']}")
    assert [[row["mean"], row["mcse"]] for row in actual] == [
        pytest.approx(pair, rel=1e-9) for pair in stored["estimates"]
    ]
    if "draws" in stored:
        last_line = Path("draws.csv").read_text().splitlines()[-1]
        assert list(map(float, last_line.split(","))) == pytest.approx(stored["draws"], rel=1e-9)

    longer = "--steps 2000"
    for extended, fresh in zip(
        get_estimates(f"{command} {longer}"),
        get_estimates(f"{stored['command']} {longer} --seed 2"),
        strict=True,
    ):
        assert abs(extended["mean"] - fresh["mean"]) <= 5 * math.hypot(extended["mcse"], fresh["mcse"])


def test_fixtures_exist():
    assert FIXTURES
