# Which documents should I label, and how many?
#
#   download -> read_corpus -> compute_tfidf -> run_trials -> collect_trials -> draw_figure
#                                                                            -> write_report
#
# Those are the main rules of the paper's study; docs/architecture.md has a graph of all the rules.
# In their paths, {study} is the config's `study` or, with `corpora`, <study>/<corpus>. {variant} is
# empty, or a subdirectory such as variants/C-0.1, where the study runs again with one key changed.
# A rule's `stage` names the function in workflow/fewlabels/pipeline/jobs/ that it runs, and the
# config keys whose change reruns it; settings.smk says how.

from snakemake.utils import min_version

min_version("9.27")

IS_MODULE = workflow.snakefile != workflow.main_snakefile


report: "workflow/rules/captions/workflow.rst"


include: "workflow/rules/settings.smk"
include: "workflow/rules/common.smk"
include: "workflow/rules/inputs.smk"
include: "workflow/rules/paper_inputs.smk"
include: "workflow/rules/corpus.smk"
include: "workflow/rules/features.smk"
include: "workflow/rules/trials.smk"
include: "workflow/rules/results.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/paper_experiments.smk"
include: "workflow/rules/report.smk"


rule all:
    """The whole study: tables, figures, verdicts and the report."""
    default_target: True
    input:
        list_all_results,


rule figures:
    """The paper's table and figures alone."""
    input:
        [f"results/{study}/{file}" for study in STUDIES for file in list_paper_figures(study)],


rule sensitivity:
    """The whole study, and its verdicts with 300 trials and with one open choice changed at a time."""
    input:
        partial(request_analysis, "sensitivity"),


rule multiverse:
    """The whole study, and its main claim under 60 combinations of the open choices."""
    input:
        partial(request_analysis, "multiverse"),


rule diagnosis:
    """The whole study, the effect of `margin_fraction`, and what the first batch does to the SVM."""
    input:
        partial(request_analysis, "diagnosis"),
