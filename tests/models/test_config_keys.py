"""The declared config keys decide which trials rerun, so they must be the keys that are read."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from fewlabels.base.vectors import Vectors
from fewlabels.models.catalogue import BUILT_IN_CLASSIFIERS, make_classifier
from fewlabels.models.config_keys import CONFIG_KEYS
from tests.support.recording_config import RecordingConfig


@pytest.mark.parametrize("classifier", BUILT_IN_CLASSIFIERS | CONFIG_KEYS)
@pytest.mark.parametrize("dense_width", [0, 600], ids=["terms only", "with a view"])
def test_a_classifier_reads_exactly_the_config_keys_that_it_declares(classifier, dense_width):
    rng, config = np.random.default_rng(0), RecordingConfig()
    pool = Vectors(csr_array(rng.random((12, 5))), rng.random((12, dense_width), np.float32))
    make_classifier(classifier, pool, config).fit(np.arange(6), np.arange(6) % 3)
    assert config.read_keys == set(CONFIG_KEYS[classifier])
