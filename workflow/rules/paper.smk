# The two papers' results. In: curves and TF-IDF. Out: verdicts, Figures 1 and 2, margins.

# The keys that determine which cells are the paper's experiment.
SCOPE_KEYS = [
    "corpus",
    "topics",
    "features",
    "classifiers",
    "strategies",
    "m_values",
    "margin_fraction",
]


rule judge_claims:
    """Test the claims of Xu et al. 2003 on the study's curves."""
    input:
        curves="results/{study}/curves.parquet",
        settings="results/{study}/settings/judge_claims.json",
    output:
        tables=list_report_tables(
            "Statistics", "claims", "claim_tests", "early_leads", "claims_added"
        ),
    log:
        "results/{study}/logs/judge_claims.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage("paper:judge_claims", config_keys=SCOPE_KEYS),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule draw_sketches:
    """Draw Figures 1 and 2 of Xu et al. 2003, on small 2-D data."""
    input:
        settings="results/{study}/settings/draw_sketches.json",
    output:
        pngs=[
            report(
                f"results/{{study}}/figures/{name}.png",
                caption=f"captions/{name}.rst",
                category="The idea",
            )
            for name in SKETCHES
        ],
        pdfs=[f"results/{{study}}/figures/{name}.pdf" for name in SKETCHES],
    log:
        "results/{study}/logs/draw_sketches.log",
    priority: 7
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage("paper:draw_sketches"),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule examine_hyperplanes:
    """Compute the examples of Joachims' notes: seven hyperplanes, and Reuters acq with varying C."""
    input:
        labels="results/{study}/corpus/labels.npz",
        vectors="results/{study}/features/tfidf.npz",
        settings="results/{study}/settings/examine_hyperplanes.json",
    output:
        hyperplanes=report(
            "results/{study}/tables/hyperplanes.csv",
            caption="captions/hyperplanes.rst",
            category="Hyperplanes",
        ),
        varying_c=report(
            "results/{study}/tables/varying_c.csv",
            caption="captions/varying_c.rst",
            category="Hyperplanes",
        ),
        png=report(
            "results/{study}/figures/varying_c.png",
            caption="captions/varying_c.rst",
            category="Hyperplanes",
        ),
        pdf="results/{study}/figures/varying_c.pdf",
    log:
        "results/{study}/logs/examine_hyperplanes.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage("paper:examine_hyperplanes", config_keys=["seed"]),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule judge_variants:
    """Test the claims again, changing one choice that the paper leaves open at a time."""
    input:
        unpack(list_variant_cells),
        settings="results/{study}/settings/judge_variants.json",
    output:
        table=report(
            "results/{study}/tables/sensitivity.csv",
            caption="captions/sensitivity.rst",
            category="Sensitivity",
        ),
        png=report(
            "results/{study}/figures/sensitivity.png",
            caption="captions/sensitivity.rst",
            category="Sensitivity",
        ),
        pdf="results/{study}/figures/sensitivity.pdf",
    log:
        "results/{study}/logs/judge_variants.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage(
            "paper:judge_variants",
            config_keys=settings.ALL_KEYS,
            find_dependencies=find_variant_dependencies,
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule judge_further_trials:
    """Test the claims again on 300 trials: the study's, and those that follow them."""
    input:
        curves="results/{study}/curves.parquet",
        parts=list_further_trials,  # from run_some_trials
        settings="results/{study}/settings/judge_further_trials.json",
    output:
        tables=list_report_tables("Sensitivity", "claims_300", "claim_tests_300", "early_leads_300"),
    log:
        "results/{study}/logs/judge_further_trials.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage("paper:judge_further_trials", config_keys=SCOPE_KEYS),
    run:
        run_job(input, output, params, wildcards, log, conda_env)
