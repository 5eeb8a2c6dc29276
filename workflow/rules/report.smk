# In: a study's tables and figures. Out: its report; with `corpora`, one ranking of them all too.

RANKINGS = ["ranking", "ranking_by_corpus", "ranking_pairs"]


rule write_report:
    """Write one self-contained page, and the findings that are printed at the end of a run."""
    input:
        documents="results/{study}/corpus/documents.parquet",
        labels="results/{study}/corpus/labels.npz",
        curves="results/{study}/curves.parquet",
        references="results/{study}/references.parquet",
        picks="results/{study}/picks.parquet",
        without_names=lambda wildcards: list_curves_without_names(wildcards.study),
        # From collect_trials, compute_statistics, draw_figure and judge_claims; on Reuters also
        # draw_sketches, examine_hyperplanes and measure_margin; and those of the requested ANALYSES.
        figures_and_tables=lambda wildcards: [
            f"results/{wildcards.study}/{file}"
            for file in list_results(wildcards.study)
            if file.endswith((".png", ".csv"))
        ],
        settings=get_report_settings,
    output:
        report="results/{study}/report.html",
        findings="results/{study}/findings.txt",
    log:
        "results/{study}/logs/write_report.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage(
            "report:write_report",
            config_keys=settings.ALL_KEYS,
            find_dependencies=find_report_dependencies,
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


rule rank_methods:
    """With `corpora`, compute mean ranks, savings over the baseline, and pairwise wins."""
    input:
        curves=expand("results/{study}/curves.parquet", study=STUDIES),
        references=expand("results/{study}/references.parquet", study=STUDIES),
        without_names=[file for study in STUDIES for file in list_curves_without_names(study)],
        settings=get_report_settings,
    output:
        tables=[
            report(
                f"results/{{study}}/tables/{name}.csv",
                caption=f"captions/{name}.rst",
                category="Ranking",
            )
            for name in RANKINGS
        ],
        latex="results/{study}/tables/ranking.tex",
        figures=[f"results/{{study}}/{file}" for file in list_figure_files("corpora", "pairs")],
        report="results/{study}/report.html",
        findings="results/{study}/findings.txt",
    log:
        "results/{study}/logs/rank_methods.log",
    wildcard_constraints:
        study=match_any([CONFIG.study] if CONFIG.corpora else []),
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("results"),
    params:
        stage=Stage("report:rank_methods"),
    run:
        run_job(input, output, params, wildcards, log, conda_env)
