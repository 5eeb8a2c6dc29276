"""Jobs that turn the trials of the multiverse and of the diagnosis into tables and figures."""

import pandas as pd

from fewlabels.paper import diagnosis, multiverse, scope, verdicts
from fewlabels.pipeline.jobs.experiments import generate_tasks
from fewlabels.pipeline.jobs.job import Job
from fewlabels.pipeline.jobs.results import read_parquet, write_tables
from fewlabels.study import style


def summarise_multiverse(job: Job) -> None:
    table = multiverse.tabulate_effects(list(map(read_parquet, job.input.get_all("curves"))))
    write_tables(job, {"multiverse": table})
    style.save_figure(multiverse.draw_specification_curve(table), job.output["png"])


def measure_margin(job: Job) -> None:
    curves, picks = (
        verdicts.select_paper_rows(read_parquet(job.input[name]), job.config)
        for name in ("curves", "picks")
    )
    table = diagnosis.tabulate_margin_shares(curves, picks, job.config.pool_size)
    write_tables(job, {"margin_shares": table})


def summarise_margin_fractions(job: Job) -> None:
    curves = {
        sample: pd.concat(map(read_parquet, job.input.get_all(sample)), ignore_index=True)
        for sample in scope.list_samples(job.config)
    }
    leads = diagnosis.tabulate_fraction_leads(curves)
    claims = diagnosis.compute_pattern_verdicts(curves)
    write_tables(job, {"margin_fraction": leads, "margin_fraction_claims": claims})
    style.save_figure(diagnosis.draw_fraction_leads(leads), job.output["png"])


def measure_first_round(job: Job) -> None:
    from fewlabels.paper.first_round import tabulate_first_round

    config = scope.get_experiment_config(job.config)
    write_tables(job, {"first_round": tabulate_first_round(generate_tasks(job, config), config)})
