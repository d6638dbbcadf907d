"""Expected calibration error: the gap between confidence and accuracy."""

from collections.abc import Iterable

_BIN_COUNT = 10


class Calibration:
    def __init__(self, predictions: Iterable[tuple[float, bool]] = ()) -> None:
        self.row_count = 0
        self._gap_sums = [0.0] * _BIN_COUNT
        for confidence, is_correct in predictions:
            self.add(confidence, is_correct)

    def add(self, confidence: float, is_correct: bool) -> None:
        self.row_count += 1
        self._gap_sums[min(int(confidence * _BIN_COUNT), _BIN_COUNT - 1)] += confidence - is_correct

    @property
    def error(self) -> float | None:
        """The expected calibration error, over ten bins of equal width."""
        return sum(map(abs, self._gap_sums)) / self.row_count if self.row_count else None
