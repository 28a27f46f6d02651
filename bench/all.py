#!/usr/bin/env python3
"""Time manychain beside its peers on the CPU, and write docs/benchmarks.md."""

import argparse
import re
import tempfile
from importlib.metadata import version
from pathlib import Path

import commands
import critical_ising
import posteriors
import scaling
import versus_discrete
import versus_jax
import versus_thrml
from timing import CORES, capture_output, timed

PAGE = Path(__file__).resolve().parents[1] / "docs/benchmarks.md"


def introduction(program: Path, peak_flops: float) -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [
        "an unnamed processor"
    ]
    devices = timed(program, "devices", "--format", "json").result["devices"]
    backend = next(device["backend"] for device in devices if device["device"] == "cpu" and device["usable"])
    peers = ", ".join(
        f"{name} {version(name)}"
        for name in ("JAX", "BlackJAX", "NumPyro", "THRML", "pyAgrum", "hamon", "peapods")
    )
    return f"""# Benchmarks

`make bench` writes this page, and [Performance](performance.md) gives the methods. A ratio above 1 is in
manychain's favour.

- Machine: {len(CORES)} cores of {processor[0]} with `{backend}`, and {peak_flops / 1e9:.0f} GFLOP/s in float.
- Peers: {peers}, and the system's R packages.
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/bin/manychain"))
    parser.add_argument(
        "--data",
        type=Path,
        help="a directory with pima.csv, wells.csv, spam.csv, mite.csv and any UAI models somewhere in it",
    )
    parser.add_argument("--only", help="measure only the sections whose headings match this pattern")
    args = parser.parse_args()
    program = args.program.resolve()
    peak_flops = float(capture_output(program.with_name("peak-flops")))

    earlier = dict(re.findall(r"^## (.*)\n\n((?:\|.*\n|\n)*)", PAGE.read_text(), re.M)) if args.only else {}
    page = [introduction(program, peak_flops)]
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(scratch)
        sections = {
            "Seconds to a precision": posteriors.lines(program, directory, args.data),
            "Millions of rows or updates a second, beside JAX": versus_jax.lines(program, [4096], peak_flops),
            "Millions of updates a second, beside THRML": versus_thrml.lines(program, directory),
            **versus_discrete.create_sections(program, directory, args.data),
            "Gibbs and Swendsen-Wang at the critical point": critical_ising.generate_lines(program),
            "Seconds for each feature": commands.lines(program, directory),
            "Chains, steps and ranks": scaling.lines(program, directory),
        }
        for heading, lines in sections.items():
            if not re.search(args.only or "", heading):
                if heading in earlier:
                    page += [f"## {heading}\n", earlier[heading].rstrip() + "\n"]
                continue
            page.append(f"## {heading}\n")
            for line in lines:
                print(line, flush=True)
                page.append(line)
    PAGE.write_text("\n".join(page))


if __name__ == "__main__":
    main()
