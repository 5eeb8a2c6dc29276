"""Jobs that write the reports, and the findings that are printed at the end of a run."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd
import yaml

from fewlabels.base.files import guard_computed_file
from fewlabels.config.settings import Config
from fewlabels.corpus import store
from fewlabels.corpus.index import LabelIndex
from fewlabels.paper.report import TABLE_NAMES, build_supplement
from fewlabels.pipeline import grid, provenance
from fewlabels.pipeline.jobs.job import Job
from fewlabels.pipeline.jobs.results import load_study, read_parquet, write_tables
from fewlabels.study import ranking, ranking_figures, style
from fewlabels.study.curves import Method, Study
from fewlabels.study.report import findings, latex, pages

_PNG_END = b"IEND\xaeB`\x82"


def write_report(job: Job) -> None:
    study, documents = load_study(job), job.input["documents"]
    index, metadata = LabelIndex.load(job.input["labels"]), store.read_provenance(documents)
    about = pages.CorpusSummary(
        description=index.describe_rows(metadata["left_out"]),
        notes=metadata["notes"],
        label_counts=index.count_documents(job.config.topics),
        hashes=metadata["hashes"],
        ids=store.read_column(documents, "doc_id"),
        texts=store.read_column(documents, "text"),
    )
    files, tables = job.input.get_all("figures_and_tables"), {}
    for path in files:
        if path.suffix == ".csv" and path.stem in TABLE_NAMES:
            with guard_computed_file(path):
                tables[path.stem] = pd.read_csv(path)
    images = _read_images(files)
    paper = build_supplement(job.config, images, tables)
    html = pages.render_study_report(study, images, about, _build_provenance(job.config), paper)
    outcome = map(findings.Finding, paper.outcome.split("\n\n"))
    _write_outputs(job, html, [*outcome, *findings.describe_recommendations(study)])


def rank_methods(job: Job) -> None:
    without_names = {
        path.parent.name: read_parquet(path) for path in job.input.get_all("without_names")
    }
    studies = {
        name: Study(
            Config(**values),
            read_parquet(curves),
            read_parquet(references),
            None,
            without_names.get(name),
        )
        for (name, values), curves, references in zip(
            job.config.corpora.items(),
            job.input.get_all("curves"),
            job.input.get_all("references"),
            strict=True,
        )
    }
    comparison = ranking.Comparison(studies, Method(*grid.get_baseline(job.config)))
    write_tables(job, ranking.compute_ranking_tables(comparison))
    job.write_output("latex", latex.format_ranking_table(comparison))
    figures = ranking_figures.draw_ranking_figures(comparison)
    for png in (path for path in job.output.get_all("figures") if path.suffix == ".png"):
        style.save_figure(figures[png.stem], png)
    images = _read_images(job.output.get_all("figures"))
    html = pages.render_comparison_report(
        comparison, job.config.study, images, _build_provenance(job.config)
    )
    _write_outputs(job, html, findings.describe_comparison(comparison))


def _read_images(files: Iterable[Path]) -> dict[str, bytes]:
    images = {}
    for png in (path for path in files if path.suffix == ".png"):
        with guard_computed_file(png):
            images[png.stem] = png.read_bytes()
            if not images[png.stem].endswith(_PNG_END):
                raise ValueError("the PNG is truncated")
    return images


def _build_provenance(config: Config) -> pages.Provenance:
    values = config.model_dump(mode="json")
    for name, corpus_values in config.corpora.items():
        values["corpora"][name] = {
            key: value
            for key, value in corpus_values.items()
            if value != values[key] and key != "corpora"
        }
    text = yaml.safe_dump(values, allow_unicode=True, default_flow_style=None)
    return pages.Provenance(text, provenance.get_versions(), provenance.get_commit())


def _write_outputs(job: Job, html: str, conclusions: list[findings.Finding]) -> None:
    job.write_output("report", html)
    report_path = job.output["report"].as_posix()
    job.write_output(
        "findings", f"{findings.format_findings(conclusions)}\nThe report is {report_path}."
    )
