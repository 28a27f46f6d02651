#!/usr/bin/env python3
"""Print what the compiled GPU code says of the hot kernels. It needs cuobjdump and nvdisasm, and no GPU."""

import argparse
import re
import subprocess
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from timing import capture_output, table

PANEL_ROW_COUNT = 16
UPDATES_PER_GENERATOR_BLOCK = 2

Loop = list[str]


def find_loops(code: str) -> Iterator[Loop]:
    """The instructions from the target of each backward branch to the branch, less those of inner loops."""
    listed = {int(address, 16): text for address, text in re.findall(r"/\*([0-9a-f]{4,})\*/ +(.*?);", code)}
    branches = ((re.search(r"BRA .*?0x([0-9a-f]+)", text), end) for end, text in listed.items())
    loops = [
        {address for address in listed if int(target[1], 16) <= address <= end}
        for target, end in branches
        if target and int(target[1], 16) < end
    ]
    for loop in loops:
        yield [listed[address] for address in loop.difference(*(inner for inner in loops if inner < loop))]


def count_opcodes(opcode: str, loop: Loop) -> int:
    return sum(opcode in text for text in loop)


def is_row_loop(loop: Loop) -> bool:
    return count_opcodes("HMMA", loop) > 0 and count_opcodes("MUFU", loop) >= PANEL_ROW_COUNT


def count_reduced_row(loops: list[Loop]) -> float:
    """The reduced force converts two slopes to FP16 at a time, and none back."""
    reduced = (loop for loop in loops if is_row_loop(loop) and not count_opcodes("HADD2", loop))
    return min(len(loop) / (2 * count_opcodes("F2FP", loop)) for loop in reduced)


def count_exact_row(loops: list[Loop]) -> float:
    """For HMC, the longest loop is the one that computes the log density too."""
    return max(len(loop) for loop in loops if is_row_loop(loop)) / PANEL_ROW_COUNT


def count_site_update(loops: list[Loop]) -> float:
    """The longest of the unthinned loops, which have exponentials and no branch but their own."""
    unthinned = (
        loop for loop in loops if count_opcodes("MUFU.EX2", loop) and count_opcodes("BRA", loop) == 1
    )
    return max(map(len, unthinned)) / UPDATES_PER_GENERATOR_BLOCK


# The label, the module, the kernel's class, the size classes, and how to count its loop.
LOOPS: list[tuple[str, str, str, tuple[int, ...], Callable[[list[Loop]], float]]] = [
    ("logit hmc, reduced force", "logit", "Hmc", (8, 32, 64), count_reduced_row),
    ("logit hmc, density and gradient", "logit", "Hmc", (8, 32, 64), count_exact_row),
    ("probit hmc, reduced force", "probit", "Hmc", (8, 64), count_reduced_row),
    ("probit hmc, density and gradient", "probit", "Hmc", (8, 64), count_exact_row),
    ("probit gibbs", "probit", "LatentGibbs", (8, 32, 64), count_exact_row),
    ("potts gibbs, unthinned", "potts", "ConditionalUpdate<.*::Gibbs>", (4,), count_site_update),
]


@cache
def dump_functions(module: Path, option: str) -> list[str]:
    mangled = capture_output("cuobjdump", "-arch", "sm_90", option, module)
    return subprocess.check_output(["c++filt"], input=mangled, text=True).split("Function")[1:]


def make_rows(module_directory: Path) -> Iterator[list[object]]:
    for label, module, kernel, size_classes, count_instructions in LOOPS:
        for size_class in size_classes:
            name = re.compile(rf"(?=.*float, {size_class}u>)(?=.*::{kernel})")
            usage, code = (
                next(filter(name.match, dump_functions(module_directory / f"{module}-cuda.so", option)))
                for option in ("--dump-resource-usage", "-sass")
            )
            registers, stack = (int(re.findall(rf"{key}:(\d+)", usage)[0]) for key in ("REG", "STACK"))
            yield [label, size_class, registers, stack, count_instructions(list(find_loops(code)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", type=Path, default=Path("build/lib/manychain"))
    header = ["Loop", "Size class", "Registers", "Stack bytes", "Instructions a row or update"]
    print("\n".join(table(1, header, make_rows(parser.parse_args().modules))))


if __name__ == "__main__":
    main()
