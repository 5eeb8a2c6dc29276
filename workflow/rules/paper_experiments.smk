# In: labels and TF-IDF. Out: the trials and results of the targets `multiverse` and `diagnosis`.

EXPERIMENT_KEYS = [*SPLIT_KEYS, "topics", "m_values", "trials", "rounds", "start"]
METHOD_KEYS = ["C", "bias", "class_weight", "kmeans", "kmeans_start"]


rule run_combination:
    """Run the first rounds under one {combination} of the choices that the paper leaves open."""
    input:
        labels="results/{study}/corpus/labels.npz",
        vectors=get_combination_vectors,  # variants/tfidf-*/features/tfidf.npz
        settings="results/{study}/settings/run_combination.json",
    output:
        curves="results/{study}/multiverse/{combination}.parquet",
    log:
        "results/{study}/logs/run_combination/{combination}.log",
    wildcard_constraints:
        combination=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        **estimate_experiment_resources(),
    params:
        stage=Stage(
            "experiments:run_combination",
            config_keys=EXPERIMENT_KEYS,
            find_dependencies=find_strategy_dependencies,
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule summarise_multiverse:
    """Test the main claim under each combination, and draw the specification curve."""
    input:
        curves=expand(
            "results/{{study}}/multiverse/{number}.parquet",
            number=range(variants.COMBINATION_COUNT),
        ),
        settings="results/{study}/settings/summarise_multiverse.json",
    output:
        tables=list_report_tables("Multiverse", "multiverse"),
        png=report(
            "results/{study}/figures/multiverse.png",
            caption="captions/multiverse.rst",
            category="Multiverse",
        ),
        pdf="results/{study}/figures/multiverse.pdf",
    log:
        "results/{study}/logs/summarise_multiverse.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage(
            "analyses:summarise_multiverse",
            find_dependencies=partial(find_upstream_settings, "run_combination"),
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule run_margin_fractions:
    """Run representative sampling with several values of `margin_fraction`, and its baselines."""
    input:
        labels="results/{study}/corpus/labels.npz",
        vectors="results/{study}/features/tfidf.npz",
        settings="results/{study}/settings/run_margin_fractions.json",
    output:
        curves="results/{study}/diagnosis/{sample}/m{batch_size}.parquet",
    log:
        "results/{study}/logs/run_margin_fractions/{sample}/m{batch_size}.log",
    wildcard_constraints:
        sample=r"[a-z-]+",
        batch_size=r"\d+",
    conda:
        ENVIRONMENT
    resources:
        **estimate_experiment_resources(),
    params:
        stage=Stage(
            "experiments:run_margin_fractions",
            config_keys=[*EXPERIMENT_KEYS, *METHOD_KEYS],
            find_dependencies=find_strategy_dependencies,
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule summarise_margin_fractions:
    """Compare each `margin_fraction` with the baselines, on the study's sample and on new ones."""
    input:
        unpack(list_diagnosis_curves),
        settings="results/{study}/settings/summarise_margin_fractions.json",
    output:
        tables=list_report_tables("Diagnosis", "margin_fraction", "margin_fraction_claims"),
        png=report(
            "results/{study}/figures/margin_fraction.png",
            caption="captions/margin_fraction.rst",
            category="Diagnosis",
        ),
        pdf="results/{study}/figures/margin_fraction.pdf",
    log:
        "results/{study}/logs/summarise_margin_fractions.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage(
            "analyses:summarise_margin_fractions",
            find_dependencies=partial(find_upstream_settings, "run_margin_fractions"),
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule measure_first_round:
    """Measure how the first batch changes the SVM's ranking and its bias."""
    input:
        labels="results/{study}/corpus/labels.npz",
        vectors="results/{study}/features/tfidf.npz",
        settings="results/{study}/settings/measure_first_round.json",
    output:
        tables=list_report_tables("Diagnosis", "first_round"),
    log:
        "results/{study}/logs/measure_first_round.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("trials"),
    params:
        stage=Stage(
            "analyses:measure_first_round",
            config_keys=[*EXPERIMENT_KEYS, *METHOD_KEYS],
            find_dependencies=find_strategy_dependencies,
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule measure_margin:
    """Tabulate the share of the pool inside the margin and of positive picks, by round."""
    input:
        curves="results/{study}/curves.parquet",
        picks="results/{study}/picks.parquet",
        settings="results/{study}/settings/measure_margin.json",
    output:
        tables=list_report_tables("Diagnosis", "margin_shares"),
    log:
        "results/{study}/logs/measure_margin.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage("analyses:measure_margin", config_keys=[*SCOPE_KEYS, "pool_size"]),
    run:
        run_job(input, output, params, wildcards, log, conda_env)
