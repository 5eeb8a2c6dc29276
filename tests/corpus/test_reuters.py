import pytest

from fewlabels.config.settings import Config
from fewlabels.corpus import reuters as reader
from fewlabels.corpus.index import LabelIndex
from fewlabels.corpus.reuters_files import fetch_archive
from fewlabels.pipeline.checks import check_against_corpus


@pytest.fixture(scope="module")
def index(reuters):
    return LabelIndex.from_documents(reader.parse_archive(fetch_archive(mirrors=[])).documents)


def test_table_1_is_reproduced(index):
    assert len(index) == 10369
    expected = {"earn": 3775, "acq": 2210, "money-fx": 682, "grain": 573, "crude": 564}
    assert index.count_documents()[:5] == list(expected.items())


def test_a_rare_topic_is_refused_by_name_unless_the_start_is_cold(index):
    ((_, message),) = check_against_corpus(Config(topics=("earn", "tin")), index)
    assert '"tin" is too rare' in message
    assert not list(check_against_corpus(Config(topics=("earn", "tin"), start="cold"), index))


def test_a_story_needs_a_topic_a_title_and_a_body():
    def format_story(number, topics, text, flag="YES"):
        return (
            f'<REUTERS TOPICS="{flag}" '
            f'NEWID="{number}"><TOPICS>{topics}</TOPICS><TEXT>&#2;{text}</TEXT></REUTERS>'
        )

    title_and_body = "<TITLE>CAFÉ &lt;X></TITLE><BODY>Up.&#3;</BODY>"
    sgml = '<!DOCTYPE lewis SYSTEM "lewis.dtd">' + "".join(
        [
            format_story(1, "<D>tea</D><D>tea</D>", title_and_body),
            format_story(2, "", title_and_body),
            format_story(3, "<D>tea</D>", "<TITLE>T</TITLE>"),
            format_story(4, "<D>tea</D>", title_and_body, "NO"),
        ]
    )
    assert list(reader.parse_stories(sgml.encode("latin-1"))) == [
        None,
        reader.Document("1", "CAFÉ <X>\nUp.", ("tea",)),
        None,
        None,
    ]
