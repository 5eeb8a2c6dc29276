"""`fewlabels init`, and `run` on what it writes."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from fewlabels.cli import main as cli
from fewlabels.pipeline.studies import load_studies
from tests.support.data import ROOT, generate_rows, write_csv


@pytest.fixture
def run_init(tmp_path, monkeypatch, capsys):
    """A function that runs `fewlabels init`, and returns its output and the config it wrote."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fewlabels.features.recommended.MAX_EMBEDDED_TEXT_COUNT", 0)

    def run_and_load(*arguments):
        cli.main(["init", *map(str, arguments)])
        return capsys.readouterr().out, load_studies([], {})[0]

    return run_and_load


def test_two_commands_give_a_recommendation_for_all_classes(run_init):
    rows = generate_rows(150)
    write_csv(
        Path("my tickets.csv"),
        [*rows, ["a", "", "food"], ["b", "unsure", ""], ["c", rows[0][1].upper(), "SPORT "]],
    )
    output, config = run_init("my tickets.csv", "--text-column", "text", "--label-column", "label")
    assert "153 rows: 151 labelled documents, 1 with an empty text, 1 unlabelled. 1 of" in output
    assert "3 classes" in output
    assert 'Read as the one label "sport"' in output
    assert (config.topics, config.start, config.classes) == ((), "cold", "labels")
    command = [sys.executable, "-m", "fewlabels", "run", "--config", "trials=3"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "95% of that takes" in process.stderr
    table = pd.read_csv("results/my-tickets/tables/recommendation.csv")
    assert table.target.tolist() == [0.9, 0.95, 0.99]
    assert pd.read_parquet("results/my-tickets/curves.parquet").n_labels.min() == config.m_values[0]


def test_plain_columns_are_found_and_nothing_is_overwritten(run_init):
    write_csv(Path("t.csv"), generate_rows())
    config = run_init("t.csv")[1]
    assert (config.text_columns, config.label_column) == (("text",), "label")
    before = Path("config.yaml").read_bytes()
    with pytest.raises(SystemExit, match="exists"):
        run_init("scipy-docs")
    assert Path("config.yaml").read_bytes() == before


def test_several_labels_a_cell_become_topics_whatever_their_names(run_init):
    names = {"sport": "no;001", "food": "null", "money": "001"}
    write_csv(Path("t.csv"), [[key, text, names[label]] for key, text, label in generate_rows()])
    config = run_init("t.csv", "--label-separator", ";")[1]
    assert (config.topics, config.classes) == (("001", "no", "null"), None)


def test_a_marker_for_no_label_passes_to_the_study(run_init):
    rows = generate_rows(90)
    write_csv(Path("t.csv"), [*rows[:60], *([key, text, "-1"] for key, text, _ in rows[60:])])
    output, config = run_init("t.csv", "--missing-label=-1")
    assert "60 labelled documents, 0 with an empty text, 30 unlabelled" in output
    assert config.missing_labels == ("-1",)


def test_a_models_guesses_are_not_studied(run_init, capsys):
    with pytest.raises(SystemExit, match="at least 10"):
        run_init(ROOT / "tests" / "stored" / "tables" / "predicted.csv")
    assert "60 rows: 8 labelled documents" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (generate_rows(5), "at least 10"),
        ([[key, text, "same"] for key, text, _ in generate_rows()], "two classes"),
        (generate_rows() * 2, 'id "000"'),
    ],
)
def test_an_unusable_table_gets_a_message_and_no_config(run_init, rows, message):
    write_csv(Path("t.csv"), rows)
    with pytest.raises(SystemExit, match=message):
        run_init("t.csv", "--text-column", "text", "--label-column", "label", "--id-column", "id")
    assert not Path("config.yaml").exists()


@pytest.mark.parametrize(
    ("file", "options", "expected"),
    [
        ("sms-spam/sms.tsv", "", "5,574 rows: 5,574 labelled"),
        ("banking77/train.csv", "", "10,003 rows: 10,003 labelled"),
        (
            "nagtegaal-2019/records.csv",
            "--text-column title abstract --label-column label_included",
            "2,019 rows: 2,019 labelled",
        ),
    ],
)
def test_the_public_tables_work_as_they_are(run_init, corpora, file, options, expected):
    assert expected in run_init(corpora / file, *options.split())[0]
