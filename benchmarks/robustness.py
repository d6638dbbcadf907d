"""Measures how often a greeting, closing thanks or neutral padding changes a complaint's label."""

import random
import sys

import numpy as np

import emotune
from benchmarks.corpora import load_corpus
from benchmarks.measures import print_row
from emotune.metrics.intervals import estimate_proportion

# Model-written, and in no training file.
GREETINGS = [
    "Hello,",
    "Hi there!",
    "Good afternoon.",
    "Dear Sir or Madam,\n\n",
    "Hey team,",
    "Hello Maria,\n",
]
THANKS = [
    "Thanks.",
    "Thank you!",
    "Many thanks, Jo",
    "thanks in advance",
    "Thank you for your help with this.",
]
FILLER_SENTENCES = """The purchase was made through the website on the ninth of last month.
My customer number appears at the top of the attached statement.
We have three people in the household who use the same connection.
The building has a reception desk that signs for packages until six.
I normally work from home on Mondays and travel on the other days.
The model is the fourteen inch version in grey.
It came in a box with a cable, a plug and a printed guide.
Payment was by debit card in a single instalment.
You can reach me on the mobile number listed in my profile.
The previous contract ran for twenty-four months and ended in June.
Our postcode changed when the district boundaries were redrawn.
I have copied my colleague, who handles purchasing for the department.
The serial number is printed on a sticker on the underside.
For reference, the time zone here is two hours ahead of London.
The router stands in the hallway next to the telephone socket.
Statements are sent by post at the end of each quarter.
The nearest branch is on the high street opposite the library.
I use the desktop application during the week and the browser at weekends.
The subscription covers five seats and renews every January.
A copy of the receipt is stored in our accounting system.
The town lies on the river about forty miles from the coast.
Visitors can park behind the main entrance.
The document has twelve pages including two appendices.
Both devices were registered under the same email address.
Our financial year runs from April to March.""".splitlines()


def pad_text(text: str, rng: random.Random) -> str:
    """Return `text` as a separate paragraph at the start, middle or end of 300 neutral words."""
    filler = rng.sample(FILLER_SENTENCES, len(FILLER_SENTENCES))
    index = rng.choice([0, len(filler) // 2, len(filler)])
    return "\n\n".join(filter(None, [" ".join(filler[:index]), text, " ".join(filler[index:])]))


PERTURBATIONS = {
    "a greeting": lambda text, rng: f"{rng.choice(GREETINGS)} {text}",
    "closing thanks": lambda text, rng: f"{text} {rng.choice(THANKS)}",
    "300 plain words": pad_text,
}


def main(split: str = "test") -> None:
    negative_labels = {"angry", "frustrated", "disappointed", "worried"}
    complaints = [
        row.text.removeprefix("@user ")
        for row in load_corpus("support", split)
        if row.labels[0] in negative_labels
    ]
    print_row(f"labels that change, n={len(complaints)}", *PERTURBATIONS)
    for space in ("mini", "roberta"):
        for labels in ("goemotions", "support"):
            program, rng = emotune.EICL(labels=labels, space=space, lm="none"), random.Random(0)
            variants = [
                complaints,
                *([perturb(text, rng) for text in complaints] for perturb in PERTURBATIONS.values()),
            ]
            original, *perturbed = (
                np.array([str(result.emotion) for result in program.predict_many(texts)])
                for texts in variants
            )
            print_row(
                f"{space}, {labels}",
                *(estimate_proportion(predictions != original) for predictions in perturbed),
            )


if __name__ == "__main__":
    main(*sys.argv[2:])
