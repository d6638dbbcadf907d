"""Holdout splits of examples that avoid leakage between the two parts."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from emotune.core.errors import InputError
from emotune.core.records import Row, RowSource
from emotune.data.source import ReadOptions, read_rows

MIN_CONVERSATIONS = 8


def split_holdout(
    rows: Sequence[Row], fraction: float, seed: int, min_conversations: int = MIN_CONVERSATIONS
) -> tuple[list[Row], list[Row]]:
    """Return the remaining rows and the held-out `fraction`.

    With at least `min_conversations`, each conversation stays in one part. Otherwise the split is stratified
    by label, and duplicates of a text stay in one part.
    """
    conversation_count = len({row.conversation for row in rows} - {""})
    by_conversation = min_conversations <= conversation_count < len(rows)
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[(row.conversation, "") if by_conversation and row.conversation else ("", row.text)].append(row)
    strata = defaultdict(list)
    for key, group in groups.items():
        strata[() if key[0] else group[0].labels[:1]].append(key)
    rng = random.Random(seed)
    holdout_keys = {key for keys in strata.values() for key in rng.sample(keys, round(fraction * len(keys)))}
    remaining_rows = [row for key, group in groups.items() if key not in holdout_keys for row in group]
    return remaining_rows, [row for key, group in groups.items() if key in holdout_keys for row in group]


def attach_conversation_ids(rows: list[Row], source: RowSource, options: ReadOptions) -> list[Row]:
    """Return `rows` with the conversation ids in `source`, which a read without context omits."""
    if options.context or options.replies:
        return rows
    try:
        turns = read_rows(source, replace(options, context=1))
    except InputError:  # `source` has no conversation columns
        return rows
    return [replace(row, conversation=turn.conversation) for row, turn in zip(rows, turns, strict=True)]
