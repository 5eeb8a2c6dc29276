"""A pool of Python processes that each run one job after another.

A cell of the paper's study computes for less time than a new process takes to import its libraries.
A worker reads one JSON request a line, and responds with null or with an error message.
"""

import atexit
import gc
import json
import os
import queue
import shutil
import signal
import subprocess
import sys
import threading
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from fewlabels.base.errors import UserError
from fewlabels.base.files import PACKAGE_DIRECTORY

type Worker = subprocess.Popen[bytes]

# A conda environment lacks this package. Its parent directory cannot go on `sys.path`, because the
# libraries that are installed there would mix with the environment's.
_BOOTSTRAP = """
import sys
from importlib import machinery, util
spec = machinery.PathFinder.find_spec("fewlabels", [sys.argv[1]])
sys.modules["fewlabels"] = package = util.module_from_spec(spec)
spec.loader.exec_module(package)
from fewlabels.pipeline.workers import serve_requests
serve_requests()
"""
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS",
)  # fmt: skip
_INTERRUPTED_MESSAGE = "Interrupted. Run the same command to go on."
# More workers than CPUs would only repeat the imports more often.
_cpu_slots = threading.Semaphore(os.process_cpu_count() or 1)
_interrupted = threading.Event()
_idle_workers: defaultdict[str | None, list[Worker]] = defaultdict(list)


def run_in_worker(
    request: Mapping[str, Any], conda_env: str | None, threads: int, *, isolated: bool
) -> None:
    """Run `execute_request(request)` in a worker, and raise a UserError if it fails.

    An `isolated` job gets a new process, so that no state passes to or from another job.
    """
    is_reusable = not isolated and threads == 1
    with _cpu_slots:
        if _interrupted.is_set():
            raise UserError(_INTERRUPTED_MESSAGE)
        pool = _idle_workers[conda_env] if is_reusable else []
        try:
            worker = pool.pop()
        except IndexError:
            worker = _start_worker(conda_env, threads)
        assert worker.stdin
        assert worker.stdout
        with suppress(OSError):
            worker.stdin.write(json.dumps(request).encode() + b"\n")
            worker.stdin.flush()
        response = worker.stdout.readline()
        if response == b"null\n" and is_reusable:
            pool.append(worker)
            return
        worker.communicate()
        if worker.returncode == -signal.SIGINT:
            _interrupted.set()
            raise UserError(_INTERRUPTED_MESSAGE)
    if not response:
        raise UserError(_log_crash(Path(request["log"]), worker.returncode))
    if message := json.loads(response):
        raise UserError(message)


def _start_worker(conda_env: str | None, threads: int) -> Worker:
    python = [sys.executable]
    if conda_env:
        executable = shutil.which("python", path=os.pathsep.join([f"{conda_env}/bin", conda_env]))
        # -B keeps another Python's bytecode out of the installation; -s keeps ~/.local out.
        python = [str(executable), "-B", "-s"]
    return subprocess.Popen(
        [*python, "-P", "-c", _BOOTSTRAP, PACKAGE_DIRECTORY.parent],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | dict.fromkeys(_THREAD_VARIABLES, str(threads)),
    )


def _log_crash(log: Path, exit_status: int) -> str:
    """Put a message about the worker's exit at the top of the job's log, and return it."""
    if exit_status < 0:
        reason = f"by {signal.Signals(-exit_status).name}"
    else:
        reason = f"with status {exit_status}"
    message = f"The job for {log} was ended {reason}. It may have run out of memory."
    log.write_text(f"{message}\n\n{log.read_text('utf-8') if log.exists() else ''}", "utf-8")
    return message


@atexit.register
def _stop_workers() -> None:
    for pool in _idle_workers.values():
        for worker in pool:
            worker.communicate()


def serve_requests() -> None:
    """Run as a worker until standard input is closed."""
    # The pipes move to new descriptors, so that a job that reads or prints cannot corrupt them.
    requests, responses = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb", 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Jobs create many small long-lived objects, and searching them for cycles wastes time.
    gc.set_threshold(200_000)
    pending: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    is_busy = threading.Event()

    def read_requests() -> None:
        for line in requests:
            is_busy.set()
            pending.put(line)
        if is_busy.is_set():
            # Snakemake was killed. A result written after that could be taken for a current one.
            os._exit(1)
        pending.put(b"")

    threading.Thread(target=read_requests, daemon=True).start()

    from tqdm import tqdm

    from fewlabels.pipeline.jobs.job import execute_request

    # The default lock is a named semaphore, which a killed process leaks.
    tqdm.set_lock(threading.RLock())
    with responses:
        while line := pending.get():
            message = execute_request(json.loads(line))
            sys.stdout.flush()
            is_busy.clear()
            responses.write(json.dumps(message).encode() + b"\n")
            gc.collect()
            gc.freeze()
