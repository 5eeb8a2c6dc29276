"""The library versions and the commit that produced a result."""

import json
import platform
import subprocess
import sys
from contextlib import suppress
from importlib import metadata

from fewlabels.base.code import LIBRARIES, get_version
from fewlabels.base.files import PACKAGE_DIRECTORY
from fewlabels.config.loading import PIPELINE_DIRECTORY


def _find_distribution() -> metadata.Distribution | None:
    """Return this package's metadata, even in a conda environment that lacks it on `sys.path`."""
    path = [str(PACKAGE_DIRECTORY.parent), *sys.path]
    return next(iter(metadata.distributions(name="fewlabels", path=path)), None)


def get_versions() -> dict[str, str]:
    versions = {
        "python": platform.python_version(),
        "fewlabels": getattr(_find_distribution(), "version", ""),
        **{name: get_version(name) for name in ("snakemake", *LIBRARIES.values())},
    }
    return {name: text for name, text in versions.items() if text not in ("", "not installed")}


def get_commit() -> str:
    """Return the commit of the checkout or of an install from a git URL, or else "unknown"."""
    with suppress(OSError, KeyError, subprocess.CalledProcessError):
        if (PIPELINE_DIRECTORY / ".git").exists():
            command = [
                "git",
                "-C",
                str(PIPELINE_DIRECTORY),
                "describe",
                "--always",
                "--dirty",
                "--abbrev=12",
            ]
            return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
        if distribution := _find_distribution():
            origin = json.loads(distribution.read_text("direct_url.json") or "{}")
            return str(origin["vcs_info"]["commit_id"])
    return "unknown"
