"""Reads the message and the reply from a DSPy metric's arguments."""

from typing import Any

from emotune.core.errors import InputError


def get_message(example: Any) -> str:
    return _get_field(example, "example", "message", "text")


def get_reply(prediction: Any) -> str:
    """Return the reply of `prediction`, or an empty string if it has no draft."""
    return _get_field(prediction, "prediction", "reply")


def _get_field(record: Any, role: str, *names: str) -> str:
    fields = (
        record
        if hasattr(record, "keys")
        else {field_name: getattr(record, field_name) for field_name in names if hasattr(record, field_name)}
    )
    for name in names:
        if name in fields:
            return str(fields[name] or "")
    raise InputError(f"This metric needs the {role}'s {' or '.join(names)} field, which is missing. Add it.")
