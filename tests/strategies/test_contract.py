"""The contract that every strategy meets, whether built in or from the examples."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from fewlabels.base.errors import UserError
from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import ALL_CLASSES, Config
from fewlabels.learning.learner import Learner
from fewlabels.models.classifier import ClassNames
from fewlabels.strategies.catalogue import BUILT_IN_STRATEGIES, CONFIG_KEYS
from fewlabels.strategies.loading import Strategy, load_strategy
from fewlabels.study.trial import Task, run_trial
from tests.support.data import ROOT
from tests.support.recording_config import RecordingConfig

STRATEGIES = [*BUILT_IN_STRATEGIES, f"{ROOT / 'examples' / 'own_strategy.py'}:half_and_half"]


def make_degenerate_pool(kind, rng, class_count, row_count=45):
    y = np.arange(row_count) % class_count
    x = rng.random((row_count, 12)) * (rng.random((row_count, 12)) < 0.5)
    if kind == "repeats":
        x = x[rng.integers(3, size=row_count)]
    elif kind == "zeros":
        x[rng.random(row_count) < 0.7] = 0
    elif kind == "all equal":
        x[:] = 0
    elif kind == "empty margin":
        x = 0.01 * x + 30 * np.eye(12)[y] * rng.uniform(1, 9, (row_count, 1))
    term_count = rng.choice([0, 7, 12])
    return Vectors(csr_array(x[:, :term_count]), x[:, term_count:].astype(np.float32)), y


def collect_batches(strategy, pool, y, start, round_count):
    task = Task(ALL_CLASSES, 0, pool, y, pool, y)
    trial = run_trial(task, load_strategy(strategy), 6, Config(start=start, rounds=round_count))
    return [picks.tolist() for picks, _ in trial]


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("kind", ["plain", "repeats", "zeros", "all equal", "empty margin"])
@pytest.mark.filterwarnings("error")
def test_every_round_selects_m_new_documents_until_the_pool_is_empty(strategy, kind):
    rng = np.random.default_rng(len(kind))
    for class_count, start in [
        (2, "balanced"),
        (2, "cold"),
        (3, "balanced"),
        (5, "cold"),
        (1, "cold"),
    ]:
        pool, y = make_degenerate_pool(kind, rng, class_count, row_count=43)
        batches = collect_batches(strategy, pool, y, start, round_count=20)
        assert [len(batch) for batch in batches] == [6] * 7 + [1]
        assert sorted(i for batch in batches for i in batch) == list(range(43))


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("class_count", [2, 4])
def test_scrambling_hidden_labels_changes_no_pick(strategy, class_count):
    rng = np.random.default_rng(class_count)
    pool, y = make_degenerate_pool("plain", rng, class_count, row_count=90)
    batches = collect_batches(strategy, pool, y, "cold", round_count=5)
    hidden = np.setdiff1d(np.arange(90), np.concatenate(batches[:-1]))
    y[hidden] = (y[hidden] + rng.integers(1, class_count, size=len(hidden))) % class_count
    assert collect_batches(strategy, pool, y, "cold", round_count=5) == batches


@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("classifier", ["logistic", "mine.py:bayes"])
def test_any_classifier_works_starting_from_class_names_alone(
    strategy, classifier, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "mine.py").write_text("from sklearn.naive_bayes import MultinomialNB as bayes")
    pool, y = make_degenerate_pool("plain", np.random.default_rng(0), 3)
    task = Task(ALL_CLASSES, 0, pool, y, pool, y, ClassNames(pool[np.arange(3)], np.arange(3)))
    trial = run_trial(task, load_strategy(strategy), 4, Config(rounds=2), classifier)
    assert len({pick for picks, _ in trial for pick in picks}) == 12


@pytest.mark.parametrize("strategy", BUILT_IN_STRATEGIES)
@pytest.mark.parametrize("start", ["balanced", "cold"])
@pytest.mark.parametrize("class_count", [2, 4])
def test_a_strategy_reads_exactly_the_config_keys_that_it_declares(strategy, start, class_count):
    config = RecordingConfig()
    function = load_strategy(strategy).function
    recording = Strategy(strategy, lambda state: function(replace(state, config=config)))
    pool, y = make_degenerate_pool("plain", np.random.default_rng(0), class_count)
    list(run_trial(Task(ALL_CLASSES, 0, pool, y, pool, y), recording, 4, Config(start=start)))
    assert config.read_keys == set(CONFIG_KEYS[strategy])


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_excluded_documents_are_never_picked(strategy):
    pool, y = make_degenerate_pool("plain", np.random.default_rng(0), 2)
    learner = Learner(pool, Config(), ("topic", 0))
    learner.teach(np.arange(4), y[:4])
    assert set(learner.select_batch(load_strategy(strategy), 5, np.arange(4, 38))) < set(
        range(38, 45)
    )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return state.unlabelled[:2]", "returned 2 documents"),
        ("return None", "returned None"),
        ("return [5, 5, 6]", "the same document twice"),
        ("return [0, 5, 6]", "0, which is not an unlabelled document"),
        ("return [-1, 5, 6]", "-1, which is not"),
        ("return state.distance[:3]", "values of type float"),
        ("return 1 / 0", "failed in mine.py, line 2: ZeroDivisionError"),
    ],
)
def test_an_invalid_strategy_is_reported_by_name(tmp_path, body, message):
    (tmp_path / "mine.py").write_text(f"def clever(state):\n    {body}\n")
    pool, y = make_degenerate_pool("plain", np.random.default_rng(0), 2)
    learner = Learner(pool, Config(), ("topic", 0))
    learner.teach(np.arange(4), y[:4])
    with pytest.raises(UserError, match=f'Strategy "clever".*{message}'):
        learner.select_batch(load_strategy(f"{tmp_path / 'mine.py'}:clever"), 3)
