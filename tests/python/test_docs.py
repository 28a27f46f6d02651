"""Every sh, python and r block of the README and the docs runs, in order, in one directory for each page.

Blocks marked bash build or install the project, or need a cluster.
"""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RUNNERS = {"sh": ["bash", "-e", "-o", "pipefail"], "python": [sys.executable], "r": ["Rscript"]}


def get_code_blocks(page):
    return re.findall(r"^```(sh|python|r)\n(.*?)^```", page.read_text(), re.M | re.S)


@pytest.mark.parametrize(
    "page",
    [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if get_code_blocks(page)],
    ids=lambda page: page.name,
)
def test_examples_run(page):
    for language, runner in RUNNERS.items():
        script = "\n".join(code for kind, code in get_code_blocks(page) if kind == language)
        if "import arviz" in script and sys.version_info < (3, 12):
            pytest.skip("ArviZ 1.x needs Python 3.12")
        if script:
            Path("script").write_text(script)
            process = subprocess.run([*runner, "script"], capture_output=True, text=True, check=False)
            assert process.returncode == 0, process.stderr


def test_links_resolve():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
                assert anchor in [
                    re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
                ], (page.name, anchor)
