"""Replays an LM's stored answers under any threshold and blend, and asks the LM only for missing ones.

The files in `answers/` have each row's label probabilities, by a hash of the LM, the prompt and the text.
"""

import json
from itertools import batched
from pathlib import Path

import numpy as np

from emotune.core.records import Row
from emotune.core.storage import compute_fingerprint
from emotune.lm.client.labels import LabelPrediction
from emotune.lm.client.outcome import Outcome
from emotune.lm.execution import run_sync
from emotune.programs.escalation import LM_ALONE, Escalation
from emotune.programs.recognizer import Recognizer

_DIRECTORY = Path(__file__).with_name("answers")
_CHECKPOINT_ROWS = 40


class AnswerReplay:
    def __init__(self, name: str, program: Recognizer, rows: list[Row]) -> None:
        self.program, self.rows, self._path = program, rows, _DIRECTORY / f"{name}.json"
        self._answers = json.loads(self._path.read_text()) if self._path.exists() else {}
        examples = [] if program.bank.is_starter or not program.uses_short_prompt else program.bank.rows
        shows_encoder = not program.uses_short_prompt and (program.k2 or program.k3)
        self._identity = compute_fingerprint(
            program.get_prompt_identity(), program.labels, examples, shows_encoder and program.bank.identity
        )
        self._batch = program.encode(list(map(program.get_deduplication_key, rows)))
        self._batch.candidates = self._batch.find_top_labels(0)

    def predict_rows(self, escalation: Escalation | None = None, uses_scores: bool = True) -> list:
        """Return the program's results. Without `uses_scores`, the LM gives only its top label."""
        escalation, batch, results = escalation or self.program.escalation, self._batch, {}
        full_indices, short_indices = run_sync(self.program.select_lm_rows(batch, escalation))
        self._query_missing_rows([batch.rows[index] for index in full_indices + short_indices])
        batch.emit_encoder_results(full_indices + short_indices, results.__setitem__)
        for index in full_indices + short_indices:
            scores = self._answers[self._compute_key(batch.rows[index])]
            scores_by_label = dict(zip(batch.label_names, scores, strict=True)) if uses_scores else None
            batch.outcomes[index] = Outcome(
                LabelPrediction(batch.label_names[np.argmax(scores)], scores_by_label)
            )
            results[index] = batch.build_lm_result(index, escalation)
        return [results[index] for index in range(len(self.rows))]

    def _query_missing_rows(self, rows: list[Row]) -> None:
        missing_rows = [row for row in rows if self._compute_key(row) not in self._answers]
        for chunk in batched(missing_rows, _CHECKPOINT_ROWS, strict=False):
            batch = run_sync(self.program.recognize(list(chunk), LM_ALONE, False, lambda *_: None))
            self._answers = json.loads(self._path.read_text()) if self._path.exists() else {}
            for index, row in enumerate(chunk):
                scores = batch.outcomes[index].value.scores.values()
                self._answers[self._compute_key(row)] = [float(f"{score:.3g}") for score in scores]
            _DIRECTORY.mkdir(exist_ok=True)
            self._path.write_text(json.dumps(self._answers, sort_keys=True, separators=(",", ":")) + "\n")

    def _compute_key(self, row: Row) -> str:
        return compute_fingerprint(self._identity, row.text, row.context, row.speaker)[:12]
