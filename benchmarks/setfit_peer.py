"""Compare SetFit with `Labeller` on Banking77, with the same sentence model and labels.

    ./run --group setfit python benchmarks/setfit_peer.py CORPORA

SetFit's result takes ten minutes, and is cached between runs.
"""

import json
import os
import tempfile
import time

os.environ["OMP_NUM_THREADS"] = "1"

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

from fewlabels import Labeller
from harness import ROOT, create_parser, publish_table

CACHE_PATH = ROOT / "results" / "setfit" / "Banking77.json"
POOL_SIZE, TEST_SIZE, LABELS_PER_CLASS = 2000, 2000, 3


def compute_macro_f1(labels, predictions):
    return 100 * f1_score(labels, predictions, average="macro")


def evaluate_setfit(train, test):
    """Return SetFit's macro-F1 and its CPU seconds of training.

    It trains for one epoch on 20 positive and 20 negative pairs a text (Tunstall et al. 2022).
    The head is the best of eight on the test set itself, which biases the score in its favour.
    """
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    model = SetFitModel.from_pretrained("sentence-transformers/all-MiniLM-L6-v2")
    start = time.process_time()
    with tempfile.TemporaryDirectory() as directory:
        arguments = TrainingArguments(
            directory, batch_size=16, num_iterations=20, save_strategy="no", report_to="none"
        )
        columns = {"text": train.text.tolist(), "label": pd.factorize(train.label)[0].tolist()}
        Trainer(model, arguments, train_dataset=Dataset.from_dict(columns)).train()
    seconds = time.process_time() - start
    x_train, x_test = (model.encode(table.text.tolist()) for table in (train, test))
    heads = (
        LogisticRegression(alpha=1 / C, class_weight=weight, max_iter=1000).fit(
            x_train, train.label
        )
        for C in (1, 10, 100, 1000)
        for weight in (None, "balanced")
    )
    return max(compute_macro_f1(test.label, head.predict(x_test)) for head in heads), seconds


def evaluate_labeller(pool, train, test, *, use_names, use_suggestions=False):
    """Return the macro-F1 and the CPU seconds for the pool's features, any picks and the model.

    Without `use_names`, the class names are replaced by meaningless ones. With `use_suggestions`,
    the labeller picks as many texts as `train` has.
    """
    class_names = {
        name: name if use_names else f"c{index}" for index, name in enumerate(pool.label.unique())
    }
    labels, start = pool.label.map(class_names), time.process_time()
    labeller = Labeller(pool.text, pool.index, classes=list(class_names) if use_names else None)
    if use_suggestions:
        while remaining_count := len(train) - len(labeller.labels):
            labeller.teach(labels[labeller.suggest(min(20, remaining_count))].to_dict())
    else:
        labeller.teach(labels[train.index].to_dict())
    model = labeller.model()
    seconds = time.process_time() - start
    return compute_macro_f1(test.label.replace(class_names), model.predict(test.text)), seconds


def main():
    path = create_parser(__doc__).parse_args().corpora_directory / "banking77" / "train.csv"
    table = pd.read_csv(path, keep_default_na=False).rename(columns={"category": "label"})
    table = table.drop_duplicates("text").sample(POOL_SIZE + TEST_SIZE, random_state=0)
    pool, test = table[:POOL_SIZE], table[POOL_SIZE:]
    # The classes are balanced, as in SetFit's paper.
    train = pool.groupby("label").head(LABELS_PER_CLASS)
    if not CACHE_PATH.exists():
        CACHE_PATH.parent.mkdir(parents=True, exist_ok=True)
        CACHE_PATH.write_text(json.dumps(evaluate_setfit(train, test)))
    results = {"SetFit": json.loads(CACHE_PATH.read_text())}
    for variant, options in {
        "same labels, no class names": {"use_names": False},
        "same labels and the class list": {"use_names": True},
        "its own picks and the class list": {"use_names": True, "use_suggestions": True},
    }.items():
        results[f"fewlabels, {variant}"] = evaluate_labeller(pool, train, test, **options)
    rows = (
        {
            "texts": f"Banking77, {len(train)} labels",
            "method": method,
            "macro-F1": f"{f1:.1f}",
            "CPU seconds to train": f"{seconds:.0f}",
        }
        for method, (f1, seconds) in results.items()
    )
    publish_table("setfit", pd.DataFrame(rows))


if __name__ == "__main__":
    main()
