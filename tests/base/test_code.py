import ast
from pathlib import Path

from fewlabels.base import code


def test_the_package_digest_covers_nested_packages(edit_package):
    before = code.digest_package()
    edit_package("pipeline/jobs/trials.py", "LIMIT = 1")
    assert code.digest_package() != before


def test_every_import_that_pythons_parser_finds_is_followed():
    for file in code.PACKAGE_DIRECTORY.rglob("*.py"):
        module = ".".join(file.relative_to(code.PACKAGE_DIRECTORY).with_suffix("").parts)
        names = set()
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{file} has a relative import"
                names |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
            elif isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
        paths = [
            code.PACKAGE_DIRECTORY.parent / f"{name.replace('.', '/')}{suffix}"
            for name in names
            if name.startswith("fewlabels.")
            for suffix in (".py", "/__init__.py")
        ]
        assert set(filter(Path.is_file, paths)) <= set(code.find_source_files(module)), file


def test_a_template_is_part_of_the_digest_of_its_module(edit_package):
    before = code.digest_modules("pipeline.jobs.report")
    edit_package("paper/report.j2", "<p>")
    assert code.digest_modules("pipeline.jobs.report") != before
