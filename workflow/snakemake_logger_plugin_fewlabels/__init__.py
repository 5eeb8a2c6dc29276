"""Provides `snakemake --logger fewlabels`. Snakemake finds the plugin by this package's name."""

from fewlabels.pipeline.terminal import LogHandler

__all__ = ["LogHandler"]
