"""Jobs for the results that are specific to the two papers."""

import pandas as pd

from fewlabels.base.vectors import Vectors
from fewlabels.config.settings import Config
from fewlabels.corpus.index import LabelIndex
from fewlabels.corpus.splits import split_corpus
from fewlabels.paper import hyperplanes, sensitivity, sketches, verdicts
from fewlabels.paper.variants import AS_CONFIGURED, LARGE_TRIAL_COUNT, list_variants
from fewlabels.pipeline.jobs.job import Job
from fewlabels.pipeline.jobs.results import join_curves, read_parquet, write_tables
from fewlabels.study import style
from fewlabels.tables.writing import write_table


def judge_claims(job: Job) -> None:
    curves = read_parquet(job.input["curves"])
    tables = verdicts.compute_paper_tables(curves, job.config)
    tables["claims_added"] = verdicts.compute_added_claims(curves, job.config)
    write_tables(job, tables)


def judge_further_trials(job: Job) -> None:
    paths = [job.input["curves"], *job.input.get_all("parts")]
    curves = pd.concat(map(read_parquet, paths), ignore_index=True)
    tables = verdicts.compute_paper_tables(curves, job.config)
    write_tables(job, {f"{name}_{LARGE_TRIAL_COUNT}": table for name, table in tables.items()})


def draw_sketches(job: Job) -> None:
    figures = sketches.draw_figures()
    for png in job.output.get_all("pngs"):
        style.save_figure(figures[png.stem], png)


def examine_hyperplanes(job: Job) -> None:
    write_table(hyperplanes.tabulate_hyperplanes(), job.output["hyperplanes"])
    index, vectors = LabelIndex.load(job.input["labels"]), Vectors.load(job.input["vectors"])
    labels = index.compute_targets(hyperplanes.TOPIC)
    # The paper's sizes, whatever the study's: a small pool might hold no story on the topic.
    pool, test = split_corpus(index.first_copy, Config(seed=job.config.seed), trial=0)
    table = hyperplanes.evaluate_c_values(vectors[pool], labels[pool], vectors[test], labels[test])
    write_table(table, job.output["varying_c"])
    style.save_figure(hyperplanes.draw_c_values(table), job.output["png"])


def judge_variants(job: Job) -> None:
    curves = {
        name.replace("-", ": ", 1): verdicts.select_paper_rows(
            join_curves(job.input.get_all(name), job.config.copy_with(**change)), job.config
        )
        for name, change in [
            (AS_CONFIGURED, dict[str, object]()),
            *list_variants(job.config).items(),
        ]
    }
    table = sensitivity.compute_variant_verdicts(curves)
    write_table(table, job.output["table"])
    style.save_figure(sensitivity.draw_verdict_grid(table), job.output["png"])
