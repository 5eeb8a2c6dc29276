# In: documents and class names. Out: their vectors.
#
#   {features}    its {source}s           a view
#   tfidf         tfidf                   no
#   lsa           lexical                 yes
#   embeddings    embeddings              no
#   combined      lexical, embeddings     yes
#
# A view is a dense vector for each document, fitted to the shape of one trial's pool.

from fewlabels.pipeline.embedding_settings import find_embedding_dependencies


rule compute_tfidf:
    """Stem the words of every document, and weight them by TF-IDF."""
    input:
        documents="results/{study}/corpus/documents.parquet",
        settings="results/{study}{variant}/settings/compute_tfidf.json",
    output:
        vectors="results/{study}{variant}/features/tfidf.npz",
        fitted="results/{study}{variant}/features/tfidf.fitted.npz",
    log:
        "results/{study}{variant}/logs/compute_tfidf.log",
    priority: 8
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("features"),
    params:
        stage=Stage(
            "features:compute_features",
            config_keys=["stemmer", "stop_words", "term_frequency", "unit_length"],
            find_dependencies=partial(settings.find_source_dependencies, source="tfidf"),
        ),
    run:
        run_job(input, output, params, wildcards, log, conda_env)


# This does the same for all words, signs and character 4-grams.
use rule compute_tfidf as compute_lexical with:
    input:
        documents="results/{study}/corpus/documents.parquet",
        settings="results/{study}{variant}/settings/compute_lexical.json",
    output:
        vectors="results/{study}{variant}/features/lexical.npz",
        fitted="results/{study}{variant}/features/lexical.fitted.npz",
    log:
        "results/{study}{variant}/logs/compute_lexical.log",
    params:
        stage=Stage(
            "features:compute_features",
            config_keys=["stemmer"],
            find_dependencies=partial(settings.find_source_dependencies, source="lexical"),
        ),


rule compute_embeddings:
    """Embed every document. This runs outside conda, which lacks the model's libraries."""
    input:
        documents="results/{study}/corpus/documents.parquet",
        classes="results/{study}/corpus/classes.json",
        settings="results/{study}/settings/compute_embeddings.json",
    output:
        vectors="results/{study}/features/embeddings.npz",
        fitted="results/{study}/features/embeddings.fitted.npz",
    log:
        "results/{study}/logs/compute_embeddings.log",
    threads: 8
    resources:
        **estimate_resources("embeddings"),
    params:
        stage=Stage(
            "embeddings:compute_embeddings",
            config_keys=["embedding_model", "embedding_prefix", "vectors"],
            find_dependencies=find_embedding_dependencies,
        ),
    run:
        run_job(input, output, params, wildcards, log, threads=threads)


rule compute_name_vectors:
    """Turn each class's name into a vector, like any document."""
    input:
        classes=lambda wildcards: f"{get_directory(wildcards, 'list_classes')}/corpus/classes.json",
        fitted=get_fitted_source,  # features/{source}.fitted.npz
        settings="results/{study}{variant}/settings/compute_name_vectors/{source}.json",
    output:
        vectors="results/{study}{variant}/names/{source}.npz",
    log:
        "results/{study}{variant}/logs/compute_name_vectors/{source}.log",
    localrule: True
    params:
        stage=Stage(
            "features:compute_name_vectors",
            find_dependencies=settings.find_source_dependencies,
        ),
    run:
        run_job(input, output, params, wildcards, log)


rule fit_views:
    """Fit a view for each trial of a {span}, such as 0-14."""
    input:
        labels="results/{study}/corpus/labels.npz",
        vectors=list_document_vectors,  # features/{source}.npz, for each source of {features}
        embeddings=branch(
            lambda wildcards: wildcards.features == "combined",
            "results/{study}/features/embeddings.fitted.npz",
        ),
        names=list_name_vectors,  # names/{source}.npz, if the study has no topics
        settings="results/{study}{variant}/settings/fit_views.json",
    output:
        views="results/{study}{variant}/views/{features}/{span}.npz",
    log:
        "results/{study}{variant}/logs/fit_views/{features}/{span}.log",
    conda:
        ENVIRONMENT
    resources:
        **estimate_resources("trials"),
    params:
        stage=Stage("features:fit_views", config_keys=[*SPLIT_KEYS, "has_topics"]),
    run:
        run_job(input, output, params, wildcards, log, conda_env)
