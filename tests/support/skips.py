"""A pytest plug-in with the option `--no-skips` and the marker `onnxruntime`."""

from importlib.metadata import requires
from importlib.util import find_spec

import pytest
from packaging.requirements import Requirement

SKIP_IS_ALLOWED = pytest.StashKey[bool]()


def is_onnxruntime_required():
    """Return whether the extra `embeddings` installs ONNX Runtime on this Python."""
    return any(
        requirement.name == "onnxruntime" and requirement.marker.evaluate({"extra": "embeddings"})
        for requirement in map(Requirement, requires("fewlabels"))
    )


def pytest_addoption(parser):
    parser.addoption(
        "--no-skips",
        action="store_true",
        help="fail a skipped test, unless it needs ONNX Runtime and this Python has no build of it",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "onnxruntime: skipped where ONNX Runtime is not installed")


def pytest_runtest_setup(item):
    if item.get_closest_marker("onnxruntime") and not find_spec("onnxruntime"):
        item.stash[SKIP_IS_ALLOWED] = not is_onnxruntime_required()
        pytest.skip("needs ONNX Runtime")


def fail_forbidden_skip(report, node):
    is_allowed = node.stash.get(SKIP_IS_ALLOWED, False) or not node.config.getoption("--no-skips")
    if report.skipped and not is_allowed:
        report.outcome = "failed"
        report.longrepr = f"--no-skips forbids this skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return fail_forbidden_skip((yield), item)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """Apply `--no-skips` to modules that skip themselves on import."""
    return fail_forbidden_skip((yield), collector)
