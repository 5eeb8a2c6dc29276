"""Copy the results of finished studies to results/published/, and update the docs from there.

    python benchmarks/publish.py
    python benchmarks/publish.py --check   fail if the docs differ from results/published/

A doc marks a generated block as <!-- published: NAME --> ... <!-- end -->, and one of the modules
*_blocks.py renders it. An unknown, unmatched, empty or unused block is an error.
"""

import argparse
import importlib
import re
import shutil
import sys

from harness import PUBLISHED_DIRECTORY, ROOT

PAPER_TABLES = (
    "claims", "claims_300", "early_leads", "early_leads_300", "first_round", "margin_fraction",
    "margin_fraction_claims", "margin_shares", "multiverse", "sensitivity", "summary",
)  # fmt: skip
PAPER_FIGURES = ("figure3", "margin_fraction", "multiverse", "sensitivity")
# The published name of each result of the default study and of the benchmarks in examples/.
PUBLISHED_NAMES = {
    **{f"reuters/tables/{name}.csv": f"{name}.csv" for name in PAPER_TABLES},
    **{f"reuters/figures/{name}.png": f"{name}.png" for name in PAPER_FIGURES},
    "benchmark/tables/ranking_by_corpus.csv": "savings_classes.csv",
    "benchmark/figures/corpora.png": "label_savings.png",
    "benchmark-few-classes/tables/ranking_by_corpus.csv": "savings_few_classes.csv",
    "benchmark-strategies/tables/ranking_by_corpus.csv": "strategies.csv",
    "benchmark-topics/tables/ranking_by_corpus.csv": "savings_topics.csv",
}
# Looser than BLOCK_PATTERN, so that it also finds misspelt markers.
MARKER_PATTERN = re.compile(r"<!--\s*(?:publish|end\b).*", re.IGNORECASE)
BLOCK_PATTERN = re.compile(r"<!-- published: (\S+) -->\n(?:(?!<!--).)*<!-- end -->", re.DOTALL)


class BlockError(Exception):
    """A generated block is unknown, unmatched, empty, unused or out of date."""


def fill_blocks(path, text, blocks):
    """Return `text`, the content of `path`, with each marked block replaced from `blocks`."""

    def fill_block(match):
        name = match[1]
        if name not in blocks:
            raise BlockError(f'{path}: the block "{name}" is unknown; see doc_blocks.py.')
        if not blocks[name].strip():
            raise BlockError(f'{path}: the block "{name}" is empty. Run its benchmark.')
        return f"<!-- published: {name} -->\n{blocks[name]}\n<!-- end -->"

    if marker := MARKER_PATTERN.search(BLOCK_PATTERN.sub("", text)):
        raise BlockError(f"{path}: the marker {marker[0]} is unmatched or malformed.")
    return BLOCK_PATTERN.sub(fill_block, text)


def update_docs(paths, blocks, *, check=False):
    """Write `blocks` into the docs at `paths`. With `check`, raise BlockError instead."""
    unused_names = set(blocks)
    for path in paths:
        text = path.read_text("utf-8")
        unused_names -= set(BLOCK_PATTERN.findall(text))
        updated_text = fill_blocks(path, text, blocks)
        if updated_text != text:
            if check:
                raise BlockError(f"{path} is out of date. Run benchmarks/publish.py.")
            path.write_text(updated_text, "utf-8")
    if unused_names:
        raise BlockError(f"These blocks are unused: {', '.join(sorted(unused_names))}.")


def collect_blocks():
    """Return the blocks of every module NAME_blocks.py, from its function `render_..._blocks`."""
    blocks = {}
    for path in sorted((ROOT / "benchmarks").glob("*_blocks.py")):
        module = importlib.import_module(path.stem)
        blocks |= getattr(module, f"render_{path.stem}".replace("_doc_", "_"))()
    return blocks


def copy_results():
    for result_path, name in PUBLISHED_NAMES.items():
        if (source := ROOT / "results" / result_path).exists():
            shutil.copy(source, PUBLISHED_DIRECTORY / name)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true", help="fail if the docs are out of date")
    check = parser.parse_args().check
    if not check:
        copy_results()
    blocks = collect_blocks()
    try:
        update_docs([ROOT / "README.md", *ROOT.glob("docs/*.md")], blocks, check=check)
    except BlockError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
