"""Draw docs/rules.svg from `snakemake --rulegraph`, with Graphviz. A test keeps its edges current.

./run python benchmarks/rule_graph.py
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from harness import ROOT

# The paper's study and a study of all classes, so that nearly every rule has a job.
CONFIG = {
    "features": ["tfidf", "combined"],
    "strategies": ["uncertainty"],
    "corpora": {"paper": {}, "classes": {"corpus": "scipy-docs", "classes": "labels"}},
}
EXCLUDED_RULES = {"record_settings", "all"}
GRAPH_ATTRIBUTES = """ranksep=0.3
node [shape=box, style=rounded, fontname=sans, fontsize=10, height=0.3, color="#0072B2"]
edge [color="#999999"]"""


def list_edges():
    """Return the edges of the rule graph as sorted strings "producer->consumer"."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "config.yaml").write_text(yaml.safe_dump(CONFIG))
        command = [sys.executable, "-m", "snakemake", "-s", ROOT / "Snakefile", "--rulegraph"]
        graph = subprocess.check_output(command, cwd=directory, text=True)
    rules = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = ((rules[tail], rules[head]) for tail, head in re.findall(r"(\d+) -> (\d+)", graph))
    return sorted("->".join(edge) for edge in edges if EXCLUDED_RULES.isdisjoint(edge))


if __name__ == "__main__":
    graph = "\n".join(["digraph {", GRAPH_ATTRIBUTES, *list_edges(), "}"])
    svg = subprocess.check_output(["dot", "-Tsvg"], input=graph.encode())
    (ROOT / "docs" / "rules.svg").write_bytes(svg)
