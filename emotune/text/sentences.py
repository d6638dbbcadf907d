"""Extraction of a reply's opening sentence, which determines its style."""

import re

_HANDLES = re.compile(r"\A[\s.]*(?:@\w+[\s,:]*)+")
_END = re.compile(
    r"""(?<!\b[dm]r)(?<!\bms)(?<!\bmrs)(?<!\be\.g)(?<!\bi\.e)[.!?…]["'”’)]?(?=\s)"""
    r"|[。！？]|(?<![,\s])[ \t]*\n",
    re.IGNORECASE,
)


def extract_opening_sentence(reply: str) -> str:
    """Return the first sentence after any @handles, on one line. A line such as "Hi Sam," does not end it."""
    reply = _HANDLES.sub("", reply).strip()
    end = _END.search(reply)
    return " ".join(reply[: end.end() if end else None].split())
