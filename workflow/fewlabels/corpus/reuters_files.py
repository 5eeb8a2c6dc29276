"""Find or download the files of Reuters-21578, and verify each of them.

The same files circulate in differently packed archives, so the corpus is identified by the hashes
of its 22 files and not by an archive's.
"""

import hashlib
import io
import os
import tarfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath

from fewlabels.base.errors import UserError
from fewlabels.config.settings import REUTERS
from fewlabels.corpus.download import CORPORA_VARIABLE, download_from_mirrors

REUTERS_VARIABLE = "FEWLABELS_REUTERS"
DATA_DIRECTORY = Path("data")
HASHES = {
    name: digest
    for digest, name in map(
        str.split, Path(__file__).with_name("reuters.sha256").read_text().splitlines()
    )
}


def fetch_archive(mirrors: Sequence[str]) -> bytes:
    """Return a zip of the verified files, from a local copy or else from one of `mirrors`."""
    if configured_path := os.environ.get(REUTERS_VARIABLE):
        copies = [Path(configured_path).expanduser()]
        if not copies[0].exists():
            raise UserError(
                f"{REUTERS_VARIABLE} names {copies[0].absolute()}, which does not exist."
            )
    else:
        directories = (
            DATA_DIRECTORY,
            Path(os.environ.get(CORPORA_VARIABLE, DATA_DIRECTORY), REUTERS).expanduser(),
        )
        copies = [directory for directory in directories if any(directory.glob("**/reut2-*.sgm"))]
        archives = sorted(DATA_DIRECTORY.glob("[Rr]euters*"))
        copies += (path for path in archives if path.suffix in (".gz", ".tgz", ".tar", ".zip"))
    if copies:
        return _read_local_copy(copies[0])
    return download_from_mirrors(
        "Reuters-21578",
        [(url,) for url in mirrors],
        lambda archive: _create_zip(unpack_archive(archive)),
        f"Fetch {REUTERS}.tar.gz elsewhere and put it in {DATA_DIRECTORY.absolute()}, or set "
        f"{REUTERS_VARIABLE} to the archive or its unpacked directory.\n"
        "This study needs no download:\n"
        "  ./run snakemake --cores 8 --configfile examples/scipy-docs.yaml\n"
        "  or, where fewlabels is installed: fewlabels init scipy-docs && fewlabels run",
    )


def _read_local_copy(copy: Path) -> bytes:
    try:
        if copy.is_dir():
            files = {path.name: path.read_bytes() for path in copy.glob("**/reut2-*.sgm")}
            return _create_zip(_verify_files(files))
        return _create_zip(unpack_archive(copy.read_bytes()))
    except ValueError as error:
        raise UserError(
            f"{copy} is not Reuters-21578, Distribution 1.0: {error}. Replace it with a whole "
            f"copy, or remove it and unset {REUTERS_VARIABLE} to download one."
        ) from error


def unpack_archive(archive: bytes) -> dict[str, bytes]:
    """Return the verified files, by name, of a tar archive, a zip, or a tar archive in a zip."""
    try:
        return _verify_files(dict(_iterate_members(archive)))
    except (OSError, EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError("it is truncated, damaged or not an archive") from error


def _verify_files(files: Mapping[str, bytes]) -> dict[str, bytes]:
    for name, digest in HASHES.items():
        if name not in files:
            raise ValueError(f"{name} is missing")
        if hashlib.sha256(files[name]).hexdigest() != digest:
            raise ValueError(f"{name} has the wrong checksum")
    return {name: files[name] for name in HASHES}


def _iterate_members(archive: bytes) -> Iterator[tuple[str, bytes]]:
    if archive.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(archive)) as zip_file:
            for name in zip_file.namelist():
                if name.endswith(".tar.gz"):
                    yield from _iterate_members(zip_file.read(name))
                else:
                    yield PurePath(name).name, zip_file.read(name)
        return
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            if member.isfile() and (file := tar.extractfile(member)):
                yield PurePath(member.name).name, file.read()


def _create_zip(files: Mapping[str, bytes]) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zip_file:
        for name, content in files.items():
            zip_file.writestr(name, content)
    return archive.getvalue()
