import pytest

from emotune.core.errors import InputError
from emotune.data.source import ReadOptions, read_rows

WESTERN_TEXTS = [
    "£5 is too much",
    "didn’t",
    "A naïve answer",
    "Arriva lunedì, è rotto",
    "¡Qué desastre de envío, señor!",
    "Très déçu, ça ne marche pas",
    "Die Größe stimmt überhaupt nicht",
    "A encomenda não chegou",
    "Pakken kom for sent, øv",
]
OTHER_TEXTS = {
    "cp1250": "Paczka przyszła uszkodzona, proszę o zwrot pieniędzy",
    "cp1251": "Посылка пришла разбитой, верните деньги",
    "cp1253": "Το δέμα έφτασε σπασμένο και αργά",
    "cp1254": "Kargo çok geç geldi, ürün kırılmış",
    "cp1255": "החבילה הגיעה שבורה ובאיחור",
    "mac_roman": "It’s broken – I don’t want “store credit”",
    "cp932": "荷物が壊れて届きました。返金してください",
    "gb18030": "包裹送到的时候已经坏了，请退款",
    "big5": "包裹送到的時候已經壞了，請退款",
    "cp949": "택배가 파손되어 도착했습니다",
}


@pytest.mark.parametrize("row_count", [1, 60])
@pytest.mark.parametrize(
    "encoding, text", [*(("cp1252", text) for text in WESTERN_TEXTS), *OTHER_TEXTS.items()]
)
def test_common_encodings_are_detected(write_file, encoding, text, row_count):
    path = write_file("id,text\n" + f'1,"{text}"\n' * row_count, encoding=encoding)
    assert [row.text for row in read_rows(path)] == [text] * row_count


def write_english_file(write_file, text, encoding):
    return write_file(
        "text\n" + "The parcel came late and nobody called\n" * 40 + f"{text}\n", encoding=encoding
    )


@pytest.mark.parametrize(
    "encoding, text",
    [
        *(("cp1252", text) for text in ("It cost £5", "20 € back", "Iñigo Gómez", "Mylène", "Bjørn", "João")),
        *(("cp1252", text) for text in ("Price range €€€", "Like the ’90s", "3 ± 1 days")),
        ("cp1250", "Michał and Małgorzata"),
        ("cp1250", "Ondřej Kučera"),
        ("cp1251", "Сергей Кузнецов"),
        ("mac_roman", "I didn’t say “tomorrow”"),
        ("mac_roman", "Jürgen Müller"),
        ("utf-8", "Zoë"),
    ],
)
def test_few_words_in_an_english_file_determine_the_encoding(write_file, encoding, text):
    assert read_rows(write_english_file(write_file, text, encoding))[-1].text == text


def test_tied_encodings_require_option(write_file):
    path = write_english_file(write_file, "İbrahim Ayşe", "cp1254")
    with pytest.raises(InputError, match=r"ambiguous encoding.*--encoding cp1254") as error:
        read_rows(path)
    assert "brahim" not in str(error.value)
    assert read_rows(path, ReadOptions(encoding="cp1254"))[-1].text == "İbrahim Ayşe"


@pytest.mark.parametrize("offset", range(3))
def test_utf8_character_can_span_the_end_of_the_sample(write_file, offset):
    text = "x" * offset + "壊" * 30_000
    assert read_rows(write_file(f"text\n{text}\n"))[0].text == text
