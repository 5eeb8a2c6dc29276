"""The file names, topics and captions of a study's figures, available without Matplotlib."""

import hashlib
import re
from typing import Literal, NamedTuple

from fewlabels.config.settings import ALL_CLASSES, MEAN_TOPIC, Config

MAX_TOPICS_PER_FIGURE = 8
_IN_MARGIN_CAPTION = "Unlabelled documents inside the margin, where the classifier is unsure."
_PICKS_CAPTION = "A strategy that keeps picking the common class learns little about the rare ones."
_EXACT_SETS_CAPTION = "The share of test documents whose whole set of classes is right."
_MICRO_F1_CAPTION = "Micro-F1 on the test set, in which common classes count for more."
_POOL_CAPTION = "The share of the pool that is right: labelled, or else predicted correctly."


class PlotSpec(NamedTuple):
    name: str
    kind: Literal["accuracy", "f1", "micro_f1", "pool_accuracy", "in_margin", "picked"]
    topics: tuple[str, ...]
    caption: str
    switching_strategy: str = ""
    """A strategy that switches to another during a trial. The figure marks the switch."""
    early_round_count: int = 0
    """If positive, further panels show the lead over random sampling in this many rounds."""


def slugify_name(name: str) -> str:
    """Return `name` as a safe file name, with a digest appended if it had to be altered."""
    safe = re.sub(r"[^\w-]+", "-", name.lower()).strip("-").encode()[:60].decode(errors="ignore")
    return safe if safe == name else f"{safe}.{hashlib.sha256(name.encode()).hexdigest()[:6]}"


def list_common_plots(config: Config) -> list[PlotSpec]:
    """Return the plots that every study has, whatever its corpus and strategies."""
    overall = MEAN_TOPIC if len(config.tasks) > 1 else config.tasks[0]
    margin_topics = config.tasks if len(config.tasks) <= MAX_TOPICS_PER_FIGURE else (MEAN_TOPIC,)
    accuracy_caption = f"Accuracy on the test set, {describe_topic(overall)}."
    f1_name, further_plots = "F1", []
    if config.multi_label:
        f1_name, accuracy_caption = "Macro-F1", _EXACT_SETS_CAPTION
        further_plots.append(PlotSpec("micro_f1", "micro_f1", (overall,), _MICRO_F1_CAPTION))
    if config.guess_column:
        further_plots.append(PlotSpec("pool_accuracy", "pool_accuracy", (overall,), _POOL_CAPTION))
    return [
        PlotSpec("f1", "f1", (overall,), f"{f1_name} on the test set, which the advice rests on."),
        *further_plots,
        PlotSpec("accuracy", "accuracy", (overall,), accuracy_caption),
        *(
            PlotSpec(
                f"accuracy_{slugify_name(name)}", "accuracy", (name,), f"Accuracy for topic {name}."
            )
            for name in config.tasks
            if config.has_topics
        ),
        PlotSpec("in_margin", "in_margin", margin_topics, _IN_MARGIN_CAPTION),
        PlotSpec("picked", "picked", (overall,), _PICKS_CAPTION),
    ]


def describe_topic(topic: str) -> str:
    if topic == MEAN_TOPIC:
        return "the mean over the topics"
    return "all classes" if topic == ALL_CLASSES else f"topic {topic}"
