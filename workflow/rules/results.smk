# In: the trials. Out: the study's tables, statistics and figures.


STATISTICS = ["summary", "areas", "comparisons", "labels_needed", "stopping", "recommendation"]


rule collect_trials:
    """Write the study's tables of learning curves, picked documents, splits and references."""
    input:
        trials=lambda wildcards: list_cells(wildcards.study),  # every cell, from run_trials
        references=lambda wildcards: expand(
            rules.fit_references.output,
            features=CONFIG.features,
            classifier=map(get_entry_name, CONFIG.classifiers),
            span=list_spans(wildcards.study),
            **wildcards,
        ),
        documents="results/{study}/corpus/documents.parquet",
        labels="results/{study}/corpus/labels.npz",
        settings="results/{study}/settings/collect_trials.json",
    output:
        curves="results/{study}/curves.parquet",
        picks="results/{study}/picks.parquet",
        splits="results/{study}/splits.parquet",
        references="results/{study}/references.parquet",
        topics=report(
            "results/{study}/tables/topics.csv", caption="captions/topics.rst", category="Corpus"
        ),
    log:
        "results/{study}/logs/collect_trials.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage(
            "results:collect_trials",
            config_keys=[*CELL_KEYS, *SPLIT_KEYS, "hybrid_threshold"],
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule compute_statistics:
    """Compute intervals, paired comparisons, labels needed and the recommendation."""
    input:
        curves="results/{study}/curves.parquet",
        references="results/{study}/references.parquet",
        settings="results/{study}/settings/compute_statistics.json",
    output:
        tables=[
            report(
                f"results/{{study}}/tables/{name}.csv",
                caption=f"captions/{name}.rst",
                category="Statistics",
            )
            for name in STATISTICS
        ],
    log:
        "results/{study}/logs/compute_statistics.log",
    priority: 1
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage("results:compute_statistics", config_keys=["pool_size"]),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule measure_names:
    """Measure what `classes` gains, from a few methods that also run without it."""
    input:
        trials=lambda wildcards: list_cells(
            wildcards.study, WITHOUT_NAMES, grid.list_methods_without_names(CONFIG)
        ),
        curves="results/{study}/curves.parquet",
        references="results/{study}/references.parquet",
        settings="results/{study}/settings/measure_names.json",
    output:
        curves="results/{study}/curves_without_names.parquet",
        table=report(
            "results/{study}/tables/names.csv", caption="captions/names.rst", category="Statistics"
        ),
    log:
        "results/{study}/logs/measure_names.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage(
            "results:measure_names",
            config_keys=[*CELL_KEYS, "baseline", "hybrid_threshold"],
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule draw_figure:
    """Draw one {figure}: f1, accuracy, accuracy_<topic>, in_margin, hybrid or picked.

    A multi-label study also has micro_f1, and a study with guesses has pool_accuracy.

    On Reuters, figure3 is accuracy, figure4 to figure6 are that of earn, acq and grain, figure7 is
    in_margin and figure8 hybrid.
    """
    input:
        curves="results/{study}/curves.parquet",
        references="results/{study}/references.parquet",
        picks=branch(evaluate("{figure} == 'picked'"), then="results/{study}/picks.parquet"),
        settings="results/{study}/settings/draw_figure.json",
    output:
        png=report(
            "results/{study}/figures/{figure}.png",
            caption="captions/curves.rst",
            category="Learning curves",
        ),
        pdf="results/{study}/figures/{figure}.pdf",
    log:
        "results/{study}/logs/draw_figure/{figure}.log",
    wildcard_constraints:
        figure=match_any({name for study in STUDIES for name in list_figure_names(study)}),
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage(
            "results:draw_figure",
            config_keys=["corpus", "topics", "strategies", "multi_label", "guess_column"],
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)
