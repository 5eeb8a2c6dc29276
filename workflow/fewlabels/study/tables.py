"""The statistics tables of one corpus, keyed by file stem."""

import pandas as pd

from fewlabels.study import budget, summary
from fewlabels.study.curves import Study
from fewlabels.study.recommendation import recommend_methods
from fewlabels.study.stopping import evaluate_stopping_rules


def compute_study_tables(study: Study) -> dict[str, pd.DataFrame]:
    return {
        "summary": summary.tabulate_rounds(study.cells),
        "areas": summary.tabulate_areas(study.cells),
        "comparisons": summary.compare_methods(study.cells),
        "labels_needed": budget.format_count_columns(budget.tabulate_labels_needed(study.cells)),
        "stopping": evaluate_stopping_rules(study.cells, study.config.pool_size),
        "recommendation": budget.format_count_columns(recommend_methods(study.cells)),
    }
