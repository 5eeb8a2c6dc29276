import re
from typing import get_args

import pytest

from fewlabels.base.errors import UserError
from fewlabels.config.loading import read_config_file, validate_config
from fewlabels.config.settings import Config
from fewlabels.pipeline import grid
from fewlabels.pipeline.studies import load_studies
from tests.support.data import ROOT, generate_rows, write_csv

TABLE = (
    "corpus: table.csv\ntext_columns: text\nlabel_column: label\npool_size: 100\ntest_size: 100\n"
)


@pytest.fixture
def studies(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "table.csv", generate_rows())

    def loaded(text, **overrides):
        (tmp_path / "config.yaml").write_text(text)
        return load_studies([], overrides)[1]

    return loaded


def test_the_papers_config_states_the_defaults():
    paper, default = validate_config(read_config_file(ROOT / "config.yaml")), Config()
    assert paper.copy_with(topics=()) == default


def test_the_reference_lists_every_key_with_its_default_and_choices():
    text = (ROOT / "docs" / "reference.md").read_text().split("## Targets")[0]
    rows = dict(re.findall(r"^\| `(\w+)` \|(.*)", text, re.MULTILINE))
    assert rows.keys() == Config.model_fields.keys()
    for key, field in Config.model_fields.items():
        if type(field.default) in (str, int, float, bool):
            assert (
                getattr(Config(**{key: rows[key].split("|")[0].strip(" `")}), key) == field.default
            )
        kind = field.annotation
        assert all(
            f"`{choice}`" in rows[key] for choice in get_args(kind) if isinstance(choice, str)
        )


def test_all_mistakes_are_reported_together_with_suggestions(studies):
    with pytest.raises(UserError) as error:
        studies(
            TABLE + "trails: 3\nstrategies: [randm]\ntopics: [sprot]\n"
            "m_values: [5]\nC: much\nfeatures: [tf-idf]\n"
        )
    for words in (
        '"trials"?',
        '"random"?',
        '"sport"?',
        '"tfidf"?',
        "5 is odd",
        "C: 'much'",
        "6 mistakes",
    ):
        assert words in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("study: ../up", "names a directory"),
        ("study: published", "names a directory"),
        ("corpus: tabel.csv", 'Did you mean "table.csv"'),
        ("corpus: table.csv", "text_columns: a table needs"),
        ("topics: [a\n", "not valid YAML"),
        ("- a\n", "key: value"),
        (TABLE + "m: 4", 'Did you mean "m_values"'),
        (TABLE + "m_values: []", "at least 1 item"),
        (TABLE + "rounds: 2.5", "valid integer"),
        (TABLE + "C: .nan", "C:"),
        (TABLE + "trials: 1000000", "the limit is"),
        (TABLE + "test_size: 250\nx: 1", "more than the corpus's 300"),
        (TABLE + "strategies: [gone.py:f]", "cannot read"),
        (TABLE + "features: [embeddings]\nvectors: gone.npz", "no file"),
        (TABLE + "classifiers: [logistc]", 'Did you mean "logistic"'),
        (TABLE + "classifiers: [table.csv:f]", "table.csv, line"),
        (TABLE + "classes: gone.txt", "no file gone.txt"),
        (TABLE + "baseline: {strategy: auto}", 'the study has no strategy "auto"'),
        (TABLE + "baseline: uncertainty", "baseline: .* mapping"),
        (TABLE + "url: http://127.0.0.1/t.csv", "needs its SHA-256"),
        (TABLE + "corpora: [a, b]", "corpora: .* mapping"),
        (TABLE + "corpora: {tables: {}}", "corpora: .* names a directory"),
        (TABLE + "corpora: {a: {}, A: {}}", "corpora of A: .* names a directory"),
        (TABLE + "corpora: {a: {}, b: {strategies: auto}}", "strategies of b: it is the same"),
        (TABLE + "corpora: {a: {}, b: {topics: sprot, x: 1}}", 'topics of b: "sprot"'),
        (TABLE + "rounds: 0\ncorpora: {a: {}, b: {}}", "a mistake:\n  rounds: "),
    ],
)
def test_a_mistake_names_its_cause(studies, text, message):
    with pytest.raises(UserError, match=message):
        studies(text)


def test_yaml_lookalikes_stay_text_and_numbers_are_read(studies):
    config = studies(TABLE + "topics: [no, 001, null, NA]\nC: 1e-3\nid_column:\n")["reuters"]
    assert (config.topics, config.C, config.id_column) == (("001", "NA", "no", "null"), 0.001, None)


def test_another_corpus_does_not_inherit_the_papers_topics(studies):
    config = studies(TABLE)["reuters"]
    assert (config.topics, config.has_balanced_start) == ((), False)


def test_the_order_of_lists_changes_no_job(studies):
    first = studies(TABLE + "topics: [food, sport]\nm_values: [4, 2]\nstrategies: [hybrid, random]")
    second = studies(
        TABLE + "topics: [sport, food]\nm_values: [2, 4]\nstrategies: [random, hybrid]"
    )
    assert first == second


def test_a_corpus_has_its_own_keys_and_the_command_line_the_last_word(studies):
    own = "corpora:\n  news: {trials: 5}\n  docs: {corpus: scipy-docs, m_values: 20, rounds: 2}\n"
    found = studies("study: both\nrounds: 7\n" + own, trials=3)
    assert {name: (len(c.topics), c.m_values, c.rounds, c.trials) for name, c in found.items()} == {
        "both/news": (5, (4, 10), 7, 3),
        "both/docs": (0, (20,), 2, 3),
    }


def test_the_baseline_is_completed_from_the_grid():
    grid_of = {"features": ["combined", "embeddings"], "strategies": ["auto", "my.py:mine"]}
    assert grid.get_baseline(Config()) == ("tfidf", "svm", "random")
    config = Config(**grid_of, baseline={"strategy": "my.py:mine"})
    assert grid.list_methods_without_names(config) == [
        ("combined", "svm", "auto"),
        ("embeddings", "svm", "auto"),
        ("embeddings", "svm", "mine"),
    ]


def test_any_label_gives_its_own_harmless_file_name():
    topics = ["../x", "a/b", "a-b", "A-B", "{x}", "$5", "<b>", "猫", "犬", "x" * 300]
    names = list(grid.get_topic_directories(Config(topics=topics)))
    assert len(names) == len(topics)
    assert all(re.fullmatch(r"[\w.-]{1,70}", name) and ".." not in name for name in names)
