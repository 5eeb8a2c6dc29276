"""Downloads the public corpora that are not published as one plain table, and writes each as CSV.

    python benchmarks/fetch_corpora.py CORPORA_DIRECTORY

A file that exists is kept. data/README.md gives each corpus's terms and credit.
"""

import io
import json
import sys
from functools import partial
from pathlib import Path

import pandas as pd

from corpora import SIB_LANGUAGES
from fewlabels.base.errors import exit_on_user_error
from fewlabels.base.files import write_file
from fewlabels.corpus.download import download_from_mirrors

GITHUB_URL = "https://raw.githubusercontent.com"


def read_frame(file, **options):
    return pd.read_csv(io.BytesIO(file), dtype=str, keep_default_na=False, **options)


def convert_nlupp(*folds):
    records = [record for fold in folds for record in json.loads(fold)]
    rows = [(record["text"], json.dumps(record.get("intents", []))) for record in records]
    return pd.DataFrame(rows, columns=["text", "labels"])


def convert_sib(*splits):
    frame = pd.concat(read_frame(split, sep="\t") for split in splits)
    frame = frame[["index_id", "text", "category"]].set_axis(["id", "text", "label"], axis=1)
    return frame.sort_values("id", key=pd.to_numeric)


def convert_guesses(source_columns, file):
    frame = read_frame(file)[source_columns]
    frame = frame.set_axis(["text", "label", "guess", "confidence"], axis=1)
    return frame.replace({"label": {"1": "polite", "0": "impolite"}})


# By path: the files under GITHUB_URL, the function that converts them, and the row count.
SOURCES = {
    "nlupp-banking/requests.csv": (
        [
            f"PolyAI-LDN/task-specific-datasets/57ec275/nlupp/data/banking/fold{number}.json"
            for number in range(20)
        ],
        convert_nlupp,
        2047,
    ),
    "stance/sentences.csv": (
        ["tijana-zrnic/pac-labels/b415b58/datasets/stance.csv"],
        partial(convert_guesses, ["text", "Y", "Yhat (GPT4o)", "confidence"]),
        2046,
    ),
    "politeness/requests.csv": (
        ["kristinagligoric/cdi-tutorial/1bcf3e0/data/politeness_dataset.csv"],
        partial(
            convert_guesses, ["Text", "Prediction_human", "Prediction_gpt-4o", "Confidence_gpt-4o"]
        ),
        5469,
    ),
} | {
    f"sib200/{code}.csv": (
        [
            f"dadelani/sib-200/efad32e/data/annotated/{code}/{split}.tsv"
            for split in ("train", "dev", "test")
        ],
        convert_sib,
        1004,
    )
    for code in SIB_LANGUAGES.values()
}


def build_table(path, *files):
    """Return the CSV file `path`, given its source files. It has no repeated or partial rows."""
    _, convert, expected_row_count = SOURCES[path]
    frame = convert(*files).replace("", None).dropna().drop_duplicates("text")
    if len(frame) != expected_row_count:
        raise ValueError(f"it has {len(frame):,} rows, not {expected_row_count:,}")
    return frame.to_csv(index=False, lineterminator="\n").encode()


def main(directory):
    for path, (files, *_) in SOURCES.items():
        if not (directory / path).exists():
            urls = tuple(f"{GITHUB_URL}/{file}" for file in files)
            remedy = "data/README.md says where it is published."
            table = download_from_mirrors(path, [urls], partial(build_table, path), remedy)
            write_file(directory / path, table)
            print(f"Wrote {directory / path}.")


if __name__ == "__main__":
    with exit_on_user_error():
        main(Path(sys.argv[1]))
