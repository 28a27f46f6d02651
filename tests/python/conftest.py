"""These tests run against the installed package and the programs in the build directory."""

import json
import os
import subprocess
import sys
from pathlib import Path

import manychain
import matplotlib
import pytest

matplotlib.use("agg")
ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MANYCHAIN_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    os.environ.update(
        MANYCHAIN_CACHE=str(tmp_path_factory.mktemp("cache")),
        PATH=os.pathsep.join([str(Path(sys.executable).parent), str(BUILD / "bin"), os.environ["PATH"]]),
        CUDA_VISIBLE_DEVICES="",
        MPLBACKEND="agg",
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
        OMPI_MCA_rmaps_base_oversubscribe="1",
        OMPI_MCA_btl="self,vader",
        OMPI_MCA_pml="ob1",
    )


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(ROOT / "examples")


@pytest.fixture
def frame():
    """Also saved as data.csv."""
    data = manychain.simulate("probit", rows=120, columns=3, seed=1).data
    data["y"] = data["y"].map({0: "No", 1: "Yes"})
    data["group"] = ["a", "b,c", "\u00e9"] * 40
    data["flag"] = [True, False, False, False] * 30
    data.to_csv("data.csv", index=False)
    return data


@pytest.fixture
def program():
    """Runs a command line, and returns its JSON without the times."""

    def drop_timings(pairs):
        return {key: value for key, value in pairs if "second" not in key}

    def run(arguments, launcher="manychain", **options):
        process = subprocess.run(
            [*launcher.split(), *arguments.split(), "--format", "json"],
            capture_output=True,
            check=False,
            **options,
        )
        assert process.returncode == 0, process.stderr
        return json.loads(process.stdout, object_pairs_hook=drop_timings)

    return run
