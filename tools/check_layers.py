#!/usr/bin/env python3
"""Fail if a file includes a header from a higher layer, or if host code compares a sampler's name."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. The directories of one layer are joined by '|', and may not include each other.
LAYERS = {
    "kernels": "exec math random distributions models integrators samplers accumulators adaptation launch "
    "compiler include",
    "host": "include core io runtime compiler inference em models samplers diagnostics exact driver simulate "
    "claims output api cli|python mpi",
}
RANKS = {
    f"{tree}/{directory}": (tree_rank, rank)
    for tree_rank, (tree, layers) in enumerate(LAYERS.items())
    for rank, layer in enumerate(layers.split())
    for directory in layer.split("|")
}
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)[">]', re.MULTILINE)
REGISTERED_NAME = re.compile(r'registry\.add\w*\(\s*\{"([^":]+)')


def get_directory(path: str) -> str:
    return "/".join(path.split("/")[:2])


def resolve_include(root: Path, including_file: Path, name: str) -> str | None:
    """Return the header's path relative to `root`, or None if it is not part of the project."""
    for base in (including_file.parent, root, root / "host/include", root / "kernels/include"):
        if (base / name).is_file() and (path := (base / name).resolve()).is_relative_to(root):
            return path.relative_to(root).as_posix()
    return None


def find_upward_includes(root: Path, file: Path) -> Iterator[str]:
    directory = get_directory(file.relative_to(root).as_posix())
    if directory not in RANKS:
        yield f"{directory} is not listed in LAYERS"
        return
    for name in INCLUDE.findall(file.read_text()):
        header = resolve_include(root, file, name)
        if header is None or get_directory(header) == directory:
            continue
        if get_directory(header) not in RANKS or RANKS[get_directory(header)] >= RANKS[directory]:
            yield f"includes {header}, which is not in a lower layer"


def find_name_comparisons(file: Path, sampler_names: set[str]) -> Iterator[str]:
    literal = '"(?:{})(?::[^"]*)?"'.format("|".join(map(re.escape, sampler_names)))
    comparison = rf"(?:[=!]=|(?:starts_with|ends_with|contains|find)\()\s*{literal}|{literal}\s*[=!]="
    for match in re.finditer(comparison, file.read_text()):
        yield f"compares a sampler's name: {match[0]}"


def find_violations(root: Path) -> Iterator[str]:
    sampler_names = set(REGISTERED_NAME.findall((root / "kernels/launch/registry.hpp").read_text()))
    for tree in LAYERS:
        for file in sorted(root.glob(f"{tree}/*/**/*.*")):
            for violation in (*find_upward_includes(root, file), *find_name_comparisons(file, sampler_names)):
                yield f"{file.relative_to(root)}: {violation}"


def main() -> int:
    root = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1]).resolve()
    violations = list(find_violations(root))
    for violation in violations:
        print(violation, file=sys.stderr)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
