"""Parses the label in an LM's answer. An ambiguous answer has no label."""

import json
import re
from collections.abc import Sequence

_REASONING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*", re.S)
_END_TOKEN = re.compile(r"</s>|<\|[^|>]*\|>|<end_of_turn>|<eos>|<unk>|\[INST\]|\[\[ ## completed ## \]\]")
_INVENTED_EXAMPLE = re.compile(r"(?<=\S)\s*\n(?:text|dialogue context):.*", re.S | re.I)
_DECORATION = " \t\r\n*_`\"'“”‘’"
_EXPLICIT_CUE = re.compile(
    r"\b(?:emotion|answer)[*_\"']*[ \t]*:|^[\s*]*label[*]*:|\bfinal answer is\b:?"
    r"|\[\[ ## emotion ## \]\]|<emotion>|\A(?:->|→)",
    re.I | re.M,
)
_IMPLICIT_CUE = re.compile(
    r"\b(?:emotion|label|answer)(?: here| expressed| inferred| of the text| in the text)?"
    r"(?: is\b:?| would be\b|:)"
    r"|\bthe (?:text|speaker|writer|author|customer) (?:expresses|conveys|feels|is feeling)\b",
    re.I,
)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|neither|if|whether|unless|doubt|unlikely)\b|n['’]t\b", re.I)
_CLAUSE_END = re.compile(
    r"[.!](?:\s|$)|\n|</emotion>|\}|\b(?:because|since|as|based on|given)\b|\",\s*\"\w+\":"
)
_WEIGHTS = re.compile(r" \((?:[^(),\n]+ 1?\d%(?:, )?)+\)(?=\s*\Z)")  # minor weights, in the examples' format
_PARENTHETICAL = re.compile(r"\s*(?:\(|[-–—:,;]\s|\d+(?:\.\d+)?%)")
_RETRACTION = re.compile(r"\W*(?:or|no|wait|actually)\b", re.I)


def parse_label(
    answer: str, labels: Sequence[str], is_truncated: bool = False, field: str = "emotion"
) -> str | None:
    """Return the one label that `answer` selects. If `is_truncated`, only a complete first line counts.

    `field` is the label's key in a JSON answer.
    """
    if not is_truncated and (label := _match_label(answer, labels)):
        return label
    text = _END_TOKEN.split(_REASONING.sub("", answer))[0].strip()
    text = re.sub(r"\s{2,}", lambda whitespace: "\n" if "\n" in whitespace[0] else " ", text)
    if is_truncated:
        text = text.partition("\n")[0] if "\n" in text else ""
    text = _WEIGHTS.sub("", text)
    if text.startswith(("{", "```json")):
        return _match_label(_read_json_field(text, field), labels)
    opens_with_answer = _EXPLICIT_CUE.match(text.lstrip(_DECORATION))
    if opens_with_answer:
        text = _INVENTED_EXAMPLE.sub("", text)
    elif is_truncated:
        return None
    candidates = (
        _find_labels_after_cue(_EXPLICIT_CUE, text, labels)
        or _find_standalone_labels(text, labels)
        or _find_labels_after_cue(_IMPLICIT_CUE, text, labels)
    )
    candidates |= {_match_label(line, labels) for line in text.splitlines()} - {None} if candidates else set()
    return candidates.pop() if len(candidates) == 1 else None


def _read_json_field(text: str, field: str) -> str:
    try:
        value = json.loads(text.removeprefix("```json").removesuffix("```"))[field]
    except ValueError, KeyError, TypeError, RecursionError:
        return ""
    return value if isinstance(value, str) else ""


def _find_labels_after_cue(cue: re.Pattern[str], text: str, labels: Sequence[str]) -> set[str | None]:
    """Return the label after each match of `cue`, with None for a match that no label follows."""
    matched_labels: set[str | None] = set()
    for match in cue.finditer(text):
        rest = text[match.end() :].lstrip(" \t\r\n*")
        if not rest.partition("\n")[0].strip(_DECORATION) or _EXPLICIT_CUE.match(rest):
            continue
        prefix = re.split(r"[.!?\n]", text[: match.start()])[-1]
        label = None if _NEGATION.search(prefix) else _parse_leading_label(rest, labels)
        # "Let me work out the emotion:" ends a line of reasoning and states nothing.
        if label or not (len(prefix.split()) > 2 and text[match.end() :].startswith("\n")):
            matched_labels.add(label)
    return matched_labels


def _find_standalone_labels(text: str, labels: Sequence[str]) -> set[str | None]:
    """Return the labels that fill a whole line, if the first or last line of `text` is one."""
    lines = [line for line in text.splitlines() if line.strip(_DECORATION)]
    if not lines:
        return set()
    first = _parse_leading_label(text, labels) if len(lines) == 1 else _match_label(lines[0], labels)
    if not first and not _match_label(lines[-1], labels):
        return set()
    return {first, *(_match_label(line.lstrip("-• "), labels) for line in lines)} - {None}


def _parse_leading_label(text: str, labels: Sequence[str]) -> str | None:
    """Return the label that starts `text`, unless its clause negates it or names another label."""
    if label := _match_label(text.partition("\n")[0], labels):
        return label
    clause, *after = _CLAUSE_END.split(text, maxsplit=1)
    head, *parenthetical = _PARENTHETICAL.split(clause, maxsplit=1)
    label = _match_label(head, labels)
    if after and _RETRACTION.match(after[0]):
        return None
    if parenthetical:
        others = (other for other in labels if other != label)
        has_other_label = any(
            re.search(rf"(?<!\w){re.escape(other)}(?!\w)", parenthetical[0], re.I) for other in others
        )
        is_list = clause[len(head) :].startswith(",") and parenthetical[0].strip()
        if has_other_label or is_list or _NEGATION.search(parenthetical[0]):
            return None
    return label


def _match_label(text: str, labels: Sequence[str]) -> str | None:
    """Return the label that equals `text`, ignoring case, spacing, quotes and a full stop."""
    text = text.strip()
    for form in (text, text.strip(_DECORATION + ".!")):
        if form in labels:
            return form
        if (
            len(matches := [label for label in labels if _normalize_label(label) == _normalize_label(form)])
            == 1
        ):
            return matches[0]
    return None


def _normalize_label(text: str) -> str:
    return " ".join(text.replace("_", " ").casefold().split())
