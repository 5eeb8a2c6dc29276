# What all rules share: the config, the wildcards, the settings, and how a job is run.

import re
from functools import cache, partial
from pathlib import Path

from fewlabels.base.errors import UserError, exit_on_user_error
from fewlabels.base.files import compute_sha256
from fewlabels.base.plugins import is_plugin, get_entry_name
from fewlabels.pipeline import grid, lock, settings, studies, terminal, timers, workers
from fewlabels.pipeline.resources import estimate_memory_mb, estimate_minutes
from fewlabels.pipeline.settings import Dependencies, Stage

# STUDIES has the config of each {study}.
with exit_on_user_error():
    if IS_MODULE:
        CONFIG, STUDIES = studies.load_module_studies(config, Path(RESULTS))
    else:
        CONFIG_FILES = list(map(Path, workflow.configfiles))
        CONFIG, STUDIES = studies.load_studies(
            CONFIG_FILES, studies.find_overrides(config, CONFIG_FILES)
        )

# The config values that each {variant} changes. paper_inputs.smk adds those of `sensitivity`.
WITHOUT_NAMES = grid.format_variant("without-names")
VARIANTS = {"": {}, WITHOUT_NAMES: {"classes": None}}
ENVIRONMENT = "../../envs/fewlabels.yaml"
ENVIRONMENT_SHA256 = compute_sha256(Path(workflow.source_path(ENVIRONMENT)))


def match_any(names):
    """Return a wildcard constraint that matches exactly `names`, or nothing if there are none."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    study=match_any(STUDIES),
    directory=match_any({CONFIG.study, *STUDIES}),
    variant=r"(?:/variants/[^/]+)?",
    topic=match_any(
        {topic for study in STUDIES.values() for topic in grid.get_topic_directories(study)}
    ),
    features=match_any(CONFIG.features),
    classifier=match_any(map(get_entry_name, CONFIG.classifiers)),
    strategy=match_any(map(get_entry_name, CONFIG.strategies)),
    m=match_any({str(m) for study in STUDIES.values() for m in study.m_values}),
    span=r"\d+-\d+",


@cache
def get_config(study, variant=""):
    return STUDIES.get(study, CONFIG).copy_with(**VARIANTS[variant])


def estimate_resources(kind):
    """Return the memory and run time of a kind of job on a cluster. profiles/slurm explains `turn`."""
    return {
        "mem_mb": lambda wildcards: estimate_memory_mb(kind, get_config(wildcards.study)),
        "runtime": lambda wildcards: estimate_minutes(kind, get_config(wildcards.study)),
        "turn": 1,
    }


def get_settings_path(study, variant, stage):
    """`stage` is a rule's name, followed by any wildcards, such as run_trials/svm/random."""
    return Path(f"{RESULTS}/{study}{variant}/settings/{stage}.json")


@cache
def compute_settings(study, variant, stage):
    """Return the content that a settings file should have."""
    rule_name, *wildcards = stage.split("/")
    values = getattr(rules, rule_name).params.stage.compute_settings(
        get_config(study, variant), get_settings_path(study, variant, stage), *wildcards
    )
    return values | {"conda": ENVIRONMENT_SHA256}


def describe_settings_changes(study, variant, stage):
    """Return how a settings file differs from its expected content, or "" if it is current."""
    path = get_settings_path(study, variant, stage)
    return settings.describe_changes(path, compute_settings(study, variant, stage))


def get_settings_trigger(study, variant, stage):
    """Return the input of record_settings: a new file if the settings changed, else an ancient one.

    Snakemake's own comparison of params would be lost with .snakemake/.
    """
    is_outdated = bool(describe_settings_changes(study, variant, stage))
    path = get_settings_path(study, variant, stage)
    trigger = local(settings.prepare_trigger(path, is_outdated=is_outdated))
    return trigger if is_outdated else ancient(trigger)


def run_job(input, output, params, wildcards, log, conda_env=None, threads=1, config=None):
    """Call the function of the rule's `stage` in a worker process."""
    study, variant = wildcards.get("study"), wildcards.get("variant", "")
    config = config or get_config(study, variant)
    methods = [wildcards.get("classifier"), wildcards.get("strategy")]
    plugins = filter(is_plugin, [*config.classifiers, *config.strategies])
    uses_plugin = any(get_entry_name(entry) in methods for entry in plugins)
    request = {
        "function": params.stage.function,
        "input": dict(input.items()),
        "output": dict(output.items()),
        "wildcards": dict(wildcards.items()),
        "config": config.model_dump(),
        "log": log[0],
        "record_directory": None,
    }
    if uses_plugin:
        request["record_directory"] = str(settings.get_record_directory(Path(input.settings)))
    try:
        if input.get("settings"):
            # On a cluster, each job reads the config again.
            stage = Path(input.settings).relative_to(f"{RESULTS}/{study}{variant}/settings")
            if describe_settings_changes(study, variant, stage.with_suffix("").as_posix()):
                raise UserError("The config, corpus or code changed during the run. Run it again.")
        workers.run_in_worker(request, conda_env, threads, isolated=uses_plugin)
    except UserError as error:
        terminal.summary.errors.append(str(error))
        raise


onstart:
    with exit_on_user_error():
        lock.acquire_run_lock(f"results/{CONFIG.study}", "data/downloads")


onsuccess:
    timers.cancel_timers()
