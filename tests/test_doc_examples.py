"""The manual's worked examples give the output that it shows.

The `console` blocks of a page are run in order, in a directory with the files of
examples/tickets.py. A line `...` stands for any lines. Comments between blocks edit the files:

    <!-- fill FILE -->           gives the empty rows of a batch or table their true labels
    <!-- fill FILE 40 -->        only the first 40
    <!-- set FILE 2 WORD -->     types WORD as the label on line 2; of several, the first wrong one

With UPDATE_DOCS=1 the test writes the present output into the pages instead.
"""

import doctest
import os
import re
import runpy
import shlex
from pathlib import Path

import pytest

from tests.support.data import ROOT
from tests.support.labelling import read_frame, run_command, write_frame

STEP_PATTERN = re.compile(
    r"^<!-- (?P<edit>(?:fill|set) [^\n]*) -->$"
    r"|^\$ fewlabels (?P<command>[^\n]*)\n(?P<output>(?:(?!\$ |```)[^\n]*\n)*)",
    re.MULTILINE,
)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if re.search(r"^\$ fewlabels \w+ tickets.csv", page.read_text("utf-8"), re.MULTILINE)
]


def edit_spreadsheet(true_labels, verb, path, number=None, *words):
    """Apply one `fill` or `set` comment to the spreadsheet at `path`."""
    frame = read_frame(path)
    if verb == "set":
        row = int(number) - 2
        frame.loc[row, "team"] = next(
            (word for word in words if word != true_labels[frame.body[row]]), words[0]
        )
    else:
        rows = frame.index[frame.team == ""][: number and int(number)]
        frame.loc[rows, "team"] = frame.body[rows].map(true_labels)
    write_frame(frame, path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_give_the_output_that_it_shows(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    true_labels = runpy.run_path(ROOT / "examples" / "tickets.py")["write_example_files"](Path())

    def replay_step(step):
        if step["edit"]:
            edit_spreadsheet(true_labels, *shlex.split(step["edit"]))
            return step[0]
        output = run_command(*shlex.split(step["command"]))
        if doctest.OutputChecker().check_output(step["output"], output, doctest.ELLIPSIS):
            return step[0]
        return f"$ fewlabels {step['command']}\n{output}"

    old_text = page.read_text("utf-8")
    new_text = STEP_PATTERN.sub(replay_step, old_text)
    if os.environ.get("UPDATE_DOCS"):
        page.write_text(new_text, "utf-8")
    else:
        assert new_text == old_text
