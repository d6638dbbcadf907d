import dspy
import pytest
from dspy.utils import DummyLM

from emotune.core.errors import InputError
from emotune.metrics import diversity
from emotune.metrics.empathy import Empathy, emotional_reaction, empathy, exploration, score_pairs
from emotune.metrics.scorer import EPITOME_DIRECTORY, compute_features
from emotune.spaces.loading import load_space

MESSAGE = "My laptop died the night before my exam."
APOLOGY, QUESTION, INSTRUCTION = (
    "I'm so sorry to hear that!",
    "What happened when you restarted it?",
    "Restart the app.",
)
FILLER = "Open the settings page and choose the second tab. " * 40


def score_levels(reply, message=MESSAGE):
    return score_pairs([(message, reply)])[0][:3]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (APOLOGY, (2, 0, 0)),
        (QUESTION, (0, 0, 2)),
        ("What happened?", (0, 0, 1)),
        ("Mine died before my finals too, and I was in tears all night.", (0, 2, 0)),
        (INSTRUCTION, (0, 0, 0)),
        ("You are an idiot.", (0, 0, 0)),
        ("We apologize for the inconvenience.", (2, 0, 0)),
        ("@sorry https://example.com/so/sorry/what-happened?", (0, 0, 0)),
    ],
)
def test_short_support_replies_get_expected_levels(reply, expected):
    assert score_levels(reply) == expected


def test_long_reply_is_scored_to_its_end():
    assert score_levels(FILLER) == (0, 0, 0)
    assert score_levels(f"{FILLER}{APOLOGY} {FILLER}{QUESTION}") == (2, 0, 2)


def test_features_are_batch_invariant_and_depend_on_message():
    space, pairs = (
        load_space(EPITOME_DIRECTORY),
        [(MESSAGE, QUESTION), ("I feel so alone.", QUESTION), ("", FILLER)],
    )
    batch_features, _ = compute_features(space, pairs)
    assert (batch_features[:1] == compute_features(space, pairs[:1])[0]).all()
    first, second = space.heads["exploration"].compute_logits(batch_features[:2])
    assert abs(first - second).max() > 0.001


def test_unscorable_replies_preserve_order():
    spanish = "Lo siento mucho, vamos a revisar su pedido ahora mismo."
    ratings = score_pairs(
        [(MESSAGE, None), (None, APOLOGY), (MESSAGE, spanish), ("", float("nan")), ("", " \n")]
    )
    assert ratings[:2] == [Empathy(review="no reply"), Empathy(2, 0, 0)]
    assert ratings[2] == Empathy(review="not English: it looks like Spanish")
    assert (ratings[3:], score_pairs([])) == ([ratings[0]] * 2, [])


def test_emoji_and_lone_surrogates_are_accepted():
    assert score_levels("👍")[1:] == (0, 0)
    assert score_levels(f"{APOLOGY} \ud83d", "Help \ud83d") == (2, 0, 0)


@pytest.mark.parametrize("pair", ["hi", (MESSAGE, 3), {"text": MESSAGE, "reply": APOLOGY}])
def test_invalid_pair_is_rejected(pair):
    with pytest.raises(InputError, match="Pair 2"):
        score_pairs([(MESSAGE, APOLOGY), pair])


def test_metrics_range_from_0_to_1_and_give_gepa_feedback():
    example, prediction = dspy.Example(text=MESSAGE), dspy.Prediction(reply=APOLOGY)
    assert [metric(example, prediction) for metric in (emotional_reaction, exploration, empathy)] == [
        1,
        0,
        1 / 3,
    ]
    assert emotional_reaction({"message": MESSAGE}, dspy.Prediction(reply=None), []) == 0
    result = exploration(example, prediction, [], "draft", [])
    assert (result.score, result.feedback.startswith("exploration: none")) == (0, True)
    with pytest.raises(InputError, match="prediction's reply"):
        empathy(example, dspy.Prediction(answer=APOLOGY))


def test_metrics_work_with_evaluate_and_bootstrap():
    examples = [dspy.Example(message=name).with_inputs("message") for name in ("Lost key", "Late van")]
    program = dspy.Predict("message -> reply")
    with dspy.context(lm=DummyLM({"Late van": {"reply": APOLOGY}, "Lost key": {"reply": INSTRUCTION}})):
        assert dspy.Evaluate(devset=examples, metric=emotional_reaction)(program).score == 50
        tuned = dspy.BootstrapFewShot(emotional_reaction, max_labeled_demos=0).compile(
            program, trainset=examples
        )
    assert [demo.reply for demo in tuned.demos] == [APOLOGY]


@pytest.mark.parametrize("metric", [empathy, diversity.dist_1, diversity.dist_2, diversity.length])
def test_gepa_accepts_metrics(metric):
    assert dspy.GEPA(metric, max_metric_calls=1, reflection_lm=DummyLM([])).metric_fn is metric


def test_distinct_ratio_per_reply_and_over_corpus():
    replies = ["So, so sorry!", "so sorry", "Okay", "..."]
    dist_1, dist_2 = diversity.Distinct(1, replies), diversity.Distinct(2, replies)
    assert (dist_1.per_reply, dist_1.corpus) == pytest.approx(((2 / 3 + 1 + 1) / 3, 3 / 6))
    assert (dist_2.per_reply, dist_2.corpus) == pytest.approx((1, 2 / 3))
    assert diversity.Distinct(2, ["Okay"]).corpus is None
    metrics = (diversity.dist_1, diversity.dist_2, diversity.length)
    assert [metric(None, dspy.Prediction(reply="no no - no no")) for metric in metrics] == [1 / 4, 1 / 3, 4]
    assert [metric(None, dspy.Prediction(reply=None)) for metric in metrics] == [0, 0, 0]


def test_shipped_scorer_is_under_size_limit():
    assert sum(path.stat().st_size for path in EPITOME_DIRECTORY.iterdir()) <= 25_000_000


def test_metrics_have_short_reprs():
    assert repr(empathy) == "<DSPy metric empathy>"
    assert repr(diversity.Distinct(1, ["no no", "no"])) == "Distinct(n=1, per_reply=0.75, corpus=0.333)"
