"""The reports as self-contained HTML pages, with autoescaping and embedded images."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
import pandas as pd
import pyarrow as pa

from fewlabels.study import summary
from fewlabels.study.curves import Study, get_overall_topic
from fewlabels.study.plot_specs import PlotSpec, describe_topic
from fewlabels.study.ranking import Comparison
from fewlabels.study.report import findings
from fewlabels.study.report.examples import select_examples

# The PNG data of each figure, by name.
type Images = Mapping[str, bytes]

_METRIC_ORDER = ("f1", "micro_f1", "pool_accuracy", "accuracy")
_METRIC_NAMES = {"f1": "F1", "accuracy": "accuracy", "pool_accuracy": "right in the pool"}
_MULTI_LABEL_NAMES = {"f1": "macro-F1", "micro_f1": "micro-F1", "accuracy": "exact sets"}


class CorpusSummary(NamedTuple):
    description: str
    notes: Sequence[str]
    label_counts: Sequence[tuple[str, int]]
    hashes: Mapping[str, str]
    ids: pa.Array
    texts: pa.Array


class Provenance(NamedTuple):
    config_text: str
    versions: Mapping[str, str]
    commit: str


class Supplement(NamedTuple):
    """The parts of a study's report that a higher layer, such as `paper`, supplies."""

    plots: Sequence[PlotSpec]
    title: str = ""
    outcome: str = ""
    top_html: str = ""
    appendix_html: str = ""


def render_study_report(
    study: Study,
    images: Images,
    corpus: CorpusSummary,
    provenance: Provenance,
    supplement: Supplement,
) -> str:
    overall_topic, areas = get_overall_topic(study.cells), summary.tabulate_areas(study.cells)
    areas = areas.assign(metric_rank=areas.metric.map(_METRIC_ORDER.index))
    areas = areas.sort_values(["m", "metric_rank", "area"], ascending=[True, True, False])
    assert study.picks is not None
    return render_template(
        Path(__file__).with_name("pages_study.j2"),
        images,
        config=study.config,
        corpus=corpus,
        corpus_description=corpus.description,
        label_counts=corpus.label_counts,
        provenance=provenance,
        supplement=supplement,
        outcome=supplement.outcome,
        advice=findings.describe_recommendations(study),
        overall_topic=overall_topic,
        areas=areas[areas.topic == overall_topic],
        metric_names=_METRIC_NAMES | (_MULTI_LABEL_NAMES if study.config.multi_label else {}),
        only_svm=set(areas.classifier) == {"svm"},
        class_name_gain=None
        if study.without_names is None
        else summary.compute_class_name_gain(study),
        examples=select_examples(study.picks, study.config.tasks[0], corpus.ids, corpus.texts),
    )


def render_comparison_report(
    comparison: Comparison, name: str, images: Images, provenance: Provenance
) -> str:
    return render_template(
        Path(__file__).with_name("pages_comparison.j2"),
        images,
        name=name,
        comparison=comparison,
        provenance=provenance,
        findings=findings.describe_comparison(comparison),
        format_saving=findings.format_saving,
        get_report_url=lambda corpus: f"{quote(corpus, safe='')}/report.html",
    )


def render_template(path: Path, images: Images, **context: Any) -> str:
    """Render the template at `path`, which may import the templates in this module's directory."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([path.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.globals.update(images=images, describe_topic=describe_topic)
    environment.filters["encode_base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["format_number"] = _format_number
    return environment.get_template(path.name).render(**context)


def _format_number(value: Any, spec: str) -> str:
    return "–" if pd.isna(value) else format(value, spec).replace("-", "−")
