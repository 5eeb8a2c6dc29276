"""Which profile `fewlabels run` gives to Snakemake."""

from argparse import Namespace
from pathlib import Path

import pytest
import snakemake.cli

from fewlabels.cli import run


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], {"nolock": True}),
        (["--workflow-profile", "slurm", "figures"], {"latency_wait": 30, "targets": ["figures"]}),
        (
            ["--workflow-profile=slurm", "--", "figures"],
            {"latency_wait": 30, "targets": ["figures"]},
        ),
        (["--workflow-profile", "./slurm"], {"latency_wait": 77}),
        (["--workflow-profile", "mine"], {"latency_wait": 77}),
        (["--workflow-profile", "none"], {"nolock": False}),
    ],
)
def test_a_local_directory_does_not_shadow_a_profile(tmp_path, monkeypatch, arguments, expected):
    monkeypatch.chdir(tmp_path)
    for directory in map(Path, ("default", "slurm", "profiles/mine")):
        directory.mkdir(parents=True)
        (directory / "config.yaml").write_text("latency-wait: 77")
    parsed = {}

    def parse_arguments(command_line):
        # The Slurm executor is an optional extra, so the command line overrides it.
        parsed.update(vars(snakemake.cli.parse_args(["--executor", "local", *command_line])[1]))

    monkeypatch.setattr(snakemake.cli, "main", parse_arguments)
    run.main(Namespace(snakemake_arguments=arguments))
    parsed["targets"] = list(parsed["targets"])
    assert {key: parsed[key] for key in expected} == expected
