import pytest

from emotune.core.errors import InputError
from emotune.core.records import Row, Turn
from emotune.data.source import open_source, read_rows


def read_corpus(path):
    with open_source(path, need_labels=True) as source:
        return source.corpus, [record.rows[0] for record in source]


def test_goemotions_ids_are_mapped_to_labels(write_file):
    corpus, rows = read_corpus(write_file('"A ""fine"" day"\t0,27\tezzzzz1\nUgh\t2\tezzzzz2\n', "any.dat"))
    assert (corpus.preset, corpus.multi_label, len(corpus.labels)) == ("goemotions", True, 28)
    assert rows == [Row('A "fine" day', ("admiration", "neutral")), Row("Ugh", ("anger",))]


def test_goemotions_rater_flags_are_mapped_to_labels(write_file):
    labels = read_corpus(write_file("Ugh\t2\tezzzzz2\n"))[0].labels
    flags = ",".join(str(int(label == "anger")) for label in labels)
    corpus, rows = read_corpus(
        write_file(f"text,rater_id,example_very_unclear,{','.join(labels)}\nUgh,1,False,{flags}\n")
    )
    assert (corpus.name, rows) == ("GoEmotions", [Row("Ugh", ("anger",))])


@pytest.mark.parametrize("key", ["e000123", "ticket1", "fa3b2c1"])
def test_user_ratings_are_not_detected_as_goemotions(write_file, key):
    with pytest.raises(InputError, match="--text-column"):
        read_rows(write_file(f"Slow\t2\t{key}\nFine\t5\t{key}\n", "train.tsv"))


def test_malformed_corpus_line_is_rejected(write_file):
    with pytest.raises(InputError, match="row 2"):
        read_rows(write_file("0 <SEP> a\n41 <SEP> b\n1 <SEP> c\n", "in.txt"))


def test_edos_rows_have_context_and_agreed_labels(write_file):
    header = "Count,Index,DialogID,Dialog,Agreed emotion (2/3 vote),Worker 1 answer\n"
    path = write_file(
        header + '1,a,1,"Well ?\nI won .",Proud,Proud\n2,b,2,Hm .,-,Sad\n3,c,3,So .,Neutral (Other),x\n'
    )
    corpus, rows = read_corpus(path)
    assert (corpus.name, len(corpus.labels)) == ("EDOS", 41)
    assert rows == [Row("I won .", ("proud",), (Turn("", "Well ?"),)), Row("Hm ."), Row("So .")]


def test_empathetic_intents_ids_are_mapped_to_labels(write_file):
    _, rows = read_corpus(write_file("0 <SEP> Dark, so dark\n39 <SEP> good luck\n40 <SEP> it is.\n", "a.txt"))
    assert rows == [
        Row("Dark, so dark", ("afraid",)),
        Row("good luck", ("wishing",)),
        Row("it is.", ("neutral",)),
    ]


@pytest.mark.parametrize(
    "content",
    [
        'conv_id,utterance_idx,context,speaker,utterance\nhit:1_conv:2,1,proud,speaker,"""Yes, I won"\n'
        "hit:1_conv:2,2,proud,listener,Bravo\nhit:2_conv:4,1,sad,speaker,I lost\n",
        "conv_id,utterance_idx,context,prompt,speaker_idx,utterance,selfeval,tags\n"
        'hit:1_conv:2,1,proud,A race,1,"Yes_comma_ I won,5|5,\nhit:1_conv:2,2,proud,A race,2,Bravo,5|5,,a|b\n'
        "hit:2_conv:4,1,sad,A race,1,I lost,5|5,\n",
    ],
    ids=["rebuilt", "upstream"],
)
def test_empathetic_dialogues_label_only_first_turns(write_file, content):
    corpus, rows = read_corpus(write_file(content))
    assert (len(corpus.labels), corpus.labels[-1]) == (32, "trusting")
    assert rows == [
        Row('"Yes, I won', ("proud",)),
        Row("Bravo", (), (Turn("", '"Yes, I won'),)),
        Row("I lost", ("sad",)),
    ]


def test_user_dialogues_are_not_detected_as_corpus(write_file):
    corpus, rows = read_corpus(
        write_file("conv_id,utterance_idx,context,utterance,label\n7,2,billing,Late,angry\n")
    )
    assert (corpus, rows) == (None, [Row("Late", ("angry",))])
