import random
from types import SimpleNamespace

import pytest

from emotune.core.starter_rows import starter_rows
from emotune.programs.notices import print_notice
from emotune.safety.masking import mask_contacts


@pytest.fixture(autouse=True)
def reset_notices():
    print_notice.cache_clear()


@pytest.fixture(scope="session")
def data():
    """Half of the rows are easy for the encoder. The others express no emotion and have random labels."""
    rng = random.Random(0)
    rows, filler = (
        [row for row in starter_rows(name) if mask_contacts(row.text) == row.text]
        for name in ("support", "filler")
    )
    labels = sorted({row.labels[0] for row in rows} - {"neutral"})[:4]
    groups = [[row.text for row in rows if row.labels[0] == label][:22] for label in labels]
    train = [{"text": text, "label": f"c{index}"} for index, group in enumerate(groups) for text in group[:2]]
    evaluation_rows = [
        {"text": text, "label": f"c{index}"} for index, group in enumerate(groups) for text in group[2:]
    ]
    evaluation_rows += [{"text": row.text, "label": f"c{rng.randrange(4)}"} for row in filler[:80]]
    rng.shuffle(evaluation_rows)
    gold = {row["text"]: row["label"] for row in train + evaluation_rows}
    return SimpleNamespace(train=train, dev=evaluation_rows[:120], test=evaluation_rows[120:], gold=gold)
