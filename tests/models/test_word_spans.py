from itertools import chain

import pytest

from fewlabels.models.word_spans import delete_spans, find_word_spans, get_written_words


@pytest.mark.parametrize(
    ("text", "expected_words"),
    [
        ("Hasn't it cost £1.50, Zoë? It has!", ["hasn't", "it", "cost", "£", "1.50", "zoë", "has"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("카드를 분실", ["카드를", "분실"]),
        ("信用卡，卡 PIN码", ["信用", "用卡", "卡", "pin", "码"]),
        ("カードを紛失", ["カード", "を紛", "紛失"]),
        ("บัตรหาย", ["บัตร", "ตรห", "รหา", "หาย"]),
        ("👍🏽 ...", ["👍🏽"]),
    ],
)  # fmt: skip
def test_words_are_found_in_any_script(text, expected_words):
    spans = find_word_spans(text)
    assert list(spans) == expected_words
    assert all(text[a:b].lower() == word for word in spans for a, b in spans[word])


def test_overlapping_windows_are_shown_as_one_word_and_deleted_together():
    text = "我的信用卡丢了, Card card"
    spans = find_word_spans(text)
    chosen = [spans["card"], spans["用卡"], spans["信用"]]
    assert get_written_words(text, chosen) == ["Card", "信用卡"]
    assert delete_spans(text, chain(*chosen)).split() == ["我的", "丢了,"]
