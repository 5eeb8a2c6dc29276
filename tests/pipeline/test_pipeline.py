"""Studies and their reruns, through the real Snakemake."""

import json
import os
import re
import runpy
import shutil
import socket
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import SVC

from tests.support.data import ROOT, generate_rows, write_csv
from tests.support.pipeline import (
    NOTHING,
    assert_read_keys_are_declared,
    read_result,
    record_key_reads,
    run_to_curves,
)


def copy_package_with_edit(study, file, addition):
    """Return the import path of a copy of the package with a line added to one file."""
    copy = shutil.copytree(ROOT / "workflow", study.directory / "checkout" / "workflow")
    shutil.copy(ROOT / "config.yaml", copy.parent)
    with (copy / "fewlabels" / file).open("a") as module:
        module.write(f"\n{addition}\n")
    return str(copy)


def test_any_point_can_be_audited_from_the_three_tables(finished_study):
    rows = pd.DataFrame(generate_rows(), columns=["id", "text", "label"]).set_index("id")
    x = pd.DataFrame(TfidfVectorizer().fit_transform(rows.text).toarray(), rows.index)
    y, condition = rows.label == "sport", "strategy == 'uncertainty' and trial == 2"
    labelled_ids = read_result(finished_study, "picks").query(f"{condition} and round <= 2").doc_id
    parts = (
        read_result(finished_study, "splits").query("trial == 2").groupby("part").doc_id.agg(list)
    )
    (point,) = read_result(finished_study).query(f"{condition} and round == 2").itertuples()
    model = SVC(kernel="linear", C=10).fit(x.loc[labelled_ids], y[labelled_ids])
    assert point.n_labels == len(labelled_ids) == 12
    assert set(labelled_ids) < set(parts["pool"])
    assert point.accuracy == model.score(x.loc[parts["test"]], y[parts["test"]])


def test_the_run_ends_with_its_advice_and_a_self_contained_report(finished_study):
    assert finished_study.output.endswith("The report is results/small/report.html.\n")
    assert len(finished_study.output) < 3000
    assert "warning" not in finished_study.output.lower()
    page = (finished_study.results / "report.html").read_text()
    assert page.count('<img src="data:image/png') == page.count("<img") >= 4


def assert_documented(directory):
    """Assert that the reference lists each table of the directory, with its columns."""
    text = (ROOT / "docs" / "reference.md").read_text()
    rows = dict(re.findall(r"^\| `(\S+\.(?:csv|parquet))` \|(.*)", text, re.MULTILINE))
    for path in [*directory.glob("tables/*.csv"), *directory.glob("*.parquet")]:
        found = pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)
        listed = rows[path.relative_to(directory).as_posix().replace("_without_names", "")]
        assert re.findall(r"`(\w+)`", listed) == [c for c in found if "_unnamed" not in c], path


def test_a_second_run_does_nothing_and_snakemake_reports_the_figures(study_copy):
    output = study_copy.run()
    assert NOTHING in output
    assert output.endswith("report.html.\n")
    study_copy.run("--report", "bundle.zip")
    with zipfile.ZipFile(study_copy.directory / "bundle.zip") as bundle:
        assert any(name.endswith("accuracy.png") for name in bundle.namelist())
        page = bundle.read("bundle/report.html").decode()
    for caption in ("simulates active learning", "F1 on the test set", "weakest of its tests"):
        assert caption in page


def test_every_caption_file_is_used_and_every_reported_file_has_one():
    rules = "".join(file.read_text() for file in ROOT.glob("workflow/rules/*.smk"))
    assert rules.count("report(") == rules.count("caption=")
    names = set(re.findall(r"captions/(\w+)\.rst", rules)) | {"workflow"}
    for arguments in re.findall(r'list_report_tables\(\s*"\w+",([^)]*)\)', rules):
        names.update(re.findall(r"\w+", arguments))
    for constant in ("STATISTICS", "RANKINGS", "SKETCHES"):
        names.update(json.loads(re.search(f"{constant} = (.*)", rules)[1]))
    assert names == {file.stem for file in ROOT.glob("workflow/rules/captions/*.rst")}


def test_each_job_reads_only_the_config_keys_in_its_settings(finished_study):
    assert_read_keys_are_declared(finished_study, "results:collect_trials")


def test_the_rules_use_only_the_expected_attributes_of_the_workflow_object():
    files = [ROOT / "Snakefile", *ROOT.glob("workflow/rules/*.smk")]
    used = set(re.findall(r"(?<!/)\bworkflow\.(\w+)", "".join(map(Path.read_text, files))))
    assert used == {"configfiles", "main_snakefile", "snakefile", "source_path"}


def test_config_files_are_read_as_text_and_the_command_line_overrides_a_corpus(study):
    (study.directory / "extra.yaml").write_text("corpora: {a: {topics: [no, 001], m_values: 2}}")
    files = [study.directory / name for name in ("study.yaml", "extra.yaml")]
    output = study.run("--configfiles", *files, "--config", "m_values=6", "--dry-run")
    cells = re.findall(r"output: results/small/a/trials/(\w+)/tfidf/svm/random/(m\d)", output)
    assert sorted(cells) == [("001", "m6"), ("no", "m6")]


