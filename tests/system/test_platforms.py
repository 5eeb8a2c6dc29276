"""The dependencies resolve on each supported platform. Nothing is run on those platforms."""

import os

import pytest

from tests.support.data import ROOT
from tests.support.study import run_command

pytestmark = pytest.mark.platforms
UV = os.environ.get("UV", "uv")
PLATFORMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
]
# ONNX Runtime has no wheel for an older macOS.
MIN_MACOS_VERSION = "14.0"
# Snakemake needs both. The first is pure Python, and the second needs a C compiler.
SOURCE_ONLY_PACKAGES = "connection-pool,immutables"


@pytest.fixture(scope="module")
def locked_requirements(tmp_path_factory):
    """Return a requirements file with the versions that `./run` installs."""
    path = tmp_path_factory.mktemp("locked") / "requirements.txt"
    run_command([UV, "export", "--no-emit-project", "--no-hashes", "--output-file", path], ROOT)
    return path


@pytest.mark.parametrize("python_version", ["3.14", "3.15"])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_dependencies_resolve_to_wheels(platform, python_version, locked_requirements):
    command = [UV, "pip", "compile", "--no-config", "--only-binary", ":all:"]
    command += ["--no-binary", SOURCE_ONLY_PACKAGES]
    command += ["--python-platform", platform, "--python-version", python_version]
    environment = os.environ | {
        "MACOSX_DEPLOYMENT_TARGET": MIN_MACOS_VERSION,
        "UV_PYTHON_DOWNLOADS": "never",
    }
    for source in ([locked_requirements], ["pyproject.toml", "--extra", "embeddings"]):
        resolution = run_command([*command, *source], ROOT, environment)
        assert ("\nonnxruntime==" in resolution) == (python_version == "3.14")
