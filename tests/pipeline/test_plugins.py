"""What reruns a user's own strategy, through the real Snakemake."""

from tests.support.pipeline import NOTHING, read_result, run_to_curves


def test_a_plug_in_sees_the_real_config_and_an_edit_reruns_only_its_trials(study_copy):
    (study_copy.directory / "mine.py").write_text(
        "from pack import part\n"
        "def mine(state):\n"
        "    assert (state.config.stemmer, state.config.topics) == ('none', ('sport',))\n"
        "    return state.unlabelled[part()]\n"
    )
    (study_copy.directory / "pack").mkdir()
    (study_copy.directory / "pack" / "__init__.py").write_text("from .impl import part\n")
    study_copy.config["strategies"] = [*study_copy.config["strategies"], "mine.py:mine"]
    trials = study_copy.get_mtimes("trials")
    (study_copy.directory / "pack" / "impl.py").write_text("part = lambda: slice(4)\n")
    run_to_curves(study_copy)
    assert trials.items() < study_copy.get_mtimes("trials").items()
    (study_copy.directory / "pack" / "impl.py").write_text("part = lambda: 1 / 0\n")
    assert (
        "mine.py, line 4: ZeroDivisionError"
        in run_to_curves(study_copy, fails=True).splitlines()[-1]
    )
    log = (study_copy.results / "logs/run_trials/sport/tfidf/svm/mine/m4.log").read_text()
    assert "Traceback" in log
    assert 'impl.py", line 1' in log


def get_first_picks(study):
    picks = read_result(study, "picks").query("strategy == 'mine' and round == 1 and m == 4")
    return picks.query("topic == 'sport'").doc_id.tolist()


def test_a_plug_in_reruns_for_the_grid_key_and_the_file_that_it_read_and_no_other(study_copy):
    study = study_copy
    (study.directory / "offset.txt").write_text("0")
    (study.directory / "mine.py").write_text(
        "import numpy as np\n"
        "def mine(state):\n"
        "    cfg = state.config\n"
        "    start = max(cfg.m_values) + int(np.loadtxt('offset.txt'))\n"
        "    return state.unlabelled[start : start + state.m]\n"
    )
    study.config["strategies"] = ["mine.py:mine"]
    run_to_curves(study)
    first_picks, mtimes = get_first_picks(study), study.get_mtimes("trials")
    assert NOTHING in run_to_curves(study)

    study.config["topics"] = ["sport", "food"]
    run_to_curves(study)
    assert mtimes.items() < study.get_mtimes("trials").items()

    study.config["m_values"] = [4, 6]
    run_to_curves(study)
    assert get_first_picks(study) != first_picks

    # This offset cancels the larger maximum of m_values.
    (study.directory / "offset.txt").write_text("-2")
    run_to_curves(study)
    assert get_first_picks(study) == first_picks
