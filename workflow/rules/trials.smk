# In: labels and vectors. Out: the trials of each cell of the grid, and their references.

CELL = "{topic}/{features}/{classifier}/{strategy}/m{m}"
# The keys that determine which cells there are.
CELL_KEYS = ["topics", "features", "classifiers", "strategies", "m_values", "trials"]


rule run_trials:
    """Run the trials of one cell: a topic (or all-classes), features, classifier, strategy and m.

    It also depends on the keys that its classifier and strategy declare, such as C and kmeans.
    """
    input:
        labels="results/{study}/corpus/labels.npz",
        vectors=list_document_vectors,  # features/{source}.npz, for each source of {features}
        views=get_views,  # views/{features}/{span}.npz, for lsa and combined
        names=list_name_vectors,  # names/{source}.npz, if the study has no topics
        classes=get_classes,  # corpus/classes.json, likewise
        settings="results/{study}{variant}/settings/run_trials/{classifier}/{strategy}.json",
    output:
        trials="results/{study}{variant}/trials/{topic}/{features}/{classifier}/{strategy}/m{m}.parquet",
    log:
        f"results/{{study}}{{variant}}/logs/run_trials/{CELL}.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("trials"),
    params:
        stage=Stage(
            "trials:run_trials",
            config_keys=[*SPLIT_KEYS, "rounds", "has_balanced_start", "has_topics", "multi_label"],
            find_dependencies=settings.find_method_dependencies,
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


# Where the pools of a cell's trials hold over 30,000 documents in all, it is run in parts.
use rule run_trials as run_some_trials with:
    output:
        trials=f"results/{{study}}{{variant}}/parts/{CELL}/{{span}}.parquet",
    log:
        f"results/{{study}}{{variant}}/logs/run_some_trials/{CELL}/{{span}}.log",


rule join_trials:
    """Join the parts of a cell. In a study that has parts, this replaces run_trials."""
    input:
        parts=lambda wildcards: expand(
            rules.run_some_trials.output, span=list_spans(wildcards.study), **wildcards
        ),
        settings="results/{study}{variant}/settings/join_trials.json",
    output:
        trials=rules.run_trials.output.trials,
    log:
        rules.run_trials.log[0],
    wildcard_constraints:
        study=match_any(study for study in STUDIES if len(list_spans(study)) > 1),
    localrule: True
    params:
        stage=Stage("trials:join_trials", config_keys=["trials", "pool_size"]),
    run:
        run_job(input, output, params, wildcards, log)


ruleorder: join_trials > run_trials


rule fit_references:
    """Score what the curves are compared with: guessing, and a classifier of the whole pool."""
    input:
        labels="results/{study}/corpus/labels.npz",
        vectors=list_document_vectors,  # features/{source}.npz, for each source of {features}
        views=get_views,  # views/{features}/{span}.npz, for lsa and combined
        names=list_name_vectors,  # names/{source}.npz, if the study has no topics
        classes=get_classes,  # corpus/classes.json, likewise
        settings="results/{study}/settings/fit_references/{classifier}.json",
    output:
        references="results/{study}/references/{features}/{classifier}/{span}.parquet",
    log:
        "results/{study}/logs/fit_references/{features}/{classifier}/{span}.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("trials"),
    params:
        stage=Stage(
            "trials:fit_references",
            config_keys=[*SPLIT_KEYS, "topics", "has_balanced_start", "multi_label"],
            find_dependencies=settings.find_method_dependencies,
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)
