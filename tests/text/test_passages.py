import pytest

from emotune.text import passages


@pytest.mark.parametrize(
    "text",
    [
        "Hey that hurts",
        "Hey terrible service, again",
        "Hi-res is broken",
        "Hello!",
        "Offered a voucher, no thanks",
        "Thanks for nothing",
    ],
)
def test_courtesy_lookalikes_are_not_stripped(text):
    assert passages.strip_closing(passages.strip_greeting(text)) == text
