"""Labels a pool's replies as emotional, informational or irrelevant, by their opening sentences."""

import threading
from collections import defaultdict
from typing import Any, Self

import dspy

from emotune.compat.dspy import freeze_module
from emotune.core.progress import show_progress
from emotune.lm.client.labels import LabelClient
from emotune.lm.execution import acquire_lock, run_blocking, run_sync
from emotune.lm.prompts.reply import StylePrompt
from emotune.lm.providers.lm_properties import get_lm_identity, is_embedded
from emotune.lm.rehearsal import DryRun, get_dry_run
from emotune.retrievers.pool import Pool
from emotune.retrievers.reply_features import predict_style_probabilities
from emotune.retrievers.sqlite_cache import SQLiteCache
from emotune.signatures.reply import STYLES, LabelStyle

_MIN_CALM_WEIGHT = 0.7

# By pool and LM. They are not attributes of the labeller, which must be serializable.
_labelling_locks: defaultdict[tuple[str, str], threading.Lock] = defaultdict(threading.Lock)


def select_style(emotions: dict[str, float]) -> str:
    """Return the style for `emotions`: a calm or confused customer needs information first."""
    if not emotions:
        return "all"
    calm_weight = emotions.get("neutral", 0) + emotions.get("confused", 0)
    return "informational" if calm_weight > _MIN_CALM_WEIGHT else "emotional"


class StyleLabeller(dspy.Module):
    """Has the LM label each opening sentence once, and caches its answers.

    With `uses_encoder`, the encoder is the fallback for a failed call, and replaces the embedded LM, which
    is less accurate even in a blend.
    """

    def __init__(self, uses_encoder: bool = True) -> None:
        super().__init__()
        self.predict, self.uses_encoder = dspy.Predict(LabelStyle), uses_encoder
        self._styles: dict[str, dict[str, list[str | None]]] = {}  # by pool, and then by LM
        self._dry_runs: dict[tuple[str, str], DryRun | None] = {}
        freeze_module(self)  # a draft's trace has no call of this predictor to optimize

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # copies of a program share the labelled styles

    async def label_pool(self, pool: Pool, lm: dspy.BaseLM) -> list[str | None]:
        """Return the style of each reply. Explicit styles are kept, and fallback styles are not cached."""
        if all(explicit_styles := pool.explicit_styles):
            return explicit_styles
        styles_by_lm, lm_identity = self._styles.setdefault(pool.identity, {}), get_lm_identity(lm)
        if all(styles := styles_by_lm.get(lm_identity, explicit_styles)):
            return styles
        key, dry_run = (pool.identity, lm_identity), get_dry_run()
        async with acquire_lock(_labelling_locks[key]):
            latest_styles = styles_by_lm.get(lm_identity, styles)
            # A concurrent call's labelling is shared with its failures, which only a later call retries.
            is_shared, styles = latest_styles is not styles and not self._dry_runs.get(key), latest_styles
            # A real run would query each opening once, so a dry run must count it once.
            if not is_shared and (not dry_run or self._dry_runs.get(key) is not dry_run):
                self._dry_runs[key] = dry_run
                messages = {
                    pool.openings[index]: pool.masked_pairs[index][0]
                    for index, style in enumerate(styles)
                    if not style
                }
                styles = _fill_styles(styles, pool, await self._label_openings(messages, lm))
                styles_by_lm[lm_identity] = styles
        unlabelled = [pool.openings[index] for index, style in enumerate(styles) if not style]
        if unlabelled and self.uses_encoder:
            return _fill_styles(styles, pool, await run_blocking(_predict_with_encoder, unlabelled))
        return styles

    def get_cached_styles(self, pool: Pool) -> list[str | None]:
        """Return the latest labelling of `pool`, or else its explicit styles."""
        return [pool.explicit_styles, *self._styles.get(pool.identity, {}).values()][-1]

    def forward(self, messages: dict[str, str], lm: dspy.BaseLM) -> dict[str, str | None]:
        """Return each opening sentence's style. `messages` maps each opening to its customer's message."""
        styles = run_sync(self._label_openings(messages, lm))
        if self.uses_encoder:
            styles |= _predict_with_encoder([opening for opening in messages if opening not in styles])
        return {opening: styles.get(opening) for opening in messages}

    async def _label_openings(self, messages: dict[str, str], lm: dspy.BaseLM) -> dict[str, str]:
        """Return the style of each opening in `messages`, except those whose LM call failed."""
        if self.uses_encoder and is_embedded(lm):
            return await run_blocking(_predict_with_encoder, list(messages))
        identity = get_lm_identity(lm), self.predict.signature.instructions, StylePrompt.examples, STYLES
        cache = SQLiteCache(f"styles of example replies, by {lm.model}", identity)
        styles = cache.get_many(messages)
        uncached = [opening for opening in messages if opening not in styles]
        client = LabelClient(self.predict, lm, StylePrompt(), STYLES, is_auxiliary=True)

        async def label_opening(opening: str) -> None:
            if prediction := (await client.query({"message": messages[opening], "opening": opening})).value:
                styles[opening] = prediction.label
                cache.put(opening, prediction.label)

        with show_progress("Sorting the replies", len(uncached)) as advance:
            await client.map_concurrently(label_opening, uncached, lambda *_: advance(1))
        return styles


def _predict_with_encoder(openings: list[str]) -> dict[str, str]:
    indices = predict_style_probabilities(openings).argmax(axis=1) if openings else []
    return {opening: STYLES[index] for opening, index in zip(openings, indices, strict=True)}


def _fill_styles(styles: list[str | None], pool: Pool, style_by_opening: dict[str, str]) -> list[str | None]:
    pairs = zip(styles, pool.openings, strict=True)
    return [style or style_by_opening.get(opening) for style, opening in pairs]
