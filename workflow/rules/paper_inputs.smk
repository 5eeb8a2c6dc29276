# Which of the two papers' results a study has.

from fewlabels.config.settings import REUTERS
from fewlabels.paper import scope, variants
from fewlabels.paper.variants import AS_CONFIGURED, list_variants

# There is one variant for each other value of the keys that config.yaml lists as left open.
VARIANTS |= {grid.format_variant(name): change for name, change in list_variants().items()}
# The combinations of the multiverse take their features from variants too.
VARIANTS |= {
    grid.format_variant(name): change
    for name, change in map(variants.get_feature_variant, variants.sample_combinations())
}
SKETCHES = ["figure1", "figure2"]
# For each optional target: the rule whose settings cover all its results, its tables and its figure.
ANALYSES = {
    "sensitivity": (
        "judge_variants",
        ["sensitivity", "claims_300", "claim_tests_300", "early_leads_300"],
        "sensitivity",
    ),
    "multiverse": ("summarise_multiverse", ["multiverse"], "multiverse"),
    "diagnosis": (
        "summarise_margin_fractions",
        ["margin_fraction", "margin_fraction_claims", "first_round"],
        "margin_fraction",
    ),
}
# The optional targets of this run.
REQUESTED_ANALYSES = set()


def list_report_tables(category, *names):
    """Return the outputs for the tables `names`, each flagged for `snakemake --report`."""
    paths = {f"results/{{study}}/tables/{name}.csv": f"captions/{name}.rst" for name in names}
    return [report(path, caption=caption, category=category) for path, caption in paths.items()]


def list_variant_cells(wildcards):
    """Return the outputs of run_trials for the study and for each variant, by its name."""
    study = wildcards.study
    names = list_variants(get_config(study))
    variant_cells = {name: list_cells(study, grid.format_variant(name)) for name in names}
    return {AS_CONFIGURED: list_cells(study), **variant_cells}


def list_further_trials(wildcards):
    """Return the outputs of run_some_trials that extend the paper's cells to 300 trials."""
    config = scope.restrict_to_paper(get_config(wildcards.study))
    step, stop = max(1, grid.DOCUMENTS_PER_JOB // config.pool_size), variants.LARGE_TRIAL_COUNT
    has_tasks = config.topics or not get_config(wildcards.study).topics
    return expand(
        "results/{study}/parts/{topic}/{method}/m{m}/{span}.parquet",
        study=wildcards.study,
        topic=grid.get_topic_directories(config) if has_tasks else [],
        method=["/".join(method) for method in grid.list_methods(config)],
        m=config.m_values,
        span=[f"{i}-{min(i + step, stop) - 1}" for i in range(config.trials, stop, step)],
    )


def get_combination_vectors(wildcards):
    combination = variants.sample_combinations()[int(wildcards.combination)]
    variant = grid.format_variant(variants.get_feature_variant(combination)[0])
    directory = get_directory({"study": wildcards.study, "variant": variant}, "compute_tfidf")
    return f"{directory}/features/tfidf.npz"


def estimate_experiment_resources():
    """Return the resources of a job that runs up to 70 cells, for every span of trials."""
    resources = estimate_resources("trials")
    return resources | {
        "runtime": lambda wildcards: 5
        * len(list_spans(wildcards.study))
        * resources["runtime"](wildcards)
    }


def find_strategy_dependencies(config, settings_path):
    return Dependencies(modules=["strategies.classic", "strategies.representative"])


def find_variant_dependencies(config, settings_path):
    """Return the settings of all trials, so that `has_analysis` notices any change to them."""
    study = get_study_name(settings_path)
    stages = [
        stage for method in grid.list_methods(config) for stage in list_cell_stages(study, *method)
    ]
    return Dependencies({"stages": {stage: compute_settings(study, "", stage) for stage in stages}})


def find_upstream_settings(trial_stage, config, settings_path):
    """Return the settings of `trial_stage` and of its inputs, for `has_analysis` likewise."""
    study = get_study_name(settings_path)
    stages = ["read_corpus", "compute_tfidf", trial_stage]
    return Dependencies({"stages": {stage: compute_settings(study, "", stage) for stage in stages}})


def list_diagnosis_curves(wildcards):
    """Return the outputs of run_margin_fractions, by sample."""
    study, config = wildcards.study, scope.get_experiment_config(get_config(wildcards.study))
    return {
        sample: [f"results/{study}/diagnosis/{sample}/m{m}.parquet" for m in config.m_values]
        for sample in scope.list_samples(config)
    }


def request_analysis(analysis, wildcards):
    """Return the inputs of an optional target. Snakemake calls this before it plans them."""
    with exit_on_user_error():
        if not all(map(scope.is_paper_task, STUDIES.values())):
            raise UserError(
                f"The target {analysis} tests the paper's claims, which assume one label a "
                "document and no guesses. Remove multi_label and guess_column, or this target."
            )
    REQUESTED_ANALYSES.add(analysis)
    return list_all_results(wildcards)


def has_analysis(study, analysis):
    return analysis in REQUESTED_ANALYSES or is_analysis_current(study, analysis)


@cache
def is_analysis_current(study, analysis):
    """Return whether `analysis` was requested earlier and its settings are unchanged."""
    stage, tables, _ = ANALYSES[analysis]
    # A job on a cluster does not see the target, but it sees the report's settings.
    listed = settings.read_settings(get_settings_path(study, "", "write_report")).get("results", [])
    table = f"tables/{tables[0]}.csv"
    was_requested = table in listed or Path(RESULTS, study, table).exists()
    return was_requested and not describe_settings_changes(study, "", stage)


def list_paper_figures(study):
    curves = [name for name in list_figure_names(study) if name not in ("f1", "picked")]
    sketches = SKETCHES if get_config(study).corpus == REUTERS else []
    return ["tables/topics.csv", *list_figure_files(*curves, *sketches)]


def list_paper_results(study):
    if not scope.is_paper_task(get_config(study)):
        return []
    tables, figures = ["claims", "claim_tests", "early_leads", "claims_added"], []
    if get_config(study).corpus == REUTERS:
        tables += ["hyperplanes", "varying_c"]
        figures += [*SKETCHES, "varying_c"]
    if get_config(study).corpus == REUTERS or has_analysis(study, "diagnosis"):
        tables.append("margin_shares")
    for analysis, (_, analysis_tables, figure) in ANALYSES.items():
        if has_analysis(study, analysis):
            tables += analysis_tables
            figures.append(figure)
    return [*(f"tables/{name}.csv" for name in tables), *list_figure_files(*figures)]
