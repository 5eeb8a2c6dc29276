"""Which stages a change of the config, the code or a library reruns."""

import pickle
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from fewlabels.config.settings import Config
from tests.support.code import clear_digest_caches
from tests.support.data import ROOT

# The settings of compute_embeddings name the sentence model, which needs its runtime.
pytestmark = pytest.mark.onnxruntime

TRIALS = {f"run_trials/svm/{name}" for name in Config().strategies}
FITS = {*TRIALS, "fit_references/svm"}
FEATURES = {"compute_tfidf", "compute_lexical", "compute_embeddings"}
STAGES = {*FITS, *FEATURES, "read_corpus", "fit_views", "collect_trials", "draw_figure"}


@pytest.fixture(scope="module")
def compute_settings(tmp_path_factory):
    """Return a function from a config to the settings of STAGES, as the rules declare them."""
    directory = tmp_path_factory.mktemp("rules")
    rule_names = {stage.partition("/")[0] for stage in STAGES}
    (directory / "Snakefile").write_text(
        f"include: {str(ROOT / 'Snakefile')!r}\n"
        "import pickle\n"
        f"stages = {{name: getattr(rules, name).params.stage for name in {rule_names}}}\n"
        "Path('stages.pickle').write_bytes(pickle.dumps(stages))\n"
    )
    subprocess.run([sys.executable, "-m", "snakemake", "--list-rules"], cwd=directory, check=True)
    declarations = pickle.loads((directory / "stages.pickle").read_bytes())

    def compute(config):
        settings = {}
        for stage in STAGES:
            name, *wildcards = stage.split("/")
            settings[stage] = declarations[name].compute_settings(config, Path(stage), *wildcards)
        return settings

    return compute


def find_changed_stages(before, after):
    return {stage for stage in before if before[stage] != after[stage]}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"hybrid_threshold": 0.3}, {"run_trials/svm/hybrid", "collect_trials"}),
        ({"kmeans": "euclidean"}, {"run_trials/svm/hybrid", "run_trials/svm/representative"}),
        ({"C": 1}, FITS),
        ({"stop_words": "none"}, {"compute_tfidf"}),
        ({"seed": 1}, {*FITS, "fit_views", "collect_trials"}),
        ({"m_values": (4, 6, 10)}, {"collect_trials"}),
        ({"classifiers": ("logistic", "svm")}, {"collect_trials"}),
        ({"reuters_mirrors": ("elsewhere",)}, set()),
    ],
)
def test_a_key_reruns_exactly_the_stages_that_read_it(compute_settings, change, expected):
    before, after = compute_settings(Config()), compute_settings(Config(**change))
    assert find_changed_stages(before, after) == expected


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("base/files.py", STAGES),
        ("cli/main.py", set()),
        ("features/tfidf.py", {"compute_tfidf"}),
        ("corpus/reuters.py", {"read_corpus"}),
        (
            "strategies/representative.py",
            {"run_trials/svm/hybrid", "run_trials/svm/representative"},
        ),
        ("models/descent.py", FITS),
        ("study/style.py", {"draw_figure", "collect_trials"}),
    ],
)
def test_an_edit_reruns_only_the_stages_that_import_the_module(
    compute_settings, edit_package, file, expected
):
    before = compute_settings(Config())
    edit_package(file, "LIMIT = 1")
    assert find_changed_stages(before, compute_settings(Config())) == expected


@pytest.mark.parametrize(
    ("library", "rerun", "kept"),
    [("numba", FITS, "read_corpus"), ("matplotlib", {"draw_figure"}, "run_trials/svm/random")],
)
def test_a_new_library_version_reruns_the_stages_that_use_it(
    compute_settings, monkeypatch, library, rerun, kept
):
    before, get_version = compute_settings(Config()), metadata.version
    with monkeypatch.context() as patch:
        patch.setattr(
            metadata, "version", lambda name: "999" if name == library else get_version(name)
        )
        clear_digest_caches()
        changed = find_changed_stages(before, compute_settings(Config()))
    clear_digest_caches()
    assert changed >= rerun
    assert kept not in changed
