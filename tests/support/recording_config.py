"""A stand-in for `Config` that has the default values and records which keys are read."""

from fewlabels.config.settings import Config


class RecordingConfig:
    def __init__(self):
        self.read_keys = set()

    def __getattr__(self, key):
        self.read_keys.add(key)
        return getattr(Config(), key)
