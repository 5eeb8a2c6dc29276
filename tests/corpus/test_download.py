"""The download, against a server on loopback that serves a fake corpus."""

import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from fewlabels.base.errors import UserError
from fewlabels.config.settings import Config
from fewlabels.corpus import download, reuters_files
from fewlabels.corpus.download import CORPORA_VARIABLE, fetch_table
from fewlabels.corpus.reuters_files import REUTERS_VARIABLE, fetch_archive, unpack_archive

ARCHIVE = "reuters21578.tar.gz"
TABLE = 'text,label\n"it\'s ""one"", no; two",a\nzwölf,b\n'.encode()
PUBLISHED = {
    "table": TABLE,
    "texts": 'it\'s "one", no; two\nzwölf\n'.encode(),
    "labels": b"a\nb\n",
    "quoted": "a;'it''s \"one\", no; two'\r\nb;zwölf\r\n".encode(),
}
FILES = {f"reut2-00{i}.sgm": f"story {i} ".encode() * 500 for i in range(2)}
HASHES = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}


def create_tar(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, content in files.items():
            member = tarfile.TarInfo(f"./some/directory/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def create_zip(archive):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as outer:
        outer.writestr(ARCHIVE, archive)
    return buffer.getvalue()


VALID_ARCHIVE, OTHER_EDITION = create_tar(FILES), create_tar(FILES | {"reut2-001.sgm": b"changed"})


@pytest.fixture(autouse=True)
def isolate_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(REUTERS_VARIABLE, raising=False)
    monkeypatch.delenv(CORPORA_VARIABLE, raising=False)
    monkeypatch.setattr(reuters_files, "HASHES", HASHES)
    monkeypatch.setattr(download, "READ_TIMEOUT_SECONDS", 1)
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=lambda seconds: None))


@pytest.fixture
def server():
    requested, finished = [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requested.append(name := self.path[1:])
            if name == "missing":
                return self.send_error(404)
            if name == "silent":
                return finished.wait(5)
            bodies = {
                "zip": create_zip(VALID_ARCHIVE),
                "other": OTHER_EDITION,
                "page": b"<html>",
            } | PUBLISHED
            body = bodies.get(name, VALID_ARCHIVE)
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            is_truncated = name == "cut" or (name == "flaky" and requested.count(name) == 1)
            self.wfile.write(body[: len(body) // 2] if is_truncated else body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        yield lambda *names: [f"http://127.0.0.1:{http.server_port}/{n}" for n in names], requested
        finished.set()
        http.shutdown()


@pytest.mark.parametrize(
    "mirrors", [["good"], ["zip"], ["flaky"], ["missing", "page", "other", "cut", "silent", "good"]]
)
def test_the_first_whole_copy_is_taken(server, mirrors):
    assert unpack_archive(fetch_archive(server[0](*mirrors))) == FILES


def test_a_failed_download_leaves_nothing_and_says_what_to_do(server, tmp_path):
    with pytest.raises(UserError) as error:
        fetch_archive(server[0]("missing", "other", "cut", "silent"))
    for phrase in (
        "404",
        "reut2-001.sgm has the wrong checksum",
        "transfer failed",
        "no answer",
        REUTERS_VARIABLE,
        "examples/scipy-docs.yaml",
    ):
        assert phrase in str(error.value)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("location", ["data", "elsewhere"])
@pytest.mark.parametrize("packed", [True, False])
def test_a_local_copy_is_used_and_checked(tmp_path, monkeypatch, location, packed):
    directory = tmp_path / location
    directory.mkdir()
    for name, content in ({ARCHIVE: VALID_ARCHIVE} if packed else FILES).items():
        (last_file := directory / name).write_bytes(content)
    if location == "elsewhere":
        monkeypatch.setenv(REUTERS_VARIABLE, str(last_file if packed else directory))
    assert unpack_archive(fetch_archive([])) == FILES
    last_file.write_bytes(last_file.read_bytes()[:100])
    with pytest.raises(UserError, match="is not Reuters-21578"):
        fetch_archive([])
    assert last_file.exists()


def build_config(urls, **keys):
    columns = {"text_columns": "text", "label_column": "label"}
    digest = hashlib.sha256(TABLE).hexdigest()
    return Config(corpus="set/t.csv", url=urls, sha256=digest, **columns, **keys)


@pytest.mark.parametrize(
    ("shape", "names"),
    [
        ("table", ["missing", "page", "table"]),
        ("columns", ["texts", "labels"]),
        ("single-quoted", ["page", "quoted"]),
    ],
)
def test_a_public_table_is_the_same_in_whatever_shape_it_is_published(server, shape, names):
    assert fetch_table(build_config(server[0](*names), published_as=shape)) == TABLE


def test_a_table_with_another_checksum_is_refused_from_anywhere(server, tmp_path, monkeypatch):
    config = build_config(server[0]("page"))
    with pytest.raises(UserError, match="page: its sha256 is"):
        fetch_table(config)
    (copy := tmp_path / "corpora" / "set" / "t.csv").parent.mkdir(parents=True)
    monkeypatch.setenv(CORPORA_VARIABLE, str(tmp_path / "corpora"))
    copy.write_bytes(TABLE)
    assert fetch_table(config) == TABLE
    copy.write_bytes(TABLE[:-1])
    with pytest.raises(UserError, match=r"t\.csv: its sha256 is"):
        fetch_table(config)


def test_the_rule_keeps_a_download_even_when_it_is_forced(server, study):
    build_urls, requested = server
    study.config = build_config(build_urls("table")).model_dump(mode="json", exclude_defaults=True)
    output_path = f"data/downloads/{study.config['sha256'][:12]}-t.csv"
    study.run(output_path)
    study.run(output_path, "--forceall")
    assert ((study.directory / output_path).read_bytes(), requested) == (TABLE, ["table"])