def test_a_cell_is_a_target_and_a_dry_run_says_why_and_changes_nothing(study_copy):
    cell = "results/small/trials/sport/tfidf/svm/uncertainty/m4.parquet"
    before, record = (
        study_copy.get_mtimes("trials"),
        study_copy.results / "settings/run_trials/svm/random.json",
    )
    study_copy.config["C"], recorded = 0.01, record.read_text()
    output = study_copy.run("--dry-run")
    assert "settings/run_trials/svm/random.json: C changed" in output
    assert "compute_tfidf" not in output
    assert record.read_text() == recorded
    study_copy.run(cell)
    assert [
        f"results/small/{name}"
        for name, _ in before.items() - study_copy.get_mtimes("trials").items()
    ] == [cell]


def test_additions_run_only_their_own_trials_and_change_no_number(study_copy):
    trials, features, before = (
        study_copy.get_mtimes("trials"),
        study_copy.get_mtimes("features"),
        read_result(study_copy),
    )
    study_copy.config |= {"topics": ["food", "sport"], "m_values": [6, 4]}
    study_copy.config |= {"strategies": ["coreset", "uncertainty", "random"]}
    run_to_curves(study_copy)
    assert trials.items() < study_copy.get_mtimes("trials").items()
    assert (len(study_copy.get_mtimes("trials")), study_copy.get_mtimes("features")) == (
        12,
        features,
    )
    unchanged = read_result(study_copy).query(
        "topic == 'sport' and m == 4 and strategy != 'coreset'"
    )
    pd.testing.assert_frame_equal(unchanged.reset_index(drop=True), before)


def test_a_dropped_topics_figure_goes_and_the_users_files_stay(study_copy):
    notes = [
        study_copy.results / directory / "notes.txt"
        for directory in ("logs", "figures", "trials", ".")
    ]
    for file in notes:
        file.write_text("mine")
    study_copy.config["topics"] = ["food"]
    study_copy.run("results/small/settings/write_report.json")
    assert not list(study_copy.results.glob("figures/accuracy_sport.*"))
    assert all(file.exists() for file in [*notes, study_copy.results / "figures" / "accuracy.png"])


def test_going_back_to_an_earlier_config_is_not_stale_even_without_snakemakes_records(study_copy):
    before = read_result(study_copy)
    for C in (0.01, 10):
        shutil.rmtree(study_copy.directory / ".snakemake")
        study_copy.config["C"] = C
        run_to_curves(study_copy)
        assert read_result(study_copy).equals(before) == (C == 10)


def test_a_long_cell_is_run_in_parts_with_the_same_numbers(finished_study, study_copy):
    run_to_curves(
        study_copy,
        PYTHONPATH=copy_package_with_edit(
            study_copy, "pipeline/grid.py", "DOCUMENTS_PER_JOB = 240"
        ),
    )
    assert {name.rpartition("/")[2] for name in study_copy.get_mtimes("parts")} == {
        "0-1.parquet",
        "2-2.parquet",
    }
    for name in ("curves", "picks", "references"):
        pd.testing.assert_frame_equal(
            read_result(study_copy, name), read_result(finished_study, name)
        )


def test_a_replaced_corpus_is_noticed_though_its_file_is_older(study_copy):
    before = read_result(study_copy)
    os.utime(write_csv(study_copy.directory / "table.csv", generate_rows(seed=1)), (0, 0))
    run_to_curves(study_copy)
    assert not read_result(study_copy).equals(before)


def test_row_order_and_cores_change_no_result(study_copy):
    before = {name: read_result(study_copy, name) for name in ("curves", "picks", "splits")}
    write_csv(study_copy.directory / "table.csv", generate_rows()[::-1])
    study_copy.run("results/small/curves.parquet", "--cores", "1")
    for name, expected in before.items():
        pd.testing.assert_frame_equal(read_result(study_copy, name), expected)


def test_edited_code_reruns_what_uses_it(study_copy):
    features, edit = (
        study_copy.get_mtimes("features"),
        "compute_accuracy_and_f1 = lambda *_, **__: (0.25, 0.25)",
    )
    run_to_curves(
        study_copy, PYTHONPATH=copy_package_with_edit(study_copy, "learning/metrics.py", edit)
    )
    assert (set(read_result(study_copy).accuracy), study_copy.get_mtimes("features")) == (
        {0.25},
        features,
    )


def test_a_job_that_dies_is_named(study_copy):
    (study_copy.directory / "mine.py").write_text("import os\ndef mine(state):\n    os._exit(9)\n")
    study_copy.config["strategies"] = ["mine.py:mine"]
    assert (
        "mine/m4.log was ended with status 9"
        in run_to_curves(study_copy, fails=True).splitlines()[-1]
    )


