"""AER's vote, which combines the predictions of a row's rounds."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from emotune.lm.client.labels import LabelPrediction


def find_majority_label(votes: Sequence[str]) -> str:
    """Return the most frequent label in `votes`. A tie goes to the label that occurs first."""
    return Counter(votes).most_common(1)[0][0]


def is_majority_final(predictions: Sequence[LabelPrediction], remaining_round_count: int) -> bool:
    """Return True if `remaining_round_count` more votes cannot change the majority label of `predictions`."""
    votes = [prediction.label for prediction in predictions]
    return bool(votes) and all(
        find_majority_label([*votes, *[label] * remaining_round_count]) == find_majority_label(votes)
        for label in {*votes, ""}  # "" stands for any label with no vote yet
    )


def combine_predictions(predictions: Sequence[LabelPrediction], by_majority: bool) -> LabelPrediction:
    """Return the mean scores, with their top label or the majority's. Without scores, the majority wins."""
    majority_label = find_majority_label([prediction.label for prediction in predictions])
    round_scores = [prediction.scores for prediction in predictions if prediction.scores]
    if len(round_scores) < len(predictions):
        return LabelPrediction(majority_label)
    mean_scores = {label: fmean(scores[label] for scores in round_scores) for label in round_scores[0]}
    top_label = max(mean_scores, key=mean_scores.__getitem__)
    return LabelPrediction(majority_label if by_majority else top_label, mean_scores)
