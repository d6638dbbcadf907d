"""Construction of a bank from the user's `examples`, `labels`, `space` and `store` arguments."""

from dataclasses import replace

from emotune.core.errors import InputError, format_argument
from emotune.core.labels import LabelSet, LabelSource, load_preset, normalize_label, parse_labels
from emotune.core.records import Row, RowSource
from emotune.core.starter_rows import starter_rows
from emotune.data.source import ReadOptions, read_rows
from emotune.retrievers.bank import Bank
from emotune.retrievers.label_inference import collect_example_labels, infer_atomic_labels
from emotune.retrievers.stored_bank import StoredBank
from emotune.retrievers.stores.ingestion import ingest_labelled_texts
from emotune.retrievers.stores.resolution import StoreLike, resolve_store
from emotune.retrievers.stores.store import Store
from emotune.spaces.loading import SpaceName, load_space
from emotune.spaces.space import Space

_STARTER_PRESETS = ("goemotions", "empathetic", "support")
_MIN_STARTER_COVERAGE = 0.75  # examples of only a few labels would bias an LM towards those labels


def open_bank(
    examples: RowSource | Bank | None,
    labels: LabelSource | None,
    space: SpaceName | None,
    context: int = 0,
    default_preset: str = "goemotions",
    store: StoreLike | None = None,
) -> Bank:
    """Return the bank of `examples`, of `store`, or else of the starter examples.

    `labels` defaults to the examples' labels, then to the space's, then to `default_preset`.
    `space` defaults to the store's, then to `mini`.
    """
    if store is not None:
        return _open_stored_bank(resolve_store(store), examples, labels, space)
    space = load_space(space or "mini")
    if isinstance(examples, Bank):
        return examples.convert_to_space(space)
    explicit_labels = None if labels is None else parse_labels(labels)
    if examples is None:
        label_set = _get_default_labels(space, default_preset) if explicit_labels is None else explicit_labels
        rows = _select_starter_rows(label_set)
    else:
        rows, example_labels = _read_examples(examples, explicit_labels, context)
        label_set = example_labels if explicit_labels is None else explicit_labels
    _validate_label_count(label_set)
    return Bank(rows, label_set, space, is_starter=examples is None, has_explicit_labels=labels is not None)


def _read_examples(
    examples: RowSource, explicit_labels: LabelSet | None, context: int
) -> tuple[list[Row], LabelSet]:
    options = ReadOptions(
        context=context, label_names=tuple(explicit_labels.names if explicit_labels else ())
    )
    rows = read_rows(examples, options, need_labels=True)
    cells = (cell for row in rows if row.text.strip() for cell in row.labels)
    atomic_labels = infer_atomic_labels(cells, explicit_labels)
    rows = [
        replace(row, labels=() if row.aside else atomic_labels.map_gold_labels(row.labels)) for row in rows
    ]
    gold_labels = (label for row in rows if row.text.strip() for label in row.labels)
    return rows, collect_example_labels(gold_labels, explicit_labels)


def _open_stored_bank(
    store: Store, examples: RowSource | Bank | None, labels: LabelSource | None, space: SpaceName | None
) -> Bank:
    space = load_space(space or store.get_default_space())
    if isinstance(examples, Bank):
        labels, examples = examples.labels, examples.get_labelled_rows()
    if examples is not None:
        ingest_labelled_texts(store, examples, labels, space, exclusive=True)
    bank = StoredBank.open(store, None if labels is None else parse_labels(labels), space)
    _validate_label_count(bank.labels)
    bank.get_index()  # raises now if the store's space is a different one
    return bank


def _validate_label_count(labels: LabelSet) -> None:
    if len(labels) < 2:
        raise InputError(
            f"Expected two or more labels, but got {len(labels)}. "
            f"Add more to {format_argument('labels')} or {format_argument('examples')}."
        )


def _get_default_labels(space: Space, default_preset: str) -> LabelSet:
    labels = LabelSet(space.heads["own"].labels) if "own" in space.heads else load_preset(default_preset)
    return load_preset("four") if labels.keys() == load_preset("four").keys() else labels


def _select_starter_rows(labels: LabelSet) -> list[Row]:
    """Return the model-written examples whose labels match the names or synonyms of `labels`."""
    for preset in _STARTER_PRESETS:
        if load_preset(preset).keys() == labels.keys():
            return list(starter_rows(preset))
    names_by_term = {normalize_label(synonym): label.name for label in labels for synonym in label.synonyms}
    names_by_term |= {normalize_label(name): name for name in labels.names}
    candidates = (row for preset in _STARTER_PRESETS for row in starter_rows(preset))
    rows = [
        Row(row.text, (names_by_term[row.labels[0]],)) for row in candidates if row.labels[0] in names_by_term
    ]
    return rows if len({row.labels for row in rows}) >= _MIN_STARTER_COVERAGE * len(labels) else []
