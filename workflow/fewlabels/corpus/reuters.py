"""Reuters-21578 as Xu et al. use it: the stories with a topic, a title and a body."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from fewlabels.base.files import guard_computed_file
from fewlabels.config.settings import Config
from fewlabels.corpus.documents import Corpus, Document
from fewlabels.corpus.reuters_files import HASHES, unpack_archive

# The SGML is valid XML without its DOCTYPE and its references to control characters.
_NOT_XML = re.compile(r"<!DOCTYPE[^>]*>|&#(?:[0-8]|1[124-9]|2\d|3[01]);")


def parse_stories(sgml: bytes) -> Iterator[Document | None]:
    """Yield the stories of one SGML file, and None for each that the paper's rule excludes."""
    # Half of the stories have no topic, and need not be parsed.
    texts = sgml.decode("latin-1").split("</REUTERS>")[:-1]
    with_topic = [f"{text}</REUTERS>" for text in texts if "<TOPICS><D>" in text]
    yield from [None] * (len(texts) - len(with_topic))
    xml = _NOT_XML.sub("", "".join(with_topic))
    for story in ElementTree.fromstring(f"<root>{xml}</root>"):
        topics = tuple(dict.fromkeys(topic.text or "" for topic in story.iterfind("TOPICS/D")))
        title, body = story.findtext("TEXT/TITLE"), story.findtext("TEXT/BODY")
        if story.get("TOPICS") == "YES" and topics and title and body:
            yield Document(story.attrib["NEWID"], f"{title}\n{body}", topics)
        else:
            yield None


def read_corpus(config: Config) -> Corpus:
    """Read the archive at `config.corpus`, which `reuters_files.fetch_archive` has packed."""
    with guard_computed_file(Path(config.corpus)) as archive:
        return parse_archive(archive.read_bytes())


def parse_archive(archive: bytes) -> Corpus:
    all_stories = [
        story for sgml in unpack_archive(archive).values() for story in parse_stories(sgml)
    ]
    documents = [story for story in all_stories if story]
    return Corpus(
        documents, HASHES, {"without a topic, a title or a body": len(all_stories) - len(documents)}
    )
