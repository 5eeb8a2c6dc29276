# The inputs that depend on the config, in the order of the rule files.

from fewlabels.features.catalogue import SOURCES_BY_KIND, VIEW_SHARE
from fewlabels.paper.plot_specs import list_plots


def get_directory(wildcards, *stages):
    """Return results/{study}{variant}, or results/{study} if the variant changes none of `stages`.

    So variants/C-0.1 runs its own trials, but takes features/tfidf.npz from the study.
    """
    study, variant = wildcards["study"], wildcards.get("variant", "")
    for stage in stages:
        if compute_settings(study, variant, stage) != compute_settings(study, "", stage):
            return f"results/{study}{variant}"
    return f"results/{study}"


def get_user_file(path):
    """Return a user's file as an input whose time is ignored; the settings hold its checksum.

    `local` exempts it from a module's prefix. A path with a brace would be read as a wildcard.
    """
    is_usable = path and Path(path).is_file() and "{" not in path
    return ancient(local(Path(path).as_posix())) if is_usable else []


def get_corpus_source(wildcards):
    config = get_config(wildcards.study)
    name = grid.get_download_name(config)
    return ancient(f"data/downloads/{name}") if name else get_user_file(config.corpus)


def get_class_list(wildcards):
    return get_user_file(get_config(wildcards.study, wildcards.variant).classes)


def uses_class_names(study, features):
    """Return whether the class names are training examples, as in a study with no `topics`.

    With a user's own `vectors`, there is no way to compute the vector of a name.
    """
    config = get_config(study)
    uses_own_vectors = config.vectors and "embeddings" in SOURCES_BY_KIND[features]
    return not config.has_topics and not uses_own_vectors


def list_feature_stages(study, features):
    names = ["list_classes"] if uses_class_names(study, features) else []
    return ["fit_views", *names, *(f"compute_{source}" for source in SOURCES_BY_KIND[features])]


def list_document_vectors(wildcards):
    return [
        f"{get_directory(wildcards, f'compute_{source}')}/features/{source}.npz"
        for source in SOURCES_BY_KIND[wildcards.features]
    ]


def get_fitted_source(wildcards):
    source = wildcards.source
    return f"{get_directory(wildcards, f'compute_{source}')}/features/{source}.fitted.npz"


def list_name_vectors(wildcards):
    if not uses_class_names(wildcards.study, wildcards.features):
        return []
    return [
        f"{get_directory(wildcards, 'list_classes', f'compute_{source}')}/names/{source}.npz"
        for source in SOURCES_BY_KIND[wildcards.features]
    ]


def list_spans(study):
    """Return the {span} of trials of each job of a cell; for the paper's study, only 0-29."""
    return grid.list_spans(get_config(study))


def list_cell_stages(study, features, classifier, strategy):
    trials = f"run_trials/{classifier}/{strategy}"
    return ["read_corpus", *list_feature_stages(study, features), trials]


def get_classes(wildcards):
    if not uses_class_names(wildcards.study, wildcards.features):
        return []
    return f"{get_directory(wildcards, 'list_classes')}/corpus/classes.json"


def get_views(wildcards):
    study, features = wildcards.study, wildcards.features
    if features not in VIEW_SHARE:
        return []
    directory = get_directory(wildcards, *list_feature_stages(study, features))
    # A cell that is not run in parts has only one span.
    return f"{directory}/views/{features}/{wildcards.get('span', list_spans(study)[0])}.npz"


def list_cells(study, variant="", methods=None):
    """Return the trials file of every topic and m for `methods`, by default all of the study's."""
    config, paths = get_config(study), []
    for method in methods or grid.list_methods(config):
        stages = list_cell_stages(study, *method)
        directory = get_directory({"study": study, "variant": variant}, *stages)
        paths += [
            f"{directory}/trials/{topic}/{'/'.join(method)}/m{m}.parquet"
            for topic in grid.get_topic_directories(config)
            for m in config.m_values
        ]
    return paths


def list_figure_names(study):
    return [plot.name for plot in list_plots(get_config(study))]


def list_figure_files(*names):
    return [f"figures/{name}.{extension}" for name in names for extension in ("png", "pdf")]


def list_curves_without_names(study):
    """Return the output of measure_names, if the study has `classes` and no `topics`."""
    is_compared = get_config(study).classes and not get_config(study).has_topics
    return [f"results/{study}/curves_without_names.parquet"] if is_compared else []


def list_results(study):
    """Return the tables, figures and report of a study, relative to results/{study}/."""
    if study not in STUDIES:
        tables = [f"tables/{name}.csv" for name in RANKINGS]
        figures = list_figure_files("corpora", "pairs")
        return ["report.html", *tables, "tables/ranking.tex", *figures]
    files = ["report.html", *(f"tables/{name}.csv" for name in ("topics", *STATISTICS))]
    if list_curves_without_names(study):
        files += ["curves_without_names.parquet", "tables/names.csv"]
    return [*files, *list_figure_files(*list_figure_names(study)), *list_paper_results(study)]


def list_all_results(wildcards):
    directories = [*STUDIES, CONFIG.study]
    return [f"results/{study}/{file}" for study in directories for file in list_results(study)]


def get_study_name(settings_path):
    """Return the {study} of a settings file whose stage has no wildcards."""
    return settings_path.parents[1].relative_to(RESULTS).as_posix()


def find_report_dependencies(config, settings_path):
    """Return the list of results, so that one that the config no longer calls for is deleted."""
    return Dependencies({"results": list_results(get_study_name(settings_path))})


def get_report_settings(wildcards):
    """Return a report's settings file, and have the top report's findings printed after the run.

    Snakemake calls this whenever the report is among the targets, even if it is up to date.
    """
    if wildcards.study == CONFIG.study:
        terminal.summary.findings_paths.add(Path(RESULTS, CONFIG.study, "findings.txt"))
    return f"results/{wildcards.study}/settings/write_report.json"
