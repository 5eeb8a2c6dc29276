"""Digests of this package's source, and the versions of the libraries that it uses."""

import re
from functools import cache
from importlib import metadata
from pathlib import Path

from fewlabels.base.files import PACKAGE_DIRECTORY, compute_fingerprint, compute_sha256

# The libraries whose version can change a result, from import name to distribution name.
LIBRARIES = {
    name: name.replace("_", "-").replace("sklearn", "scikit-learn")
    for name in (
        "matplotlib", "nltk", "numba", "numpy", "onnxruntime", "pandas", "pyarrow",
        "python_calamine", "regex", "scipy", "sentence_transformers", "sklearn", "tokenizers",
        "torch", "transformers",
    )
}  # fmt: skip
# Matches `from fewlabels.a import b, c` and `import fewlabels.a`, at any indentation.
_IMPORT = re.compile(r"(?:from|import) fewlabels\.([\w.]+)(?: import (\([^)]*\)|.*))?")


@cache
def get_version(distribution: str) -> str:
    """Return the installed version of `distribution`, or "not installed"."""
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return "not installed"


@cache
def digest_package() -> str:
    """Return a digest that changes with any edit to a module of this package."""
    return compute_fingerprint(list(map(compute_sha256, sorted(PACKAGE_DIRECTORY.rglob("*.py")))))


def digest_modules(*modules: str) -> str:
    """Return a digest of `modules`, such as "features.views", and of all ours that they import."""
    return compute_fingerprint([_digest_file(file) for file in find_source_files(*modules)])


def get_library_versions(*modules: str) -> dict[str, str]:
    """Return the version of each of LIBRARIES that `modules` or their imports mention."""
    names = {name for file in find_source_files(*modules) for name in _find_libraries(file)}
    return {LIBRARIES[name]: get_version(LIBRARIES[name]) for name in sorted(names)}


def find_source_files(*modules: str) -> list[Path]:
    """Return the files of `modules` and of all ours that they import, directly or indirectly.

    An import inside a function counts. One through `importlib` does not: list it in `modules`.
    """
    pending = [file for module in modules for file in _resolve_module(module)]
    found = set(pending)
    while pending:
        imported = _find_imports(pending.pop()) - found
        found |= imported
        pending += imported
    return sorted(found)


@cache
def _resolve_module(module: str) -> list[Path]:
    """Return the files that importing `module` executes: each package's `__init__`, and its own."""
    path = PACKAGE_DIRECTORY
    files: list[Path] = []
    for part in module.split("."):
        path /= part
        files += filter(Path.is_file, (path / "__init__.py", path.with_suffix(".py")))
    return files


@cache
def _find_imports(file: Path) -> set[Path]:
    modules = []
    for module, names in _IMPORT.findall(_read_source(file)):
        modules += [module, *(f"{module}.{name}" for name in re.findall(r"\b[a-z_]\w*", names))]
    return {path for module in modules for path in _resolve_module(module)}


@cache
def _find_libraries(file: Path) -> list[str]:
    if file == PACKAGE_DIRECTORY / "base" / "code.py":
        return []  # It lists them all, and uses none.
    return [name for name in LIBRARIES if name in _read_source(file)]


@cache
def _digest_file(file: Path) -> str:
    """Return a digest of a module, with the Jinja templates under its directory if it names one."""
    source = _read_source(file)
    templates = sorted(file.parent.rglob("*.j2")) if ".j2" in source else []
    return compute_fingerprint(compute_sha256(file), list(map(compute_sha256, templates)))


@cache
def _read_source(file: Path) -> str:
    return file.read_text("utf-8")
