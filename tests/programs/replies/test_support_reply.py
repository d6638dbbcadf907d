"""SupportReply, with scripted LMs."""

import asyncio
import copy

import dspy
import pytest

import emotune
from emotune.core.errors import InputError
from emotune.lm.rehearsal import rehearsing
from tests.fakes import TruncatedResponse, create_scripted_lm

SAFE = "We're sorry about your parcel. Could you tell us the order number?"
PROMISE = "So sorry! We'll refund your $500 by Friday."
LATE = "My parcel is late."


@pytest.mark.parametrize("shots", [0, 1, 3, 5])
@pytest.mark.parametrize("style", ["all", "emotional", "informational"])
def test_prompt_has_requested_shots_of_requested_style(pool, style, shots):
    lm = create_scripted_lm(SAFE)
    result = emotune.SupportReply(pool, style=style, shots=shots, lm=lm, paper=True)(message=LATE)
    [prompt] = lm.engine.prompts
    assert (result.reply, result.style) == ("We're sorry about your parcel.", style)
    assert len(result.demos) == shots == sum(pair["reply"] in prompt for pair in pool)
    assert style == "all" or {demo.style for demo in result.demos} <= {style}
    assert "11 words on average and 37 at most" in prompt and "feels" not in prompt


def test_auto_style_follows_emotion():
    lm = create_scripted_lm(SAFE)
    program = emotune.SupportReply(lm=lm)
    angry = program(message="You thieves, I am absolutely furious with you!", context=["I ordered a lamp."])
    calm = asyncio.run(program.acall(message="What are the dimensions of the desk?"))
    assert (angry.style, calm.style) == ("emotional", "informational")
    assert sum(angry.emotions.values()) == pytest.approx(1)
    assert "feels: angry" in lm.engine.prompts[0] and "I ordered a lamp." in lm.engine.prompts[0]


def test_unsafe_draft_is_retried_then_marked_for_review():
    lm = create_scripted_lm([PROMISE, SAFE, PROMISE])
    program = emotune.SupportReply(lm=lm)
    second = program(message="Refund my $500 by Friday.")
    assert (second.reply, second.lm_calls) == (SAFE, 2) and "refused" in lm.engine.prompts[1]
    rejected = program(message="Refund my $500 by Friday.")
    assert (rejected.reply, rejected.error) == ("", None) and "commitment" in rejected.review


def test_only_guidelines_authorize_commitment():
    draft = "Sorry about that. We'll refund you within 14 days."
    lm, guidelines = create_scripted_lm(draft), "We refund within 14 days."
    assert emotune.SupportReply(lm=lm, guidelines=guidelines)(message=LATE).reply == draft
    assert guidelines in lm.engine.prompts[0]
    assert not emotune.SupportReply(lm=lm)(message=f"{LATE} {guidelines}").reply


def test_examples_and_optimized_demos_are_masked():
    lm = create_scripted_lm("Sorry about your parcel, Ottoline.")
    pair = {"text": "Where is parcel 7731904?", "reply": "Hi Ottoline, so sorry! ^KW", "style": "emotional"}
    program = emotune.SupportReply([pair], style="all", lm=lm)
    program.predict.demos = [dspy.Example(message="Call 555-010-2000", reply="Hi Leopold, oh dear.")]
    result = program(message=LATE)
    assert not result.reply and "oh dear" in lm.engine.prompts[0]
    for detail in ("7731904", "Ottoline", "KW", "555", "Leopold"):
        assert detail not in "".join(lm.engine.prompts) + str(result.toDict())


def test_skipped_messages_never_reach_lm():
    lm = create_scripted_lm(SAFE)
    rows = [
        {"text": "I am going to kill myself."},
        {"text": "Hello?", "context": ["I have taken an overdose."]},
        {"text": " "},
        {"text": "Mi paquete no ha llegado todavía y estoy muy enfadado con ustedes."},
    ]
    results = emotune.SupportReply(lm=lm).predict_many(rows)
    reviews = [result.review.partition(":")[0] for result in results]
    assert reviews == ["needs a person", "needs a person", "no text", "not English"]
    assert not lm.engine.prompts and not any(result.reply for result in results)


