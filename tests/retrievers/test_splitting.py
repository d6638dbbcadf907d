from collections import Counter

from emotune.core.records import Row
from emotune.retrievers.splitting import split_holdout


def test_split_keeps_conversations_together():
    rows = [Row(f"turn {n}", ("ab"[n % 2],), conversation=str(n % 20)) for n in range(100)]
    remaining, holdout = split_holdout(rows, 0.25, seed=0)
    assert (len(remaining), len(holdout)) == (75, 25)
    assert not {row.conversation for row in remaining} & {row.conversation for row in holdout}


def test_split_is_stratified_and_keeps_duplicates_together():
    rows = [Row(f"text {n}", ("rare" if n < 4 else "common",)) for n in range(44)] * 2
    remaining, holdout = split_holdout(rows, 0.25, seed=0)
    assert Counter(row.labels[0] for row in holdout) == {"rare": 2, "common": 20}
    assert not set(remaining) & set(holdout)
