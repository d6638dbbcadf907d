"""The original texts behind an entry. Texts that are equal once masked share one entry.

The entry records each text's votes under a tag, so that one text can be relabelled or deleted on its own.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable

from emotune.core.labels import normalize_label
from emotune.core.storage import compute_fingerprint
from emotune.retrievers.stores.entries import Entry, SourceVotes
from emotune.safety.masking import find_contacts_and_secrets

_MAX_VOTES = 10
_TAG_LENGTH = 4  # 16 bits, too few to identify a phone or card number
_MIN_DETAIL_LENGTH = 7


def compute_source_tag(text: str, masked_text: str) -> str:
    """Return a short hash of the contact details in `text`, or "" if nothing in it is masked.

    Secrets and short numbers are excluded, since they have so few values that any hash would reveal them.
    """
    if (text := text.strip()) == masked_text:
        return ""
    details = [
        text[start:end]
        for start, end, kind in find_contacts_and_secrets(text)
        if kind != "secret" and end - start >= _MIN_DETAIL_LENGTH
    ]
    return compute_fingerprint(masked_text, details)[:_TAG_LENGTH]


def apply_votes(entry: Entry, sources: Iterable[SourceVotes]) -> Entry:
    """Return `entry` with the labels that `sources` vote for. A tie favours the earlier source."""
    sources = tuple(sources)
    votes: Counter[str] = Counter()
    spellings: dict[str, str] = {}
    for _, label, count in sources:
        votes[spellings.setdefault(normalize_label(label), label)] += count
    return entry._replace(labels=_downscale_votes(votes), sources=sources)


def merge_sources(entry: Entry, stored: Entry) -> Entry:
    """Return `entry` with the votes of the other texts in `stored`.

    An entry without sources was given as its masked text, so it relabels every source.
    """
    if not stored.sources:
        return entry
    if not entry.sources:
        votes, stored_tags = Counter(entry.labels).items(), dict.fromkeys(tag for tag, _, _ in stored.sources)
        relabelled = entry._replace(sources=tuple((tag, *vote) for tag in stored_tags for vote in votes))
        return stored if entry.labels == stored.labels else relabelled
    tags = get_source_tags(entry)
    if entry.sources == tuple(source for source in stored.sources if source[0] in tags):
        return stored
    return apply_votes(entry, entry.sources + remove_sources(stored, tags).sources)


def remove_sources(entry: Entry, tags: Collection[str]) -> Entry:
    return apply_votes(entry, (source for source in entry.sources if source[0] not in tags))


def get_source_tags(entry: Entry) -> set[str]:
    return {tag for tag, _, _ in entry.sources}


def _downscale_votes(votes: Counter[str]) -> tuple[str, ...]:
    """Return at most `_MAX_VOTES` for each label, in the proportions of `votes`, most frequent first."""
    max_count = max(votes.values(), default=1)
    limit = min(max_count, _MAX_VOTES if len(votes) > 1 else 1)
    return tuple(
        label for label, count in votes.most_common() for _ in range(math.ceil(count * limit / max_count))
    )
