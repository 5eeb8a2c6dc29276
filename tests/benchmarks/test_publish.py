import pytest

import doc_blocks
from publish import BlockError, update_docs

START, END = "<!-- published: page-times -->\n", "<!-- end -->\n"
BLOCKS = {"page-times": r"3 s \1"}
FILLED = f"{START}3 s \\1\n{END}"


@pytest.fixture
def doc(tmp_path):
    return tmp_path / "doc.md"


@pytest.mark.parametrize("content", ["", "4 s\n"])
def test_a_stale_block_fails_the_check_until_it_is_updated(doc, content):
    doc.write_text(original := f"Before\n{START}{content}{END}<!-- fill t.csv -->\n")
    with pytest.raises(BlockError, match="out of date"):
        update_docs([doc], BLOCKS, check=True)
    assert doc.read_text() == original
    update_docs([doc], BLOCKS)
    assert doc.read_text() == f"Before\n{FILLED}<!-- fill t.csv -->\n"
    update_docs([doc], BLOCKS, check=True)


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize(
    ("text", "blocks", "cause"),
    [
        (f"{FILLED}<!-- published: other -->\n{END}", BLOCKS, "unknown"),
        (f"{FILLED}{START}", BLOCKS, "unmatched"),
        (f"{FILLED}{END}", BLOCKS, "unmatched"),
        (f"{START}Prose that must not be overwritten.\n{FILLED}", BLOCKS, "unmatched"),
        (f"{FILLED}<!--published: page times-->\n<!--end-->", BLOCKS, "malformed"),
        (f"{START}\n{END}", {"page-times": ""}, "empty"),
        (FILLED, BLOCKS | {"other": "1 s"}, "unused: other"),
    ],
)
def test_a_faulty_block_is_an_error(doc, text, blocks, cause, check):
    doc.write_text(text)
    with pytest.raises(BlockError, match=cause):
        update_docs([doc], blocks, check=check)
    assert doc.read_text() == text


def test_each_published_table_is_a_block_and_one_without_rows_is_empty(tmp_path, monkeypatch):
    monkeypatch.setattr(doc_blocks, "PUBLISHED_DIRECTORY", tmp_path)
    monkeypatch.setattr(doc_blocks, "RENDERERS", {})
    (tmp_path / "page-times.csv").write_text("action,seconds\nNA,1.50\n")
    (tmp_path / "header.csv").write_text("action,seconds\n")
    assert doc_blocks.render_blocks() == {
        "page-times": "| action | seconds |\n| --- | --- |\n| NA | 1.50 |",
        "header": "",
    }
