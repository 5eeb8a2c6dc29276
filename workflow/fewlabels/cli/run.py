"""`fewlabels run`: runs Snakemake on the Snakefile that ships with the package."""

from argparse import ArgumentParser, Namespace
from itertools import pairwise
from pathlib import Path

import snakemake.cli  # type: ignore[import-untyped]

from fewlabels.config.loading import PIPELINE_DIRECTORY, read_config_file


def main(arguments: Namespace) -> None:
    # Snakemake reports a missing or malformed config file with a traceback.
    for option, value in pairwise(arguments.snakemake_arguments):
        if option in ("--configfile", "--configfiles"):
            read_config_file(Path(value))
    parser = ArgumentParser("fewlabels run", add_help=False, allow_abbrev=False)
    parser.add_argument("--workflow-profile", default="default")
    profile = _resolve_profile(
        parser.parse_known_args(arguments.snakemake_arguments)[0].workflow_profile
    )
    # The last occurrence of an option wins. --snakefile takes one value, so a target may follow it.
    defaults = ["--cores", "all", "--snakefile", str(PIPELINE_DIRECTORY / "Snakefile")]
    end = (
        arguments.snakemake_arguments.index("--")
        if "--" in arguments.snakemake_arguments
        else len(arguments.snakemake_arguments)
    )
    options, targets = arguments.snakemake_arguments[:end], arguments.snakemake_arguments[end:]
    snakemake.cli.main([*defaults, *options, "--workflow-profile", profile, *targets])


def _resolve_profile(name: str) -> str:
    """Return the path of the profile `name` in ./profiles or else in the package, or else `name`.

    Given a bare name, Snakemake would take any local directory of that name for the profile.
    """
    if name == Path(name).name:
        for directory in (Path("profiles", name), PIPELINE_DIRECTORY / "profiles" / name):
            if any(directory.glob("*.yaml")):
                return str(directory)
    return name