def test_a_truncated_file_is_named_and_the_next_run_recomputes_it(study_copy):
    before = read_result(study_copy)
    damaged = next(study_copy.results.glob("trials/**/*.parquet"))
    damaged.write_bytes(damaged.read_bytes()[:200])
    (study_copy.results / "curves.parquet").unlink()
    assert f"{damaged.name} was damaged" in run_to_curves(study_copy, fails=True)
    run_to_curves(study_copy)
    pd.testing.assert_frame_equal(read_result(study_copy), before)


def test_a_second_run_in_the_same_directory_is_refused(study_copy):
    study_copy.config["seed"] = 1
    with FileLock(study_copy.directory / ".snakemake" / "fewlabels.lock"):
        assert "Another run is at work" in study_copy.run(fails=True)
    assert '"seed": 0' in (study_copy.results / "settings" / "collect_trials.json").read_text()


def test_a_config_error_stops_the_run_before_any_trial(study):
    study.config["topics"] = ["sprot"]
    assert 'Did you mean "sport"?' in study.run(fails=True).splitlines()[-1]
    assert not study.get_mtimes("trials")


def test_without_a_network_the_last_lines_say_what_to_do(study):
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        study.config = {"reuters_mirrors": [f"http://127.0.0.1:{closed_port.getsockname()[1]}/"]}
        output = study.run("figures", fails=True, FEWLABELS_REUTERS="", FEWLABELS_CORPORA="")
    assert "examples/scipy-docs.yaml" in output[-300:]


def test_any_label_is_only_a_name(study):
    names = {"sport": "../{x} $5", "food": "<b>a/b</b>", "money": "=1+1"}
    rows = [[key, f"<script>{text}", names[label]] for key, text, label in generate_rows()]
    write_csv(study.directory / "table.csv", rows)
    study.config |= {
        "topics": list(names.values()),
        "strategies": ["random"],
        "trials": 1,
        "rounds": 1,
    }
    study.run()
    assert set(read_result(study).topic) == set(names.values())
    assert len(list(study.results.glob("figures/accuracy_*.png"))) == 3
    assert "'=1+1" in (study.results / "tables" / "topics.csv").read_text()
    page = (study.results / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "<b>a/b" not in page


def test_the_workflow_passes_snakemakes_lint(study):
    assert "Congratulations" in study.run("--lint")


def test_corpora_are_ranked_together_and_each_has_the_numbers_that_it_has_alone(
    finished_study, study_copy
):
    write_csv(study_copy.directory / "other.csv", generate_rows(seed=1))
    (study_copy.directory / "classes.txt").write_text("food\nsport\nweather\n")
    study_copy.config |= {"study": "both", "baseline": {"strategy": "random"}, "corpora": {"a": {}}}
    study_copy.results = study_copy.directory / "results" / "both"
    study_copy.run("results/both/a/curves.parquet")
    first = study_copy.get_mtimes("trials")
    corpus_values = {"corpus": "other.csv", "topics": [], "classes": "classes.txt", "m_values": [6]}
    study_copy.config["corpora"]["b"] = corpus_values
    output = study_copy.run(**record_key_reads(study_copy))
    assert output.endswith("The report is results/both/report.html.\n")
    assert_read_keys_are_declared(study_copy, "corpus:list_classes")

    assert first.items() < study_copy.get_mtimes("trials").items()
    for name in ("curves", "picks", "references"):
        pd.testing.assert_frame_equal(
            read_result(study_copy, f"a/{name}"), read_result(finished_study, name)
        )
    ranking = pd.read_csv(study_copy.results / "tables" / "ranking.csv")
    assert sorted(ranking.strategy) == ["random", "uncertainty"]
    listed = json.loads((study_copy.results / "b" / "corpus" / "classes.json").read_text())
    assert listed == {"texts": ["food", "money", "sport", "weather"], "declared": [0, 2, 3]}
    assert (study_copy.results / "b" / "tables" / "names.csv").exists()
    assert not read_result(study_copy, "b/curves").equals(
        read_result(study_copy, "b/curves_without_names")
    )
    assert_documented(study_copy.results)
    assert_documented(study_copy.results / "b")


def test_variants_are_planned_on_request_and_share_what_they_leave_alone(study_copy):
    assert "/variants/" not in study_copy.run("--dry-run", "--forceall")
    planned = study_copy.run("sensitivity", "--dry-run")
    assert "output: results/small/variants/stemmer-porter/features/tfidf.npz" in planned
    assert "output: results/small/variants/C-1/trials/sport/tfidf/svm/random/m4" in planned
    assert "variants/C-1/features" not in planned
    assert "variants/kmeans" not in planned
    assert "output: results/small/parts/sport/tfidf/svm/random/m4/253-299.parquet" in planned
    assert re.search(r"rule write_report:\n +input: .*figures/sensitivity\.png", planned)
    assert "output: results/small/trials" not in planned


@pytest.mark.onnxruntime
def test_the_picture_of_the_rules_is_current():
    drawn = re.findall(r"<title>(\w+)&#45;&gt;(\w+)<", (ROOT / "docs" / "rules.svg").read_text())
    arrows = runpy.run_path(str(ROOT / "benchmarks" / "rule_graph.py"))["list_edges"]()
    assert sorted(map("->".join, drawn)) == arrows, "run benchmarks/rule_graph.py"
