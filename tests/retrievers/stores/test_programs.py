"""Programs on a `MemoryStore`. The contract tests verify that the other stores behave the same way."""

import copy
from dataclasses import replace

import pytest

import emotune
from emotune.core.errors import InputError, use_command_line_messages
from emotune.core.hub import SEMANTIC_MODEL
from emotune.core.records import Row
from emotune.programs.escalation import SMALL_LM_NAME
from emotune.retrievers.stores.memory import MemoryStore
from tests.fakes import create_scripted_lm

ANGRY_TEXT = "I am livid about this."


@pytest.fixture
def store(examples):
    store = MemoryStore()
    store.add(examples)
    return store


def open_in_other_process(store):
    """Return a store with the same content, whose `change_count` is independent."""

    class SharedStore(MemoryStore):
        def __init__(self):
            for name in ("nearest", "get", "scan", "put", "remove", "read_header", "write_header", "drop"):
                setattr(self, name, getattr(store, name))

    return SharedStore()


def test_large_store_is_fully_searched_and_fitted_on_stratified_sample(monkeypatch, capsys):
    monkeypatch.setattr("emotune.retrievers.stores.statistics.SAMPLE_SIZE", 20)
    monkeypatch.setattr("emotune.retrievers.stores.statistics.MIN_SAMPLE_SIZE_PER_LABEL", 3)
    store = MemoryStore()
    store.add(Row(f"Case {n}", ("rare" if n < 3 else "common",)) for n in range(100))
    recognize = emotune.EICL(store=store, lm="none")
    bank = recognize.bank
    assert 20 <= len(bank) <= 23 and {"Case 0", "Case 1", "Case 2"} <= set(bank.texts)
    assert (
        f"All 100 examples in the store are searched. The head is fitted to a random sample of {len(bank)}"
        in (capsys.readouterr().err)
    )
    assert len(recognize.retriever(ANGRY_TEXT, 200)) == bank.total_count == 100

    unsampled, initial_identity = (
        next(f"Case {n}" for n in range(100) if f"Case {n}" not in bank.texts),
        bank.identity,
    )
    assert bank.has_texts([unsampled, "A new text."]) == [True, False] and store.delete([unsampled]) == 1
    assert recognize.bank.texts == bank.texts and recognize.bank.identity != initial_identity

    monkeypatch.setattr(store, "scan", None)  # the statistics are cached for each revision
    assert emotune.EICL(store=open_in_other_process(store)).bank.identity == recognize.bank.identity


def test_duplicate_texts_vote_and_label_cells_are_split(workspace):
    labels = ["glad", "Cross", "cross", "glad; cross"]
    workspace.write_csv(
        "some.csv",
        [{"text": "Well." if n < 3 else "Both.", "label": label} for n, label in enumerate(labels)],
    )
    store = MemoryStore()
    assert store.add(workspace.path / "some.csv").new == 2
    assert [entry.labels for entry in store.entries()] == [("Cross", "Cross", "glad"), ("glad", "Cross")]


def test_merged_and_skipped_rows_are_reported(capsys):
    digits, labels = (2, 2, 3, 4), ("cross", "cross", "glad", "")
    rows = [
        {"text": f"Ring (555) 010-{n}000", "label": label} for n, label in zip(digits, labels, strict=True)
    ]
    assert MemoryStore().add(rows).new == 1
    stderr = capsys.readouterr().err
    assert "count as its copies: 1." in stderr and "are left out: 1." in stderr


def test_delete_accepts_duplicate_and_verbatim_texts(store, examples):
    store.batch_size = 2
    first, second = (row["text"] for row in examples[:2])
    assert store.delete([first, "Never there.", second, first]) == 2
    store.add([Row("<b>Bold</b> move", ("glad",))])
    assert store.delete([entry.text for entry in store.entries(label="glad")]) == 5


def test_explicit_labels_are_enforced(examples):
    store, labels = MemoryStore(), {"glad": "pleased", "cross": "", "scared": "", "bored": "weary"}
    store.add(examples, labels)
    assert [(label.name, label.description) for label in emotune.EICL(store=store).bank.labels] == [
        *labels.items()
    ]
    with pytest.raises(InputError, match="typo"):
        store.add([{"text": "New.", "label": "glad"}, {"text": "Newer.", "label": "typo"}])
    assert sum(store.counts().values()) == 12


@pytest.mark.parametrize(
    "arguments", [{}, {"label": ""}, {"label": "glad", "style": "x"}, {"style": "emotional"}]
)
def test_ambiguous_delete_removes_nothing(store, arguments):
    with pytest.raises(InputError):
        store.delete(**arguments)
    assert sum(store.counts().values()) == 12


def test_changes_from_other_process_are_visible_or_rejected(store, examples):
    retrieve, other = emotune.EmotionRetriever(store=store, k=1), open_in_other_process(store)
    other.add([{"text": f"{ANGRY_TEXT}!", "label": "cross"}])
    assert retrieve(ANGRY_TEXT)[0].text == f"{ANGRY_TEXT}!"
    other.add([{"text": f"{ANGRY_TEXT}!", "label": "livid"}])
    with pytest.raises(InputError, match="gained the label livid"):
        retrieve(ANGRY_TEXT)
    other.clear()
    other.add(examples, space=SEMANTIC_MODEL)
    with pytest.raises(InputError, match="filled in the space"):
        retrieve(ANGRY_TEXT)


def test_header_cannot_trigger_download_and_newer_format_is_rejected(store):
    header = store.get_header()
    store.write_header(replace(header, space="someone/model").to_json())
    assert open_in_other_process(store).get_default_space() == "mini"
    store.write_header(header.to_json().replace('"format": 2', '"format": 3'))
    with pytest.raises(InputError, match="newer emotune"):
        store.counts()


