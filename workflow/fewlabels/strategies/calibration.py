"""Calibrated probabilities, as in `predict`, for the baselines that require probabilities."""

from fewlabels.models.classifier import Model
from fewlabels.models.cross_validation import CrossValidation
from fewlabels.models.probabilities import Calibration, fit_calibration
from fewlabels.strategies.round import Round


def fit_round_calibration(state: Round, model: Model) -> Calibration:
    """Calibrate `model` by cross-validation on the round's labels."""
    held_out = CrossValidation(
        state.classifier, state.features, state.labelled, state.labels, model
    )
    return fit_calibration(held_out)
