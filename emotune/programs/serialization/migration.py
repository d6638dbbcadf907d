"""Converts the manifest of a program that an earlier release saved."""

from typing import Any

from emotune.programs.escalation import SMALL_LM_NAME

_OPTIMIZED_ESCALATION = {"threshold": 0.5, "blend": 0.1}  # of an optimized program with the small LM


def migrate_manifest(manifest: dict[str, Any], has_tuning_report: bool) -> dict[str, Any]:
    """Format 1 recorded the small LM, then the default, for a program that named no LM.

    Such a program keeps that LM only if it was tuned or optimized for it.
    """
    if manifest["format"] > 1:
        return manifest
    values, is_small_lm = dict(manifest["knobs"]), manifest["lms"]["lm"] == SMALL_LM_NAME
    if is_small_lm and manifest["method"] != "reply":
        is_paper_mode = manifest["settings"]["paper"]
        if manifest["taught"] and not is_paper_mode:
            defaults = {name: value for name, value in _OPTIMIZED_ESCALATION.items() if values[name] is None}
            values |= {
                **defaults,
                "tuned_for": {"lm": SMALL_LM_NAME, **defaults, **(values["tuned_for"] or {})},
            }
        elif is_paper_mode and (manifest["taught"] or has_tuning_report):
            values["tuned_for"] = {"lm": SMALL_LM_NAME}
    settings = {"on_lm_error": "fail", "prompt": "auto"} | manifest["settings"]
    return manifest | {"knobs": values, "settings": settings, "is_lm_named": not is_small_lm}
