"""Recognize files that are not tables in a supported format, and refuse them by name."""

import re
from pathlib import Path

from fewlabels.base.errors import UserError
from fewlabels.config.interface import format_setting
from fewlabels.tables.decoding import get_format_suffix

WORKBOOK_SUFFIXES, PARQUET_SUFFIXES = (".xlsx", ".xlsm"), (".parquet", ".pq")
EXPORT = "Export the table as CSV."
CITATIONS = "a list of citations ({}). Open it in a reference manager and export it as CSV."

# A pattern for the first bytes, the suffixes under which we read such a file, and what it is.
BINARY_SIGNATURES = [
    (
        rb"PK\x03\x04",
        WORKBOOK_SUFFIXES,
        "a zip archive or a workbook. Unpack it, or name it .xlsx.",
    ),
    (rb"PAR1\x15", PARQUET_SUFFIXES, "a Parquet file. Name it .parquet."),
    (rb"\xd0\xcf\x11\xe0", (), "an old or password-protected workbook. Save it as plain .xlsx."),
    (rb"\x1f\x8b", (), "compressed. Unpack it, or add .gz to its name."),
    (rb"BZh\d1AY&SY", (), "compressed. Unpack it, or add .bz2 to its name."),
    (rb"\xfd7zXZ\0", (), "compressed. Unpack it, or add .xz to its name."),
    (rb"\x28\xb5\x2f\xfd", (), "compressed. Unpack it, or add .zst to its name."),
    (rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar(\0|  \0)", (), "an archive (7z, RAR or tar). Unpack it."),
    (rb"%PDF-", (), "a PDF file, not a table."),
    (rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01\0", (), f"a Stata file. {EXPORT}"),
    (rb"\$FL[23]@\(#\)", (), f"an SPSS file. {EXPORT}"),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", (), f"a SAS file. {EXPORT}"),
    (rb"SQLite format 3\0", (), f"an SQLite database. {EXPORT}"),
    (rb"ARROW1\0|\xff\xff\xff\xff", (), f"an Arrow or Feather file. {EXPORT}"),
]
UNSUPPORTED_SUFFIXES = {
    **dict.fromkeys(
        [".xls", ".xlsb", ".ods", ".numbers"], "a spreadsheet. Open it and save it as .xlsx."
    ),
    **dict.fromkeys([".rds", ".rda", ".rdata"], f"an R data file. {EXPORT}"),
    **dict.fromkeys([".pkl", ".pickle"], f"a Python pickle. {EXPORT}"),
}

# How a line starts in files that would otherwise be read as one text a line.
TEXT_SIGNATURES = {
    r"TY  - ": CITATIONS.format("RIS"),
    r"PMID(- |: )\d": CITATIONS.format("PubMed"),
    r"(VR 1\.0|PT [JBSCP])\s*$": CITATIONS.format("Web of Science"),
    r"@[A-Za-z]+\{[^\s,]*,": CITATIONS.format("BibTeX"),
    r"%0 [A-Z]|^RT Journal Article": CITATIONS.format("EndNote or RefWorks"),
    r"(?i:@relation)\s[^@]*^(?i:@attribute)\s": f"an ARFF file. {EXPORT}",
    r"\A\s*(<\?xml|(?i:<!doctype|<html)|\{\\rtf)": "XML, HTML or rich text. Save it as CSV.",
    r'\A\s*(\[?\s*\{\s*"[^"]*"\s*:|\[\s*$)': "JSON. Give it a name that ends in .json.",
    r'\A\s*(\w+ ){,2}[\w.$]+ ?[=(]\s*[\[{]\s*([{"]|$)': (
        "a script that holds JSON, such as JavaScript. Delete the code around the outermost "
        "brackets, and give it a name that ends in .json."
    ),
}
SOURCE_SUFFIXES = {
    ".js": "JavaScript", ".py": "a Python script", ".sql": "an SQL script", ".xml": "XML",
    ".html": "HTML", ".htm": "HTML", ".yaml": "YAML", ".yml": "YAML", ".toml": "TOML",
}  # fmt: skip


def check_binary_format(path: Path, start: bytes) -> None:
    """Refuse a file whose suffix or first bytes, `start`, show a format that we do not read."""
    suffix = get_format_suffix(path)
    if suffix in UNSUPPORTED_SUFFIXES:
        raise UserError(f"{path} is {UNSUPPORTED_SUFFIXES[suffix]}")
    for signature, valid_suffixes, description in BINARY_SIGNATURES:
        if suffix not in valid_suffixes and re.match(signature, start, re.DOTALL):
            raise UserError(f"{path} is {description}")


def check_text_format(path: Path, data: bytes) -> None:
    """Refuse text that looks like citations, markup or source code. This is a heuristic."""
    # A signature after a quotation mark may be inside a cell, so the search stops there.
    descriptions = [
        description
        for signature, description in TEXT_SIGNATURES.items()
        if re.match(f'(?m)[^"]{{,5000}}?^(?:{signature})'.encode(), data)
    ]
    if language := SOURCE_SUFFIXES.get(get_format_suffix(path)):
        descriptions.append(f"{language}. {EXPORT}")
    if descriptions:
        raise UserError(
            f"{path} is not a table but {descriptions[0]} If it is a table, name a column with "
            f"{format_setting('text_columns')}, by number if there is no header."
        )
