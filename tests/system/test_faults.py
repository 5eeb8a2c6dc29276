"""After each injected fault, the same command must finish with the tables of a fault-free run."""

import contextlib
import io
import os
import shutil
import signal
import sys
import tarfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest

from tests.support.polling import wait_until
from tests.support.study import FEWLABELS_COMMAND, Study, assert_tables_equal, run_command

pytestmark = pytest.mark.faults
KILL_COUNT = 12
MEMORY_LIMIT_BYTES = 2**31
REFUSAL_TIMEOUT_SECONDS = 120


class Baseline(NamedTuple):
    """A study that ran without a fault, and how long that took."""

    study: Study
    seconds: float


def create_study(directory):
    return Study(
        directory,
        [*FEWLABELS_COMMAND, "run"],
        features=["tfidf", "lsa"],
        strategies=["random", "representative"],
    )


@pytest.fixture
def study(tmp_path):
    return create_study(tmp_path)


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    study = create_study(tmp_path_factory.mktemp("baseline"))
    study.run()
    # Only a second run is timed, because the first may have to fill Numba's cache.
    start = time.perf_counter()
    create_study(tmp_path_factory.mktemp("timed")).run()
    return Baseline(study, time.perf_counter() - start)


def assert_recovers(study, baseline):
    study.run()
    assert_tables_equal(study.read_tables(), baseline.study.read_tables())
    assert not list(study.directory.glob("**/.*.partial.*"))


@pytest.mark.parametrize("index", range(KILL_COUNT))
def test_a_run_recovers_from_sigkill(study, baseline, index):
    with study.start() as process:
        time.sleep(baseline.seconds * (index + 0.5) / KILL_COUNT)
        # For an odd index only Snakemake is killed, and its workers must exit by themselves.
        kill = os.kill if index % 2 else os.killpg
        with contextlib.suppress(ProcessLookupError):
            kill(process.pid, signal.SIGKILL)
    assert_recovers(study, baseline)


def test_a_concurrent_run_is_refused_and_the_first_finishes(study, baseline):
    with study.start() as first:
        assert wait_until((study.results / "settings").exists, 120)
        # Suspended, the first run holds its lock however slowly the second starts.
        first.send_signal(signal.SIGSTOP)
        try:
            assert "Another run" in study.run(fails=True)
        finally:
            first.send_signal(signal.SIGCONT)
    assert first.returncode == 0
    assert_recovers(study, baseline)


@pytest.mark.parametrize(
    "pattern",
    [
        "corpus/labels.npz",
        "corpus/documents.parquet",
        "settings/collect_trials.json",
        "features/tfidf.npz",
        "views/*/*",
        "trials/**/*.parquet",
        "curves.parquet",
        "figures/f1.png",
    ],
)
def test_a_truncated_file_is_recomputed(study, baseline, pattern):
    shutil.copytree(baseline.study.directory, study.directory, dirs_exist_ok=True)
    path = next(study.results.glob(pattern))
    truncated_size = path.stat().st_size // 2
    os.truncate(path, truncated_size)
    output = study.run(fails=None)
    assert f"{path.name} was damaged" in output or path.stat().st_size > truncated_size, output
    assert_recovers(study, baseline)


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root on Linux")
@pytest.mark.parametrize("kilobytes", [60, 300, 900, 1500])
def test_a_full_disk_is_reported_and_the_run_finishes_with_more_space(
    tmp_path, baseline, kilobytes
):
    run_command(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k", "tmpfs", tmp_path], "/")
    try:
        study = create_study(tmp_path)
        assert "No space left" in run_command(study.build_command(), tmp_path, fails=True)
        run_command(["mount", "-o", "remount,size=100m", tmp_path], "/")
        assert_recovers(study, baseline)
    finally:
        run_command(["umount", "--lazy", tmp_path], "/")


def test_a_run_recovers_from_sigkill_during_the_download(study, reuters, monkeypatch):
    monkeypatch.delenv("FEWLABELS_REUTERS")
    monkeypatch.delenv("FEWLABELS_CORPORA", raising=False)
    archive, stalled, killed = io.BytesIO(), threading.Event(), threading.Event()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(reuters, "reuters")
    body = archive.getvalue()

    class StallingHandler(BaseHTTPRequestHandler):
        """Sends half of the archive in the first response, and all of it in later ones."""

        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if stalled.is_set() else body[: len(body) // 2])
            stalled.set()
            killed.wait()

    with ThreadingHTTPServer(("127.0.0.1", 0), StallingHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mirror = f"http://127.0.0.1:{server.server_port}/"
        study.config = {"study": "small", "reuters_mirrors": mirror, "trials": 2, "rounds": 2}
        with study.start() as process:
            stalled.wait(120)
            os.killpg(process.pid, signal.SIGKILL)
        killed.set()
        assert stalled.is_set()
        study.run()
        server.shutdown()
    assert not list(study.directory.glob("**/.*.partial.*"))
    # Table 1 of the paper.
    assert "earn,3775" in (study.results / "tables" / "topics.csv").read_text()


def assert_refused_within_memory_limit(command, directory, expected_limit):
    import resource  # Windows lacks it, and must still collect this module.

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))

    output = run_command(
        command, directory, fails=True, preexec_fn=limit_memory, timeout=REFUSAL_TIMEOUT_SECONDS
    )
    assert expected_limit in output
    assert "Traceback" not in output


@pytest.mark.parametrize(
    ("row", "row_count", "expected_limit"),
    [
        pytest.param("some words here,a", 2_000_001, "2,000,000", id="rows"),
        pytest.param("word " * 1_000_001 + ",a", 1, "5,000,000", id="characters"),
        pytest.param("word {0},class{0}\nterm {0},class{0}", 1001, "1,000", id="classes"),
        pytest.param("", 0, "2,147,483,648", id="bytes"),
    ],
)
def test_a_table_over_a_limit_is_refused(tmp_path, row, row_count, expected_limit):
    path = tmp_path / "table.csv"
    path.write_text("\n".join(["text,label", *map(row.format, range(row_count)), ""]))
    if not row_count:
        os.truncate(path, 2**31 + 1)
    command = [*FEWLABELS_COMMAND, "suggest", path, "--text-column", "text", "--features", "lsa"]
    assert_refused_within_memory_limit(command, tmp_path, expected_limit)


def test_a_study_over_the_trial_limit_is_refused(study):
    study.config["trials"] = 100_000
    assert_refused_within_memory_limit(study.build_command(), study.directory, "200,000")
