#!/usr/bin/env python3
"""Time the discrete algorithms beside pyAgrum, hamon and peapods. A ratio above 1 favours manychain."""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

import versus_hamon
import versus_peapods
import versus_pyagrum

HEADINGS = {
    "exact": "Seconds for exact marginals, beside pyAgrum",
    "tempering": "Effective draws a second on a spin glass, beside hamon",
    "clusters": "Swendsen-Wang sweeps a second, beside peapods",
}


def create_sections(program: Path, directory: Path, data_directory: Path | None) -> dict[str, Iterator[str]]:
    """Return the lines under each heading. Nothing is measured until they are iterated."""
    return {
        HEADINGS["exact"]: versus_pyagrum.generate_lines(program, directory, data_directory),
        HEADINGS["tempering"]: versus_hamon.generate_lines(program, directory),
        HEADINGS["clusters"]: versus_peapods.generate_lines(program),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/bin/manychain"))
    parser.add_argument(
        "--only", nargs="+", choices=HEADINGS, default=list(HEADINGS), help="the comparisons to run (all)"
    )
    parser.add_argument(
        "--data",
        type=Path,
        help=f"a directory with NAME.uai[.evid] for any of {', '.join(versus_pyagrum.DATA_MODELS)}",
    )
    args = parser.parse_args()
    if args.data and not args.data.is_dir():
        parser.error(f"--data {args.data} is not a directory")
    with tempfile.TemporaryDirectory() as directory:
        sections = create_sections(args.program.resolve(), Path(directory), args.data)
        for name in args.only:
            print(f"## {HEADINGS[name]}\n")
            for line in sections[HEADINGS[name]]:
                print(line, flush=True)


if __name__ == "__main__":
    main()
