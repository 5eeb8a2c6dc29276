import shutil

import pytest

from tests.support.pipeline import record_key_reads
from tests.support.study import Study


@pytest.fixture(scope="session")
def finished_study(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("finished"))
    study.config |= {"stemmer": "none", "stop_words": "none"}
    study.output = study.run(**record_key_reads(study))
    return study


@pytest.fixture
def study_copy(finished_study, tmp_path):
    """Return a finished study that has been copied to another directory."""
    study = Study(tmp_path)
    shutil.copytree(finished_study.directory, tmp_path, dirs_exist_ok=True)
    study.config = dict(finished_study.config)
    return study
