import pytest

from emotune.text.normalization import NORMALIZERS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("❤️", "(heavy black heart) \ufe0f"),
        ("👍👍 “ok”", '(thumbs up sign) "ok"'),
        ("tea &amp; cake :(", "tea &amp; cake :("),
        ("Ｆine\u200b", "Ｆine\u200b"),
    ],
)
def test_version_1_is_unchanged(text, expected):
    assert NORMALIZERS[1](text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("❤️", "(red heart)"),
        ("😡", "(enraged face)"),
        ("👎🏾", "(thumbs down)"),
        ("🤦🏻‍♀️", "(woman facepalming)"),
        ("⭐⭐⭐⭐", "(4 star)"),
        ("★★☆☆☆", "(2 black star) (3 white star)"),
        ("𝐆𝐫𝐞𝐚𝐭 Ｖａｌｕｅ", "Great Value"),
        ("aw\u200bful ser\xadvice\ufeff", "awful service"),
        ("It isn&#39;t hot &amp; I don´t “mind”", "It isn't hot & I don't \"mind\""),
        ("late again:(", "late again (sad face)"),
        ("it came :-))) &lt;3", "it came (smiling face) (red heart)"),
        (">:( </3", "(angry face) (broken heart)"),
    ],
)
def test_version_2_normalizes_text(text, expected):
    assert NORMALIZERS[2](text) == expected


@pytest.mark.parametrize(
    "text",
    ["See https://example.com/a at 10:30", "Copy it to C:\\ or D:", "cut&paste; R&D", "in <3 days", "Plan:D"],
)
def test_version_2_preserves_text_that_resembles_markup(text):
    assert NORMALIZERS[2](text) == text
