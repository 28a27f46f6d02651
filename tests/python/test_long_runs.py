"""Real processes that are killed, and real MPI ranks."""

import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import manychain
import pytest

KILL_COUNT = 50
RUN = "sample logit data.csv --seed 3 --chains 300 --warmup 300 --steps 300"
SAVING = "--checkpoint saved --checkpoint-every 0.01"
ENDLESS = "sample logit data.csv --seed 3 --chains 300 --warmup 20 --steps 1e7 --format json"
NO_WARM_UP = "sample potts 3x3 --values 2 --coupling 0.1 --seed 1 --chains 128 --warmup 0"
SAVING_ON_REQUEST = "--checkpoint saved --checkpoint-every 1000"


def make_launcher(count):
    return f"mpirun -n {count} manychain-mpi"


def start_process(command, **options):
    return subprocess.Popen(command.split(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_for_saves(count):
    seen = set()

    def has_enough_saves():
        if Path("saved").exists():
            seen.add(Path("saved").stat().st_mtime_ns)
        return len(seen) >= count

    wait_until(has_enough_saves)


def get_child_pids(process):
    return [
        int(word)
        for path in Path(f"/proc/{process.pid}/task").glob("*/children")
        for word in path.read_text().split()
    ]


def test_randomly_killed_run_matches_uninterrupted_run(frame, program):
    """Each round is killed until it gets through, so that kills land in every phase."""
    launcher = str(Path(manychain.__file__).with_name("bin") / "manychain")  # with no Python to start
    start_time = time.monotonic()
    expected = program(f"{RUN} --draws uninterrupted.csv", launcher)
    seconds = time.monotonic() - start_time
    generator = random.Random(1)
    kill_count = 0
    while kill_count < KILL_COUNT:
        for attempt in range(1000):
            process = start_process(
                f"{launcher} {RUN} {SAVING} --draws broken.csv --threads {1 + attempt % 2}"
            )
            time.sleep(generator.random() * seconds * (0.2 + 0.04 * attempt))
            process.send_signal(
                generator.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
            )
            errors = process.communicate()[1]
            if Path("broken.csv").exists():
                break
            assert process.returncode < 0 or process.returncode == 130, errors
            kill_count += 1
        assert Path("broken.csv").read_bytes() == Path("uninterrupted.csv").read_bytes()
        assert program(f"{RUN} {SAVING} --draws broken.csv", launcher) == expected
        assert not [*Path().glob("*-part"), *Path().glob("*-lock")]
        for name in ("saved", "broken.csv"):
            Path(name).unlink()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_prints_partial_result(frame, number):
    process = start_process(
        f"manychain {ENDLESS} {SAVING} --draws-chains 1 --thin 10 --quantities x1 --draws draws.csv"
    )
    wait_for_saves(6)
    process.send_signal(number)
    result = json.loads(process.communicate()[0])
    assert (process.returncode, result["partial"], result["converged"]) == (130, True, False)
    assert result["quantities"][0]["mcse"] > 0
    assert not Path("draws.csv").exists()


def test_second_signal_ends_slow_step(frame):
    kernel = "hmc:leapfrog=4096:step-size=0.001"
    process = start_process(
        f"manychain sample logit data.csv --kernel {kernel} --chains 5e5 --threads 1 {SAVING}"
    )
    wait_for_saves(1)
    process.send_signal(signal.SIGINT)
    first_line = process.stderr.readline()
    process.send_signal(signal.SIGINT)
    process.communicate()
    assert b"Ctrl-C again" in first_line
    assert process.returncode == 130


def test_sigint_during_compilation_removes_temporary_files(tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    Path("data.json").write_text('{"J": 1, "y": [1], "sigma": [2]}')
    process = start_process(
        "manychain sample examples/models/eight_schools.hpp data.json",
        env=os.environ | {"TMPDIR": str(scratch), "MANYCHAIN_CACHE": "cache"},
        start_new_session=True,
    )
    while not any(scratch.glob("manychain-*/*")):
        assert process.poll() is None
        time.sleep(0.01)
    os.killpg(process.pid, signal.SIGINT)
    process.communicate()
    assert process.returncode == 130
    assert not any(scratch.iterdir())


def test_result_is_independent_of_rank_count(frame, program):
    comparison = "compare potts 4x4 --values 3 --coupling 0.3 --kernels gibbs,tempered-gibbs --seed 1"
    data = Path("data.csv").read_bytes()
    expected = program("sample probit - --seed 1 --draws alone.npz", input=data)
    for count in (1, 2, 3):
        assert (
            program("sample probit - --seed 1 --draws spread.npz", make_launcher(count), input=data)
            == expected
        )
        assert Path("spread.npz").read_bytes() == Path("alone.npz").read_bytes()
    assert program(comparison, make_launcher(2)) == program(comparison)


@pytest.mark.parametrize(
    "kernel", ["exact", "blocked-gibbs:max-table=27", "swendsen-wang", "parallel-tempering"]
)
def test_sweep_kernels_are_independent_of_rank_count(program, kernel):
    arguments = f"sample potts 4x4 --values 3 --coupling 1 --kernel {kernel} --seed 1"
    assert program(arguments, make_launcher(2)) == program(arguments)


def test_init_and_its_control_run_work_across_ranks(program):
    Path("init.json").write_text('[{"x": [3, 1]}, {"x": [0, -5]}, {"x": [1, 1]}]')
    arguments = "sample gaussian --init init.json --seed 1"
    assert program(arguments, make_launcher(2)) == program(arguments)


def test_killed_rank_aborts_job_and_checkpoint_resumes(frame, program):
    job = start_process(f"{make_launcher(2)} {ENDLESS} {SAVING}")
    wait_for_saves(6)
    os.kill(get_child_pids(job)[-1], signal.SIGKILL)
    assert job.communicate(timeout=60)[0] == b""
    assert job.returncode != 0

    job = start_process(f"{make_launcher(3)} {ENDLESS} {SAVING}")
    wait_for_saves(3)
    for rank in get_child_pids(job):
        os.kill(rank, signal.SIGTERM)
    steps = json.loads(job.communicate(timeout=60)[0])["run"]["steps"]
    assert job.returncode == 130

    longer = ENDLESS.replace("1e7", str(2 * steps + 2)).removesuffix(" --format json")
    resumed, uninterrupted = (
        program(arguments)["quantities"] for arguments in (f"{longer} --checkpoint saved", longer)
    )
    assert [(row["mean"], row["mcse"]) for row in resumed] == [
        (row["mean"], row["mcse"]) for row in uninterrupted
    ]


def start_job_without_periodic_saves():
    """Returns mpirun's process after the first save, which precedes all steps."""
    job = start_process(f"{make_launcher(2)} {NO_WARM_UP} --steps 1e7 --format json {SAVING_ON_REQUEST}")
    wait_for_saves(1)
    return job


def get_saved_step_count():
    done = subprocess.run(
        f"manychain {NO_WARM_UP} --steps 2 {SAVING_ON_REQUEST}".split(),
        capture_output=True,
        text=True,
        check=False,
    )
    match = re.search(r"has (\d+) steps already", done.stderr)
    assert match, done.stderr
    return int(match[1])


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT])
def test_signal_to_mpirun_saves_checkpoint(number):
    job = start_job_without_periodic_saves()
    job.send_signal(number)
    output = job.communicate(timeout=60)[0]
    assert job.returncode != 0
    step_count = get_saved_step_count()
    if number == signal.SIGUSR1:
        assert (job.returncode, json.loads(output)["run"]["steps"]) == (130, step_count)


def test_sigcont_to_mpirun_saves_and_continues():
    job = start_job_without_periodic_saves()
    for _ in range(2):
        previous_time = Path("saved").stat().st_mtime_ns
        job.send_signal(signal.SIGCONT)
        wait_until(lambda previous_time=previous_time: Path("saved").stat().st_mtime_ns != previous_time)
    job.send_signal(signal.SIGUSR1)
    job.communicate(timeout=60)
    assert job.returncode == 130


def test_ranks_divide_machine_memory():
    def get_available_gigabytes(launcher):
        command = f"{launcher} sample gaussian --dimension 4096 --kernel gibbs --chains 6e7 --device cpu"
        errors = start_process(command, text=True).communicate(timeout=60)[1]
        return float(re.search(r"chains need [\d.]+ GB, \D*([\d.]+) GB", errors)[1])

    assert get_available_gigabytes(make_launcher(2)) == pytest.approx(
        get_available_gigabytes("manychain") / 2, abs=0.1
    )


def test_python_with_closed_streams_keeps_draws_intact():
    options = {"kernel": "gibbs", "dimension": 2, "chains": 512, "warmup": 20, "steps": 450, "seed": 1}
    script = f"""
import contextlib, os, manychain
os.closerange(0, 3)
fit = manychain.sample("gaussian", keep_draws=True, checkpoint="saved", **{options})
for descriptor in range(3):
    with contextlib.suppress(OSError):
        os.write(descriptor, 100 * b"printed text")
fit.draws.values.tofile("actual")
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    expected = manychain.sample("gaussian", keep_draws=True, **options).draws.values
    assert Path("actual").read_bytes() == expected.tobytes()


def test_ranks_print_each_message_once():
    for arguments, status, text in [
        ("--version", 0, "manychain 0"),
        ("sample probit none.csv", 2, "none.csv"),
        ("sample --bad", 2, "manychain:"),
    ]:
        done = subprocess.run(
            f"{make_launcher(2)} {arguments}".split(), capture_output=True, text=True, check=False, timeout=60
        )
        assert done.returncode == status
        assert (done.stdout + done.stderr).count(text) == 1
