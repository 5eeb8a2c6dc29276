"""The job that chooses a study's sentence model and embeds the documents."""

import json
from dataclasses import replace

from fewlabels.base.files import guard_computed_file
from fewlabels.corpus import store
from fewlabels.features.languages import choose_sentence_model
from fewlabels.pipeline.jobs.features import compute_features
from fewlabels.pipeline.jobs.job import Job


def compute_embeddings(job: Job) -> None:
    """Use the model that the study keeps or its config names, or else choose one by language."""
    kept_model = json.loads(job.input["settings"].read_bytes())["kept_model"]
    model_name = kept_model or job.config.embedding_model
    if not job.config.vectors:
        with guard_computed_file(job.input["classes"]) as path:
            classes = json.loads(path.read_bytes())
        class_texts = [classes["texts"][index] for index in classes["declared"]]
        texts = store.read_column(job.input["documents"], "text").to_pylist()
        model_name = choose_sentence_model(model_name, texts, class_texts)
    compute_features(replace(job, config=job.config.copy_with(embedding_model=model_name)))
