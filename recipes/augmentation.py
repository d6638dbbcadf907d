"""Adds greetings, thanks and filler to training texts, so that the encoder learns to ignore them."""

import random

from emotune.core.starter_rows import starter_rows

_GREETINGS = ("Hi,", "Hello,", "Hi team,", "Hey there!", "Good morning,", "Dear support,", "@user", "Hi Sam,")
_THANKS = (
    "Thanks",
    "Thanks.",
    "Thanks!",
    "thanks",
    "Thank you.",
    "Thank you!",
    "Many thanks.",
    "Thanks in advance.",
    "Thanks for your help.",
    "Thank you for your time.",
    "Thanks, Priya",
    "Thanks and regards, Tom",
    "Cheers",
    "Much appreciated.",
)


def augment_text(text: str, rng: random.Random, is_complaint: bool, rate: float) -> str:
    """Augment `text` at about `rate`. Only complaints get thanks, which could change another label."""
    if rng.random() < rate / 2:
        parts = [text, rng.choice(starter_rows("filler")).text]
        text = " ".join(rng.sample(parts, 2))
    if rng.random() < rate / 2:
        text = f"{rng.choice(_GREETINGS)} {text}"
    if is_complaint and rng.random() < rate * 1.5:
        text = f"{text} {rng.choice(_THANKS)}"
    return text
