"""A corpus that needs no download: the installed SciPy's docstrings, labelled by subpackage."""

import ast
import hashlib
from collections.abc import Iterator
from pathlib import Path

import scipy

from fewlabels.config.settings import Config
from fewlabels.corpus.documents import Corpus, Document

MIN_TEXT_LENGTH = 80


def _extract_docstrings(scope: ast.Module | ast.ClassDef, prefix: str) -> Iterator[tuple[str, str]]:
    """Yield the qualified name and the docstring of each definition in `scope`."""
    for node in scope.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            name = f"{prefix}.{node.name}"
            yield name, ast.get_docstring(node) or ""
            if isinstance(node, ast.ClassDef):
                yield from _extract_docstrings(node, name)


def read_corpus(config: Config) -> Corpus:
    """Read the docstrings of functions, classes and methods from the source, without running it."""
    root = Path(scipy.__file__).parent
    documents: dict[str, Document] = {}
    for path in sorted(root.glob("[a-z]*/**/*.py")):
        parts = path.relative_to(root).with_suffix("").parts
        if "tests" not in parts:
            for name, text in _extract_docstrings(ast.parse(path.read_bytes()), ".".join(parts)):
                if len(text) >= MIN_TEXT_LENGTH:
                    documents[name] = Document(name, text, (parts[0],))
    digest = hashlib.sha256(repr(documents).encode()).hexdigest()
    return Corpus(list(documents.values()), {f"docstrings of SciPy {scipy.__version__}": digest})
