# In: a public corpus, SciPy or a table. Out: documents, their labels, and the names of the classes.

DOWNLOADS = {grid.get_download_name(study): study for study in STUDIES.values()}


rule download:
    """Copy or download a public corpus, such as reuters21578.zip, and verify its SHA-256."""
    output:
        file=update("data/downloads/{file}"),
    log:
        f"results/{CONFIG.study}/logs/download/{{file}}.log",
    wildcard_constraints:
        file=match_any(filter(None, DOWNLOADS)),
    priority: 8
    localrule: True
    params:
        stage=Stage("corpus:download_corpus"),
    run:
        run_job(input, output, params, wildcards, log, config=DOWNLOADS[wildcards.file])


rule read_corpus:
    """Read the documents and their labels, and check the config against them."""
    input:
        source=get_corpus_source,  # data/downloads/{file}, or the user's table
        settings="results/{study}/settings/read_corpus.json",
    output:
        documents="results/{study}/corpus/documents.parquet",
        labels="results/{study}/corpus/labels.npz",
    log:
        "results/{study}/logs/read_corpus.log",
    priority: 8
    localrule: True
    params:
        stage=settings.READ_CORPUS,  # corpus, and how to read a table, such as text_columns
    run:
        run_job(input, output, params, wildcards, log)


rule list_classes:
    """List the class names, and mark those that the key `classes` declares in advance."""
    input:
        labels="results/{study}/corpus/labels.npz",
        listed=get_class_list,
        settings="results/{study}{variant}/settings/list_classes.json",
    output:
        classes="results/{study}{variant}/corpus/classes.json",
    log:
        "results/{study}{variant}/logs/list_classes.log",
    localrule: True
    params:
        stage=Stage(
            "corpus:list_classes",
            config_keys=["classes"],
            find_dependencies=settings.find_class_dependencies,
        ),
    run:
        run_job(input, output, params, wildcards, log)
