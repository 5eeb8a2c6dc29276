"""Messages spell a setting as the user types it."""

import pytest

from fewlabels.config.interface import format_setting, use_interface


@pytest.mark.parametrize(
    ("interface", "expected"),
    [
        ("command line", ["--text-column", "--no-header", "--delimiter=';'", "`seed`"]),
        ("config", ["`text_columns`", "`header: false`", '`delimiter: ";"`', "`seed`"]),
        ("python", ["`text_columns`", "`header=False`", "`delimiter=';'`", "`seed`"]),
    ],
)
def test_a_setting_is_spelled_for_the_active_interface(interface, expected):
    settings = [("text_columns",), ("header", False), ("delimiter", ";"), ("seed",)]
    with use_interface(interface):
        assert [format_setting(*setting) for setting in settings] == expected
    assert format_setting("id_column") == "`id_column`"
