"""The stored form of an example, and its key."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Self
from uuid import UUID

from emotune.core.labels import normalize_label
from emotune.core.records import Row
from emotune.core.storage import compute_fingerprint
from emotune.retrievers.pool import normalize_wording
from emotune.retrievers.vector_index import build_filter
from emotune.safety.legacy_masking import mask_legacy_reply, mask_legacy_text
from emotune.safety.masking import mask_contacts, mask_example

type SourceVotes = tuple[str, str, int]  # an original text's tag, a label, and its count of votes


class Entry(NamedTuple):
    """A labelled text, or a message with its `reply`. A store's digest depends on the order of the fields."""

    key: int  # a UUID
    text: str
    labels: tuple[str, ...] = ()  # one for each vote, with the gold label first
    reply: str = ""
    style: str = ""
    origin: tuple[str, str] = ("", "")  # hashes of a reply's message and conversation id
    sources: tuple[SourceVotes, ...] = ()  # empty unless masking changed an original text

    @property
    def content(self) -> tuple[object, ...]:
        """The fields that affect a program's results."""
        return self[:-1]

    @property
    def label(self) -> str:
        return self.labels[0] if self.labels else ""

    def matches(self, label: str | None, style: str | None) -> bool:
        return build_filter(label, style).items() <= build_filter(self.label, self.style).items()

    def mask_again(self) -> Self:
        """Apply the current masking rules, since an earlier version may have written this entry."""
        return self._replace(text=mask_contacts(self.text), reply=mask_contacts(self.reply))

    def to_row(self) -> Row:
        labels = (self.style,) if self.reply else self.labels
        return Row(self.text, labels, conversation=self.origin[1], reply=self.reply)

    def fields(self) -> dict[str, str]:
        """Serialize to strings, the only type that every store can persist and filter by."""
        label, details = (
            normalize_label(self.label),
            json.dumps([self.labels, self.reply, self.origin, *self.sources]),
        )
        return {"text": self.text, "label": label, "style": self.style, "details": details}

    @classmethod
    def of(cls, key: int, fields: Mapping[str, Any]) -> Self:
        labels, reply, origin, *sources = json.loads(fields["details"])
        text, style = fields["text"] or "", fields.get("style") or ""
        return cls(key, text, tuple(labels), reply, style, tuple(origin), tuple(map(tuple, sources)))


def mask_stored_text(text: str) -> str:
    """Mask contact details. This applies to every store, since a remote one cannot always be detected."""
    return _replace_surrogates(mask_contacts(text.strip()))


def mask_stored_pair(row: Row) -> tuple[str, str]:
    """Return the message and reply of `row`, masked in the same way as for an LM."""
    text, reply = map(_replace_surrogates, mask_example(row.text, row.reply))
    return text, reply


def compute_text_keys(text: str, masked_text: str) -> set[int]:
    """Return the key of `text`, whose `mask_stored_text` is `masked_text`, and its key in version 0.2.1."""
    if masked_text == text.strip():
        return {compute_key(masked_text)}
    return {compute_key(masked_text), compute_key(_replace_surrogates(mask_legacy_text(text.strip())))}


def compute_reply_keys(row: Row, masked_reply: str) -> set[int]:
    """Return the key of `row`, whose masked reply is `masked_reply`, and its key in version 0.2.1."""
    legacy_reply = _replace_surrogates(mask_legacy_reply(row.text, row.reply))
    return {compute_key(normalize_wording(reply)) for reply in (masked_reply, legacy_reply)}


def _replace_surrogates(text: str) -> str:
    return text.encode("utf-8", "replace").decode("utf-8")


def hash_origin(row: Row) -> tuple[str, str]:
    """A conversation id may be a phone number, so the hashes are truncated until they are irreversible."""
    return compute_fingerprint(row.text)[:6], row.conversation and compute_fingerprint(row.conversation)[:6]


def compute_key(content: str) -> int:
    """Return a key that depends only on `content`, so that adding an example is idempotent."""
    return UUID(bytes=hashlib.sha256(content.encode()).digest()[:16], version=5).int


def format_uuid(key: int) -> str:
    return str(UUID(int=key))
