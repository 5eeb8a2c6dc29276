"""The commands of docs/own-corpus.md end with the output that it shows."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.support.data import ROOT

PAGE = (ROOT / "docs" / "own-corpus.md").read_text("utf-8")
NUMBER = re.compile(r"\d+(?:\.\d+)?")


def parse_numbers(text):
    return list(map(float, NUMBER.findall(text)))


@pytest.mark.parametrize(
    "heading", [pytest.param("An example", marks=pytest.mark.onnxruntime), "Several corpora"]
)
def test_the_worked_example_is_true(heading, corpora, tmp_path):
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    for table in ("sms-spam/sms.tsv", "banking77/train.csv"):
        shutil.copy(corpora / table, tmp_path)
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", section, re.DOTALL):
        (tmp_path / name).write_text(text, "utf-8")
    examples = re.findall(r"```console\n\$ ([^\n]*)\n(.+?)```", section, re.DOTALL)
    assert examples
    for command, expected in examples:
        process = subprocess.run(
            [sys.executable, "-X", "utf8", "-m", *shlex.split(command)],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        last_lines = "\n".join(
            process.stdout.replace("\\", "/").splitlines()[-expected.count("\n") :]
        )
        assert NUMBER.sub("", last_lines).split() == NUMBER.sub("", expected).split()
        # Another processor rounds differently, which tips a near tie in a few trials.
        assert parse_numbers(last_lines) == pytest.approx(parse_numbers(expected), rel=0.1)
