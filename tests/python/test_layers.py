"""tools/check_layers.py, on small trees with one planted violation each."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).parents[2] / "tools/check_layers.py"
VALID_TREE = {
    "kernels/launch/registry.hpp": 'registry.add({"hmc", "hmc"}, Continuous<Hmc>());',
    "host/core/text.hpp": "",
    "host/cli/request.hpp": "",
    "host/driver/driver.hpp": '#include "host/core/text.hpp"\n#include <vector>\nload("hmc");',
}


@pytest.mark.parametrize(
    ("path", "text", "expected_message"),
    [
        ("host/api/sample.cpp", '#include "host/driver/driver.hpp"', None),
        ("host/models/model.hpp", '#include "host/driver/driver.hpp"', "not in a lower layer"),
        ("host/models/model.hpp", '#include "../driver/driver.hpp"', "not in a lower layer"),
        ("host/python/core.cpp", "#include <host/cli/request.hpp>", "not in a lower layer"),
        ("kernels/launch/module.hpp", '#include "host/core/text.hpp"', "not in a lower layer"),
        ("host/unlisted/file.hpp", "", "not listed"),
        ("host/models/model.cpp", 'if (spec.name == "hmc") return;', "sampler's name"),
    ],
)
def test_reports_only_violations(tmp_path, path, text, expected_message):
    for name, contents in (VALID_TREE | {path: text}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(contents)
    result = subprocess.run([sys.executable, CHECKER, tmp_path], capture_output=True, text=True, check=False)
    assert result.returncode == (0 if expected_message is None else 1)
    assert (expected_message or "") in result.stderr
