"""One program in a DSPy module, in a LangChain chain, and as the examples of a LangChain prompt."""

from pathlib import Path

import dspy
from langchain_core.prompts import FewShotPromptTemplate, PromptTemplate

import emotune
from emotune.integrations.langchain import EmotuneExampleSelector, EmotuneRunnable

SURVEY = Path(__file__).with_name("survey.csv")
QUEUES = {"fed up": "a senior agent", "worried": "a call back", "pleased": "the product team"}

emotune.save(emotune.EICL(examples=SURVEY), "survey-program")
# To have an LM decide the low-confidence texts, add lm="ollama/qwen3:8b", or lm=LangChainLM(your_chat_model).
recognize = emotune.load("survey-program")


class Triage(dspy.Module):
    def __init__(self):
        self.recognize = recognize

    def forward(self, text):
        return dspy.Prediction(queue=QUEUES.get(self.recognize(text=text).emotion, "a person"))


print(Triage()(text="Third time I've had to ask.").queue)

chain = EmotuneRunnable(recognize) | (lambda result: QUEUES.get(result["emotion"], "a person"))
print(chain.batch(["I love the new boards!", "I'm afraid my files are gone."]))

prompt = FewShotPromptTemplate(
    example_selector=EmotuneExampleSelector(SURVEY, k=3),
    example_prompt=PromptTemplate.from_template("{text} -> {soft_label}"),
    suffix="{text} ->",
    example_separator="\n",
)
print(prompt.format(text="Why is it broken again?"))
