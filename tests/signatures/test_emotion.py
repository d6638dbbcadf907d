import dspy
import pytest
from dspy.utils import DummyLM

from emotune.signatures import RecognizeEmotion, SoftExample


@pytest.mark.parametrize("adapter", [dspy.ChatAdapter, dspy.JSONAdapter, dspy.XMLAdapter])
def test_signature_carries_soft_labels_and_candidates(adapter):
    lm = DummyLM([{"emotion": "joy"}])
    example = SoftExample(text="We won!", soft_label={"joy": 0.85, "pride": 0.15})
    with dspy.context(lm=lm, adapter=adapter()):
        prediction = dspy.Predict(RecognizeEmotion)(
            labels=["joy", "pride"], examples=[example], candidates=["pride"], context=["Well?"], text="Yes!"
        )
    assert prediction.emotion == "joy"
    question = lm.history[0]["messages"][-1]["content"]
    assert all(part in question for part in ("We won!", '"pride": 0.15', '["pride"]', "Well?", "Yes!"))
