import pytest

from emotune.text.language import detect_foreign_language


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Mi pedido no ha llegado y nadie me responde.", "Spanish"),
        ("Das ist eine Frechheit, ich will mein Geld zurück.", "German"),
        ("とても嬉しいです", "Japanese"),
        ("Pésimo servicio", "Spanish"),
        ("Sehr schlecht", "German"),
        ("Très déçu", "French"),
        ("बहुत खराब सेवा", "Hindi"),
        ("Great service, muchas gracias!", None),
        ("Super buggy", None),
        ("dont be daft", None),
        ("It’s unusable", None),
        ("Awsome app", None),
        ("Naïve", None),
        ("𝐠𝐨𝐨𝐝 app", None),
        ("Oh jeez I missed that :(", None),
        ("¯\\_(ツ)_/¯", None),
        ("The café's crème brûlée was awful\x00", None),
    ],
)
def test_foreign_language_is_detected_only_when_unambiguous(text, language):
    assert detect_foreign_language(text) == language
