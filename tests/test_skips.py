import pytest

from tests.support import skips

MARKED = "@pytest.mark.onnxruntime\ndef test_it(): pass"


@pytest.fixture
def run_test(pytester, monkeypatch):
    """Return a function that runs a test module and returns its only outcome."""

    def run(source, *options, is_installed=False, is_required=False):
        version = ">=" if is_required else "<"
        requirement = f"onnxruntime; python_version {version} '3' and extra == 'embeddings'"
        monkeypatch.setattr(skips, "requires", lambda _: ["numpy", requirement])
        monkeypatch.setattr(skips, "find_spec", lambda _: is_installed)
        pytester.makepyfile(f"import pytest\n{source}")
        result = pytester.runpytest_inprocess("--strict-markers", *options, plugins=[skips])
        (outcome,) = result.parseoutcomes().keys() - {"warnings"}
        return outcome

    return run


def test_a_marked_test_runs_only_with_onnxruntime(run_test):
    assert run_test(MARKED, "--no-skips", is_installed=True) == "passed"
    assert run_test(MARKED, is_required=True) == "skipped"


def test_no_skips_allows_the_marker_only_where_onnxruntime_is_no_dependency(run_test):
    assert run_test(MARKED, "--no-skips") == "skipped"
    assert run_test(MARKED, "--no-skips", is_required=True) == "errors"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("def test_it(): pytest.skip('needs ONNX Runtime')", "failed"),
        (f"@pytest.mark.skipif(True, reason='other')\n{MARKED}", "errors"),
        ("pytest.importorskip('no_such_module')\ndef test_it(): pass", "errors"),
    ],
)
def test_no_skips_fails_every_other_skip(run_test, source, expected):
    assert run_test(source) == "skipped"
    assert run_test(source, "--no-skips") == expected
