"""Search by words, and the Search screen."""

import html
import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewlabels import Labeller
from fewlabels.labelling import search
from fewlabels.labelling.job.job import LabellingJob
from tests.support.page import ROWS, TRUE_LABELS, get_field_values


def find_texts(texts, query):
    return [texts[i] for i in search.search_by_words(search.fold_texts(texts), query, len(texts))]


def format_excerpt(text, query, max_length=600):
    segments = search.build_excerpt(text, query, max_length)
    return "".join(f"[{part}]" if is_match else part for part, is_match in segments)


def split_rows(page):
    """Return the HTML of each row of the list, keyed by the document's id."""
    rows = re.findall(r"<li\b.*?</li>", page, re.DOTALL)
    return {ids[0]: row for row in rows if (ids := get_field_values(row, "id"))}


@pytest.mark.parametrize(
    ("query", "text", "expected"),
    [
        ('"lost luggage"', "My LOST\nluggage.", "My [LOST\nluggage]."),
        ("“lost luggage” help", "Help: lost-luggage", "[Help]: [lost-luggage]"),
        ("«lost luggage»", "lost luggage", "[lost luggage]"),
        ('"lost lugg', "luggage lost", "[lugg]age [lost]"),
        ("lost, luggage?", "luggage was lost", "[luggage] was [lost]"),
        ("lost,luggage", "luggage was lost", "[luggage] was [lost]"),
        ("cafe", "Le Café", "Le [Café]"),
        ("café", "a cafe", "a [cafe]"),
        ("cafe", "Cafe\u0301 noir", "[Cafe\u0301] noir"),
        ("strasse 5", "Große Straße 5", "Große [Straße] [5]"),
        ("lodz istanbul", "Łódź, İstanbul", "[Łódź], [İstanbul]"),
        ("don't", "I don\u2019t", "I [don\u2019t]"),
        ("e-mail", "an email", "an [email]"),
        ("file", "a ﬁle", "a [ﬁle]"),
        ("C# c++", "C++, C or C#", "[C++], C or [C#]"),
        ("???", "why???", "why[???]"),
        ("👍", "good 👍", "good [👍]"),
        ("οδος", "Η ΟΔΌΣ", "Η [ΟΔΌΣ]"),
        ("елка", "Ёлка", "[Ёлка]"),
        ("كتب", "كَتَبَ", "[كَتَبَ]"),
        ("שלום", "שָׁלוֹם", "[שָׁלוֹם]"),
        ("退款\uff0c发票", "发票和退款", "[发票]和[退款]"),
        ("「退款」", "我要退款了", "我要[退款]了"),
        ('"iphone"', "我的iPhone坏了", "我的[iPhone]坏了"),
        ("ガス", "ｶﾞｽ代", "[ｶﾞｽ]代"),
        ("किताब", "यह किताब है", "यह [किताब] है"),
        ("환불", unicodedata.normalize("NFD", "환불을"), unicodedata.normalize("NFD", "[환불]을")),
        ("ana anan", "banana", "b[anan]a"),
    ],
)
def test_a_query_finds_and_highlights_its_words(query, text, expected):
    assert find_texts([text, "zzz"], query) == [text]
    assert format_excerpt(text, query) == expected


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ('"lost luggage"', "luggage lost"),
        ('"lost luggage"', "lost my luggage"),
        ('"art"', "party artist start"),
        ("3.5", "35 or 5.3"),
        ("C#", "C"),
        ("はは", "ばば"),
        ("하", "한"),
        ("कम", "काम"),
        ('""', "a"),
        ("a.*b|(", "axb"),
    ],
)
def test_a_query_does_not_find_other_words(query, text):
    assert find_texts([text], query) == []


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text(max_size=30), st.text(max_size=5), st.text(max_size=30))
def test_an_excerpt_keeps_the_text_and_highlights_every_hit(before, query, after):
    text = f"{before} {query} {after}"
    segments = search.build_excerpt(text, query, 600)
    assert "".join(part for part, _ in segments) == text
    if find_texts([text], query):
        assert any(is_match for _, is_match in segments)


@pytest.mark.parametrize("filler", ["plain words ", "Größe ﬃ ", "e\u0301\u0301 ", "没有空格"])
def test_the_excerpt_of_a_long_text_shows_each_word(filler):
    text = f"{filler * 900}Café {filler * 900}lost luggage {filler * 900}"
    excerpt = format_excerpt(text, '"lost luggage" cafe')
    assert re.fullmatch(r"….+\[Café\].+….+\[lost luggage\].+…", excerpt)
    assert len(excerpt) < 650


def test_a_phrase_is_found_behind_many_texts_that_only_have_its_words():
    texts = [f"b a {i}" for i in range(50)] + ["a b, and much more than that"]
    assert Labeller(texts, features="tfidf").search('"A B"', 1) == [50]


def test_the_page_highlights_matches_and_shows_markup_as_text(open_page):
    rows = [*ROWS, ["x", f"{'filler ' * 300}<b>Café</b> &amp; <script>", ""]]
    row = split_rows(open_page(rows=rows).get("/search", q="cafe, amp"))["x"]
    assert "&lt;b&gt;<mark>Café</mark>&lt;/b&gt; &amp;<mark>amp</mark>; &lt;script&gt;" in row


@pytest.mark.parametrize("extra_count", [0, 12])
def test_hits_offer_their_likeliest_classes_except_in_an_audit(open_page, extra_count):
    classes = [f"unused{i}" for i in range(extra_count)] + sorted(set(TRUE_LABELS.values()))
    client = open_page("--by", "Ann", labelled_count=60, classes=classes)
    key, text, label = ROWS[-1]
    row = split_rows(client.get("/search", q=text))[key]
    assert re.search(f"Likeliest: <bdi>{label}<", row)
    choices = get_field_values(row, "label")
    assert (choices[0], len(choices)) == (label if extra_count else classes[0], 3)

    LabellingJob.open(client.state.table_path).dispatcher.start_audit(60, "Another")
    row = split_rows(client.get("/search", q=text))[key]
    assert "Likeliest" not in row
    assert get_field_values(row, "label") == ([] if extra_count else classes)


def test_skipped_and_disputed_hits_are_marked(open_page):
    rows = [*ROWS, *([key, f"zebra {key}", ""] for key in "abc")]
    client = open_page("--by", "Ann", rows=rows)
    editor = LabellingJob.open(client.state.table_path).editor
    editor.skip_document("a", "Ann")
    editor.label_document("b", "food", "Ann")
    editor.label_document("b", "sport", "Bob")
    rows = split_rows(client.get("/search", q="zebra"))
    tags = {key: re.findall(r'class="tag">(\w+)', row) for key, row in rows.items()}
    assert tags == {"a": ["Skipped"], "b": ["Disputed"], "c": []}
    assert all(word in rows["b"] for word in ("Ann", "Bob"))


def test_search_by_meaning_says_when_there_is_no_sentence_model(open_page):
    client = open_page()
    assert "no sentence model" in html.unescape(client.get("/search", q="oven", by="meaning"))
    assert "no sentence model" not in client.get("/search", q="oven")
    client.state.worker.job.model.method["features"] = "combined"
    assert "no sentence model" not in client.get("/search", q="oven", by="meaning")