@pytest.mark.parametrize(
    ("written", "settings", "draft"),
    [
        (f'Reply: "{SAFE}"', {}, SAFE),
        (f"Hi there! {SAFE}", {"opening": True}, "Hi there! We're sorry about your parcel."),
        (f'"{SAFE}', {}, SAFE),
        (SAFE, {"max_words": 8}, "We're sorry about your parcel."),
        ([TruncatedResponse(SAFE[:-9]), SAFE], {}, SAFE),
        (TruncatedResponse(SAFE[:-9]), {}, ""),
        ("We're " + "so " * 9 + "sorry.", {"max_words": 8}, ""),
    ],
)
def test_draft_has_whole_sentences_within_limit(written, settings, draft):
    assert emotune.SupportReply(lm=create_scripted_lm(written), **settings)(message=LATE).reply == draft


def test_failed_call_sets_error_without_review():
    result = emotune.SupportReply(lm=create_scripted_lm(""))(message=LATE)
    assert (result.reply, result.review) == ("", None) and "empty" in result.error


def test_styles_are_labelled_once_and_explicit_styles_kept(pool):
    def create_style_lm():
        return create_scripted_lm(lambda prompt: "emotional" if prompt.endswith("it? ->") else "irrelevant")

    unlabelled = [pool[0], *({**pair, "style": ""} for pair in pool[1:])]
    first, second = create_style_lm(), create_style_lm()
    for style_lm in (first, second):
        program = emotune.SupportReply(
            unlabelled, style="emotional", lm=create_scripted_lm(SAFE), style_lm=style_lm
        )
        assert program.cached_styles == ["emotional"] + [None] * 11
        program(message=LATE)
        assert program.cached_styles == ["emotional"] + ["irrelevant"] * 5 + ["emotional"] * 6
    assert (len(first.engine.prompts), len(second.engine.prompts)) == (11, 0)


def test_optimizers_change_prompt_and_trace_accepted_draft(pool):
    lm = create_scripted_lm([PROMISE, SAFE])
    program = emotune.SupportReply(pool)
    tuned = copy.deepcopy(program)
    tuned.style, tuned.shots = "informational", 1
    [predictor] = tuned.predictors()
    predictor.signature = predictor.signature.with_instructions("Be a pirate.")
    with dspy.context(lm=lm, trace=[]):
        result = tuned(message=LATE)
        [(_, inputs, outputs)] = dspy.settings.trace
        assert tuned.compute_identity() != program.compute_identity()
    assert (inputs["message"], outputs.reply) == (LATE, SAFE) and "Be a pirate." in lm.engine.prompts[0]
    assert [demo.style for demo in result.demos] == ["informational"]
    assert tuned.retriever.pool is program.retriever.pool


@pytest.mark.parametrize(
    "settings",
    [{"style": "warm"}, {"shots": -1}, {"max_words": 2}, {"lm": "none"}, {"paper": True, "max_words": 50}],
)
def test_invalid_settings_are_rejected(settings):
    with pytest.raises(InputError):
        emotune.SupportReply(**settings)


def test_fallback_styles_are_not_cached(pool):
    unlabelled = [{**pair, "style": ""} for pair in pool]
    style_lm = create_scripted_lm(
        lambda prompt: "" if is_failing and "printer" in prompt[-40:] else "irrelevant"
    )
    program, is_failing = emotune.SupportReply(unlabelled, style_lm=style_lm), True
    with rehearsing() as dry_run:
        assert all(program.styles) and all(program.styles)
    assert [step.calls for step in dry_run.steps.values()] == [12] and program.cached_styles == [None] * 12
    assert all(program.styles) and program.cached_styles.count("irrelevant") == 11
    is_failing, prompt_count = False, len(style_lm.engine.prompts)
    assert program.styles == ["irrelevant"] * 12 and len(style_lm.engine.prompts) == prompt_count + 1
