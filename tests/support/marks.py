"""Marks that several test modules use."""

import os

import pytest

requires_download = pytest.mark.skipif(
    not os.environ.get("FEWLABELS_TEST_MODEL"),
    reason="downloads a model: set FEWLABELS_TEST_MODEL=1",
)
