"""Masks contact details and secrets in outgoing text, and every private detail in an example."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable
from operator import itemgetter

from emotune.safety.details import Detail, find_contacts, find_details, merge_overlapping
from emotune.safety.names import find_names
from emotune.safety.secrets import find_secrets
from emotune.safety.words import get_word_set, normalize_unicode, split_words

type ContactFinder = Callable[[str], list[Detail]]

# White space other than one space, its escapes in JSON or a repr, and zero-width characters.
_SEPARATOR = re.compile(
    r"(?! [^\s\\])(?P<space>(?:\s|\\{1,2}(?:[nrt]|xa0))++)|[\u00ad\u200b-\u200d\u2060\ufeff]++"
)
_NAME_KINDS = ("signature", "vocative", "name")
_DELETION_MARKER = "\0"  # replaces a removed detail until the punctuation around it is repaired
_AFTER_GREETING = re.compile(r"\b(?:hi|hello|hey|dear|thanks|thank you) $", re.IGNORECASE)
_PUNCTUATION_REPAIRS = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in [
        (r"\b[Dd]ear ?\0", "Hello"),
        (r"(^|[.!?] )(?:\0[ ,.:]{0,3})++(\w?)", lambda match: match[1] + match[2].upper()),
        (r",? ?(?<!\0)(?<!\0 )(?:\0 ?)++(?=[,.!?]|$)", ""),
        (r"(?<= )\0 |\0", ""),
    ]
]


def mask_contacts(text: str) -> str:
    """Replace each contact detail or secret with [email], [phone], [card], [account], [number] or [secret].

    Args:
        text: The text to mask. The rest of it is unchanged, including its white space.
    """
    return mask_details(text, find_contacts_and_secrets(text))


def mask_details(text: str, details: list[Detail]) -> str:
    """Replace each of `details`, which are sorted and do not overlap, with its kind in brackets."""
    return _apply_masks(text, [(detail, f"[{detail.kind}]") for detail in details])


def mask_example(message: str, reply: str) -> tuple[str, str]:
    """Return the pair with its contacts, secrets, names, references, links, amounts and dates masked.

    Args:
        message: Another customer's message.
        reply: The reply to it. A name that is detected in either text is masked in both.
    """
    return mask_pair(message, reply, find_contacts_and_secrets)


def mask_pair(message: str, reply: str, contact_finder: ContactFinder) -> tuple[str, str]:
    """Mask as `mask_example` does, with the contact details that `contact_finder` returns."""
    message, reply = (
        normalize_unicode(text).replace(_DELETION_MARKER, " ").strip() for text in (message, reply)
    )
    known_names = _extract_name_words(message, contact_finder) | _extract_name_words(reply, contact_finder)
    return _mask_private_details(message, contact_finder, known_names), _mask_private_details(
        reply, contact_finder, known_names
    )


def find_private_words(texts: Iterable[str]) -> frozenset[str]:
    """Return the lower-case words that masking removes, except common ones such as "regards"."""
    private_words: set[str] = set()
    for text in (normalize_unicode(text).strip() for text in texts):
        for start, end, kind in _find_private_details(text, find_contacts_and_secrets):
            detail = text[start:end]
            private_words.update([detail.casefold()] if kind in ("link", "email") else split_words(detail))
    return frozenset(private_words - _get_common_words())


def find_contacts_and_secrets(text: str) -> list[Detail]:
    """Search `text` with its white space normalized, as in a prompt. The spans index the original `text`."""
    offsets = [(0, 0)]  # an index in the normalized text, and the count of characters removed before it

    def normalize_separator(match: re.Match[str]) -> str:
        replacement = " " if match["space"] else ""
        removed_count = offsets[-1][1] + len(match[0]) - len(replacement)
        offsets.append((match.end() - removed_count, removed_count))
        return replacement

    def get_original_index(index: int) -> int:
        return index + offsets[bisect_right(offsets, index, key=itemgetter(0)) - 1][1]

    normalized = _SEPARATOR.sub(normalize_separator, text)
    return [
        Detail(get_original_index(start), get_original_index(end - 1) + 1, kind)
        for start, end, kind in merge_overlapping([*find_contacts(normalized), *find_secrets(normalized)])
    ]


def _find_private_details(
    text: str, contact_finder: ContactFinder, known_names: frozenset[str] = frozenset()
) -> list[Detail]:
    return merge_overlapping([*find_details(text, contact_finder(text)), *find_names(text, known_names)])


def _extract_name_words(text: str, contact_finder: ContactFinder) -> frozenset[str]:
    details = _find_private_details(text, contact_finder)
    names = (text[start:end] for start, end, kind in details if kind in _NAME_KINDS)
    return (
        frozenset(word for name in names for word in split_words(name) if len(word) > 2) - _get_common_words()
    )


def _get_common_words() -> frozenset[str]:
    return get_word_set("not_names", "around_names", "streets", "currencies", "capitalised")


def _mask_private_details(text: str, contact_finder: ContactFinder, known_names: frozenset[str]) -> str:
    masks, removed_prefix_end = [], 0
    for detail in _find_private_details(text, contact_finder, known_names):
        is_leading = not text[removed_prefix_end : detail.start].strip(" .,")
        if detail.kind in ("signature", "vocative") or (
            detail.kind == "handle" and _is_removable_handle(text, detail, is_leading)
        ):
            masks.append((detail, _DELETION_MARKER))
            removed_prefix_end = detail.end if is_leading else removed_prefix_end
        else:
            masks.append((detail, f"[{detail.kind}]"))
    text = _apply_masks(text, masks)
    for pattern, replacement in _PUNCTUATION_REPAIRS:
        text = pattern.sub(replacement, text)  # type: ignore[call-overload]
    return text.strip()


def _is_removable_handle(text: str, handle: Detail, is_leading: bool) -> bool:
    prefix = text[max(handle.start - 12, 0) : handle.start]
    is_vocative = prefix.endswith(", ") and text[handle.end : handle.end + 1] in ".!?"
    return is_leading or is_vocative or handle.end == len(text) or bool(_AFTER_GREETING.search(prefix))


def _apply_masks(text: str, masks: list[tuple[Detail, str]]) -> str:
    pieces, position = [], 0
    for detail, mask in masks:
        pieces += [text[position : detail.start], mask]
        position = detail.end
    return "".join([*pieces, text[position:]])
