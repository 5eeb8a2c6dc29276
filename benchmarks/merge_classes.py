"""Writes the tables of examples/benchmark-few-classes.yaml that merge a corpus's classes.

    python benchmarks/merge_classes.py CORPORA_DIRECTORY

The tables go to data/. A text is left out unless all its classes belong to one broad class.
"""

import sys
from pathlib import Path

import pandas as pd

from corpora import read_documents
from fewlabels.base.errors import exit_on_user_error
from fewlabels.base.files import write_file
from harness import ROOT

# Enough for a pool and a test set. The rest would only add to the time of embedding.
ROW_COUNT, SEED = 2000, 2027
REUTERS_TOPICS = {
    "acquisitions": "acq",
    "agriculture": "barley carcass cocoa coffee corn cotton grain livestock meal-feed oilseed "
    "orange palm-oil rice rubber sorghum soybean sugar veg-oil wheat",
    "earnings": "earn",
    "economy": "bop cpi dlr gnp housing interest ipi jobs money-fx money-supply reserves retail "
    "trade wpi yen",
    "energy": "crude fuel gas heat nat-gas",
}
# An intent's name starts with its scenario, as in "alarm_set".
HWU64_SCENARIOS = {
    "communication": "email social",
    "entertainment": "audio music play",
    "food": "cooking takeaway",
    "home": "iot",
    "schedule": "alarm calendar datetime",
    "travel": "transport",
}
# By file name: the corpus, and the members of each broad class.
TABLES = {
    "reuters-broad.csv": ("Reuters", REUTERS_TOPICS),
    "hwu64-broad.csv": ("HWU64", HWU64_SCENARIOS),
}


def merge_classes(documents, members_by_class):
    """Return a frame of the texts of `documents` and their broad classes."""
    class_by_member = {
        member: name for name, members in members_by_class.items() for member in members.split()
    }
    rows = []
    for document in documents:
        names = {class_by_member.get(label.partition("_")[0]) for label in document.labels}
        if len(names) == 1 and None not in names:
            rows.append((document.text, *names))
    return pd.DataFrame(rows, columns=["text", "label"]).drop_duplicates("text")


def main(corpora_directory):
    for file_name, (corpus, members_by_class) in TABLES.items():
        frame = merge_classes(read_documents(corpora_directory, corpus), members_by_class)
        frame = frame.sample(ROW_COUNT, random_state=SEED)
        write_file(ROOT / "data" / file_name, frame.to_csv(index=False).encode())
        print(f"Wrote {len(frame):,} rows to data/{file_name}.")


if __name__ == "__main__":
    with exit_on_user_error():
        main(Path(sys.argv[1]))
