"""Try the labelling page with no file of your own and no download.

    ./run python examples/try_the_page.py

It writes the first paragraphs of the installed SciPy's docstrings to scipy-functions.csv and opens
that table. Say which field each function belongs to. It passes on options such as --port.
"""

import csv
import re
import sys
from pathlib import Path

from fewlabels.cli.main import main
from fewlabels.config.settings import Config
from fewlabels.corpus import scipy_docs

# The class name of each SciPy subpackage.
CLASSES = {
    "stats": "statistics",
    "linalg": "linear algebra",
    "signal": "signal processing",
    "optimize": "optimisation",
    "interpolate": "interpolation",
    "ndimage": "image processing",
}
# Matches prose that has no code or formula.
SENTENCE_PATTERN = re.compile(r"[A-Z][A-Za-z0-9 ,.'()-]{35,}")


def read_summaries():
    """Return the class of each SciPy function, by the first paragraph of its docstring."""
    classes_by_summary = {}
    for document in scipy_docs.read_corpus(Config()).documents:
        summary = " ".join(document.text.split("\n\n")[0].split())
        if document.labels[0] in CLASSES and SENTENCE_PATTERN.fullmatch(summary):
            classes_by_summary[summary] = CLASSES[document.labels[0]]
    return classes_by_summary


def write_example_files(directory):
    """Write any missing example file, and return the `fewlabels` arguments that open the table."""
    table_path, classes_path = directory / "scipy-functions.csv", directory / "scipy-fields.txt"
    if not table_path.exists():
        with table_path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([["summary"], *([text] for text in read_summaries())])
    if not classes_path.exists():
        classes_path.write_text("\n".join(CLASSES.values()) + "\n", "utf-8")
    # lsa features need no sentence model, which would be a download.
    options = ["--text-column", "summary", "--classes", str(classes_path), "--features", "lsa"]
    return ["label", str(table_path), *options]


if __name__ == "__main__":
    main([*write_example_files(Path()), *sys.argv[1:]])