@pytest.mark.slow
def test_aer_searches_semantic_store(store, examples, tmp_path):
    with pytest.raises(InputError, match=f"with space='{SEMANTIC_MODEL}'"):
        emotune.AER(store=store)
    lm, semantic = create_scripted_lm("cross"), MemoryStore()
    stored = emotune.AER(examples, store=semantic, lm=lm, rounds=2)
    result, expected = stored(text=ANGRY_TEXT), emotune.AER(examples, lm=lm, rounds=2)(text=ANGRY_TEXT)
    assert (result.emotion, result.demos[0].text) == (expected.emotion, expected.demos[0].text)
    assert len({demo.label for demo in result.demos}) == 3
    outcomes_by_example = []
    stored.precompute_paraphrases(outcomes_by_example.append)
    assert len(outcomes_by_example) == 12
    emotune.save(stored, tmp_path / "aer")
    assert emotune.load(tmp_path / "aer", lm, store=semantic).compute_identity() == stored.compute_identity()
    with pytest.raises(InputError, match="filled in the space"):
        emotune.load(tmp_path / "aer", store=store)


def test_saved_program_omits_examples_and_requires_store(store, examples, tmp_path, capsys):
    recognize = copy.deepcopy(emotune.EICL(store=store, lm="none", k2=2))
    directory = emotune.save(recognize, tmp_path / "saved")
    assert all(examples[0]["text"].encode() not in file.read_bytes() for file in directory.iterdir())
    with pytest.raises(InputError, match="keeps its examples in a store"):
        emotune.load(directory)
    assert emotune.load(directory, store=store)(text=ANGRY_TEXT) == recognize(text=ANGRY_TEXT)
    assert "has changed" not in capsys.readouterr().err
    store.delete([examples[0]["text"]])
    assert (
        emotune.load(directory, store=store).bank.total_count == 11
        and "has changed" in capsys.readouterr().err
    )
    with pytest.raises(InputError, match="takes no store"):
        emotune.load(emotune.save(emotune.EICL(examples), tmp_path / "plain"), store=store)


def test_reply_demos_exclude_query_conversation(tmp_path):
    rows = [
        Row(f"Fault {n}", ("emotional",), conversation="ada" if n else "bo", reply=f"Sorry about {'x' * n}y.")
        for n in range(40)
    ]
    store, lm = MemoryStore(), create_scripted_lm("We're sorry to hear that.")
    program = emotune.SupportReply(rows, store=store, style="emotional", lm=lm)
    [result] = program.predict_many([Row("Fault 39", conversation="ada")])
    assert [demo.text for demo in result.demos] == ["Fault 0"] and result.reply
    assert "ada" not in {entry.origin[1] for entry in store.entries()}
    initial_identity = program.compute_identity()
    assert (
        emotune.load(emotune.save(program, tmp_path / "saved"), lm, store=store).compute_identity()
        == initial_identity
    )
    assert store.delete(rows[:1]) == 1 and program.compute_identity() != initial_identity
    with pytest.raises(InputError, match="style LM"):
        emotune.SupportReply(store=store, style_lm=lm)


def test_stored_pairs_are_masked_and_query_is_excluded():
    pair = {"text": "@shop where is order 48213?", "reply": "Hi Quenby, see https://example.com/a/12345678"}
    retrieve = emotune.StyleRetriever([pair], store=(store := MemoryStore()))
    [entry], [demo] = store.entries(), retrieve("Where is it?")
    assert (
        (entry.text, entry.reply) == (demo.text, demo.reply) == ("Where is order [number]?", "Hi, see [link]")
    )
    assert retrieve(pair["text"]) == []


@pytest.mark.slow
def test_embedded_lm_receives_stored_examples(store):
    result = emotune.EICL(store=store, escalate="all", lm=SMALL_LM_NAME)(text=ANGRY_TEXT)
    assert (result.emotion, result.decided_by, len(result.demos)) == ("cross", "lm", 5)


def test_tuner_keeps_store_instead_of_sample(store):
    recognize, extra = emotune.EICL(store=store, lm="none"), [{"text": ANGRY_TEXT, "label": "cross"}]
    assert emotune.EICLTuner().compile(recognize, trainset=[]).bank.store is store
    with pytest.raises(InputError, match="in a store"):
        emotune.EICLTuner().compile(recognize, trainset=extra)


def test_tuned_reply_program_keeps_store():
    rows = [Row(f"Fault {name}", ("emotional",), reply=f"Sorry about {name}.") for name in "abcdefghij"]
    program = emotune.SupportReply(
        rows, store=(store := MemoryStore()), lm=create_scripted_lm("We're sorry.")
    )
    tuner = emotune.ReplyTuner(metric=lambda example, prediction, trace=None: 1.0, trials=1)
    assert tuner.compile(program, trainset=[]).retriever.pool.store is store
    with pytest.raises(InputError, match="in a store"):
        tuner.compile(program, trainset=[Row("New", reply="Oh dear.")])


def test_errors_name_the_python_call_or_the_command():
    with pytest.raises(InputError, match=r"store\.add_replies\(examples\)"):
        emotune.StyleRetriever(store=MemoryStore())
    with use_command_line_messages(), pytest.raises(InputError, match="emotune store add --replies FILE"):
        emotune.StyleRetriever(store=MemoryStore())


def test_reprs_summarize_store_and_retriever(store):
    retriever = emotune.EmotionRetriever(store=store, k=2)
    assert repr(store) == "MemoryStore(examples=12)"
    assert repr(retriever) == "EmotionRetriever(examples=12, labels=3, space='mini', k=2)"
    assert repr(retriever.bank) == "StoredBank(examples=12, labels=3, space='mini')"
