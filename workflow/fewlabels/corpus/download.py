"""Download a public corpus or read a local copy of it, and verify either before it is used."""

import csv
import hashlib
import io
import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from fewlabels.base.errors import UserError
from fewlabels.config.settings import Config

CORPORA_VARIABLE = "FEWLABELS_CORPORA"
MAX_ATTEMPTS = 3
CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS = 3, 20


def download_from_mirrors(
    name: str, mirrors: Sequence[Sequence[str]], verify: Callable[..., bytes], remedy: str
) -> bytes:
    """Return `verify(*files)` for the first mirror, a list of URLs, whose files it accepts.

    `verify` rejects files with a ValueError. If all mirrors fail, the error ends with `remedy`.
    """
    import requests

    causes = {
        requests.Timeout: "no answer in time",
        requests.ConnectionError: "no connection",
        requests.RequestException: "the transfer failed",
    }

    def fetch_url(url: str) -> bytes:
        response = requests.get(url, timeout=(CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS))
        if not response.ok:
            raise ValueError(f"the server answered {response.status_code}")
        return response.content

    failures: dict[Sequence[str], str] = {}
    pending_mirrors = list(mirrors)
    for attempt in range(MAX_ATTEMPTS):
        time.sleep(attempt / 2 if pending_mirrors else 0)
        for urls in list(pending_mirrors):
            try:
                return verify(*map(fetch_url, urls))
            except (requests.RequestException, ValueError) as error:
                descriptions = (cause for kind, cause in causes.items() if isinstance(error, kind))
                failures[urls] = next(descriptions, str(error))
                # A mirror that timed out is not retried.
                if isinstance(error, requests.Timeout):
                    pending_mirrors.remove(urls)
    lines = "".join(f"  {', '.join(urls)}: {cause}\n" for urls, cause in failures.items())
    raise UserError(f"{name} could not be downloaded.\n{lines}{remedy}")


def fetch_table(config: Config) -> bytes:
    """Return the bytes of the table whose checksum is `config.sha256`.

    The path `config.corpus` is tried first, then that path under $FEWLABELS_CORPORA, then `url`.
    """

    def verify_checksum(table: bytes) -> bytes:
        if (digest := hashlib.sha256(table).hexdigest()) != config.sha256:
            raise ValueError(f"its sha256 is {digest}, not the config's")
        return table

    for copy in (
        Path(config.corpus),
        Path(os.environ.get(CORPORA_VARIABLE, ""), config.corpus).expanduser(),
    ):
        if copy.is_file():
            try:
                return verify_checksum(copy.read_bytes())
            except ValueError as error:
                raise UserError(f"{copy}: {error}. Remove it to download the table.") from error
    return download_from_mirrors(
        config.corpus,
        [config.url] if config.published_as == "columns" else [(url,) for url in config.url],
        lambda *files: verify_checksum(_convert_to_table(files, config)),
        "Fetch it elsewhere and save it at that path, here or in a directory that "
        f"{CORPORA_VARIABLE} names.",
    )


def _convert_to_table(files: Sequence[bytes], config: Config) -> bytes:
    """Return the download, converted to a CSV of texts and labels if `published_as` says so."""
    if config.published_as == "table":
        return files[0]
    table = io.StringIO()
    writer = csv.writer(table, lineterminator="\n")
    writer.writerow([*config.text_columns, config.label_column])
    if config.published_as == "columns":
        columns = (map(bytes.decode, file.splitlines()) for file in files)
        writer.writerows(zip(*columns, strict=True))
    else:
        rows = csv.reader(io.StringIO(files[0].decode(), ""), delimiter=";", quotechar="'")
        writer.writerows(map(reversed, rows))
    return table.getvalue().encode()
