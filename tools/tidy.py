#!/usr/bin/env python3
"""Run clang-tidy over every source file of a configured build. Usage: tools/tidy.py BUILD [PATTERN]"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nanobind

ROOT = Path(__file__).resolve().parents[1]
# Earlier versions search the libraries' headers too, and take three times as long.
CLANG_TIDY = "clang-tidy-22"
# The analyser's default depth takes minutes in the libraries' templates.
SHALLOW_ANALYSIS = ["-Xclang", "-analyzer-config", "-Xclang", "mode=shallow,max-nodes=8000"]


def standard_library() -> str:
    """clang would take the headers of the distribution's GCC, which may be older than the build's."""
    runtime = subprocess.check_output([os.environ.get("CXX", "c++"), "-print-libgcc-file-name"], text=True)
    return f"--gcc-install-dir={Path(runtime.strip()).resolve().parent}"


def cuda_as_cpp(words: list[str]) -> list[str]:
    """clang cannot read current CUDA headers as CUDA, but the host side of a .cu file is plain C++."""
    toolkit = Path(words[0]).resolve().parents[1] / "include"
    return [
        *(word for word in words if word.startswith("-D")),
        f"-I{ROOT}",
        *("-x", "c++", "-std=c++20", f"-isystem{toolkit}", f"-isystem{toolkit / 'cccl'}"),
        *("-D__launch_bounds__(...)=", "-DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP"),
        *("-include", "tests/support/emulated_warp.hpp", "-isystem/usr/include/eigen3"),
        *("-DCudaHardware=EmulatedWarp", "-D__shfl_sync(mask,value,lane)=(value)"),
    ]


def compiler_options(build: Path) -> dict[tuple[str, str], list[str]]:
    """One set of options for each source file and each model header that it is built with."""
    found: dict[tuple[str, str], list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        source = entry["file"]
        if source.endswith(".cu"):
            found.setdefault((source, ""), cuda_as_cpp(words))
        else:
            model = next((word for word in words if word.startswith("-DMANYCHAIN_MODEL_HEADER")), "")
            if source.endswith("emulated_module.cpp"):
                model = ""  # its models are checked as CPU modules
            found.setdefault(
                (source, model), [word for word in words[1 : words.index("-o")] if word != "-Werror"]
            )
    return found


def python_module(options: list[str], scratch: Path) -> tuple[str, list[str]]:
    """Only pip builds these sources, so they borrow the program's options."""
    source = scratch / "unity_python.cxx"
    source.write_text("".join(f'#include "{path}"\n' for path in sorted(ROOT.glob("host/python/*.cpp"))))
    return str(source), [
        *options,
        f"-isystem{nanobind.include_dir()}",
        f"-isystem{sysconfig.get_path('include')}",
    ]


def passes(source: str, options: list[str], scratch: Path) -> bool:
    if Path(source).name.startswith("unity_") and "-tests.dir" not in source:
        # Under this name, the analyser also looks into the sources that a file includes. In tests it is slow.
        source = str(shutil.copy(source, Path(tempfile.mkdtemp(dir=scratch)) / "UnifiedSource.cpp"))
    command = [
        CLANG_TIDY,
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        source,
        "--",
        *options,
        standard_library(),
        *SHALLOW_ANALYSIS,
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    jobs = [(key[0], options) for key, options in compiler_options(Path(sys.argv[1])).items()]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        jobs.append(
            python_module(
                next(
                    options
                    for source, options in jobs
                    if "/program.dir/" in source or source.endswith("cli/main.cpp")
                ),
                Path(scratch),
            )
        )
        wanted = [job for job in jobs if len(sys.argv) < 3 or re.search(sys.argv[2], job[0])]
        results = list(pool.map(lambda job: passes(job[0], job[1], Path(scratch)), wanted))
    print(f"clang-tidy: {sum(results)} of {len(results)} compilations are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
