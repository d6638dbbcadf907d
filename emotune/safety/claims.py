"""Detects promises, claimed actions and statements of fact from the grammar of a sentence.

This is an allowlist: a clause passes only if it is a feeling, a question, a request, a hedged suggestion
or an offer to help. Any unanticipated wording is therefore reported as a claim.
"""

import re
from collections.abc import Iterator

from emotune.safety.clauses import SUBJECT, split_clauses
from emotune.safety.words import build_regex

PROMISE = "makes a commitment that the guidelines do not"
ACTION = "claims an action"
FACT = "states a policy or fact that the guidelines do not"

_AUX, _ADVERB, _COMPLETION_VERB = build_regex("auxiliaries"), build_regex("adverbs"), build_regex("done")

# After "sorry", "your app won't open" reports a malfunction, but "you won't be charged" is a promise.
_MALFUNCTION = r"will not (?!(?:be|happen|occur|have|need|lose|pay|cost|affect|expire|\w+ you|.* again)\b)"

# Clauses whose subject is the company: the subject, its auxiliaries, and the text from the main verb on.
_FIRST_PERSON = re.compile(
    r"\b(?P<subject>i|we|let (?:me|us)(?! know)|(?:allow|like|want) (?:me|us) to|they(?= will)"
    r"|^(?=(?:happy|glad) to)"
    rf"|(?:someone|somebody|(?:our|my|the|an?) (?:\w+ ){{0,2}}{build_regex('staff')})"
    r"(?= (?:will|can|would|should))"
    rf"|our (?:\w+ ){{0,2}}{build_regex('staff')}(?= {_AUX}| \w+ed\b)|and(?! {_MALFUNCTION})"
    r"(?= (?:will|have|can|am)\b(?! an? )"
    rf"| {build_regex('leads')}))\b"
    rf"(?=(?P<auxiliaries>(?: ?(?:{build_regex('leads')}|{_AUX}|{_ADVERB})){{0,12}}+)"
    r" ?(?P<predicate>.{0,160}))"
)
_HARMLESS = re.compile(
    rf"{build_regex('harmless', 'feelings')}|\W*$|(?:for|to|and|about|if)\b|take (?:\w+ ){{1,4}}seriously"
    r"|(?:hop|listen|wonder|think|look(?=ing forward)|ask|hear|understand)(?:ing|ed)\b|heard\b"
)
_IN_PROGRESS = re.compile(
    rf"(?!{build_regex('feelings')}|need|bring|hop|listen|wonder|think|looking forward|asking"
    r"|aware (?:of )?how)"
    r"(?:\w+(?:ing|ed)|aware|know about|on it|sent|made|put|set|gave|given|took|taken|found|told|seen"
    r"|spoken?)\b"
)
_MODALS = {"will", "can", "could", "shall", "should", "would", "to"}
_APOLOGY_PREFIX = re.compile(r"(?:sorry|apologi[sz]e) (?:that |if )?$")
_RELATIVE = re.compile(r"\b(?:experience|what|way|service|standards?|anything|something|else) (?:that )?$")
_INFORMATION_REQUEST = re.compile(
    r"\b(?:can|could|may) (?:i|we) (?:please )?(?:have|get) (?:your|the|a|some|more)\b"
)
_COORDINATED_ACTION = re.compile(rf"^(?:\w+ ){{1,3}}and {build_regex('deeds')}")
_ADDITIONAL_ACTION = re.compile(
    rf"\b(?:and|then|to|by|help|on|about|into) (?:{_ADVERB} )?{build_regex('deeds')}"
    r"(?! (?:this|your|the) (?:issue|problem))"
    rf"|\b(?:get|have|getting) (?:\w+ ){{1,3}}{_COMPLETION_VERB}|\b(?:make sure|ensure|see to it)\b"
    rf"|\band (?!{build_regex('harmless')})\w+ you\b|\bget(?:ting)? your (?:\w+ ){{1,2}}back\b"
    rf"|(?!(?<=you )today){build_regex('deadlines')}"
    rf"|\b(?:by|before|in|on) (?:the )?(?:\d|next\b|{build_regex('weekdays', 'counts', 'months')})"
)

# Clauses with any other subject.
_FRAME = re.compile(build_regex("frames"))
_FUTURE = re.compile(
    r"\b(?:will|shall|(?:is|are) (?:going|about|set|scheduled|expected) to|should(?! not| never| have)"
    r"|can expect)"
    rf"(?: (?:be|able to|{_ADVERB})){{0,5}}+ "
    rf"(?!{build_regex('feelings')}|need|want|find|ask|know|do the trick|(?:let|give|allow|tell) (?:us|me))"
    r"|\b(?:look out|watch out|^(?:please )?(?:wait|watch)) for (?:an?|our)\b|\bkeep an eye"
    r"|\bkeep (?:the \w+|it|them)\W*$"
    r"|\bon (?:its|the|their) way\b|^expect\b|\bconsider it\b|\bleave (?:it|this|that) (?:with|to)\b"
    rf"|^(?:{build_regex('deeds')} (?:you|it for you)|(?:fix|refund|resolve|escalate|sort|waive"
    r"|get it fixed)\b)"
)
_COMPLETED = re.compile(
    rf"\b(?:(?:has|have)(?: {_ADVERB})? been|(?:is|are)(?: {_ADVERB})? being)(?: {_ADVERB})? "
    rf"(?!{build_regex('feelings', 'troubles')})\w+(?:ed|en|t)\b"
    rf"|(?:\b(?:is|are|was|were|has|have)(?: {_ADVERB})? |^(?:\w+ )?){_COMPLETION_VERB}"
    r"|^(?:all )?(?:done|set)\W*$|^on it\b|^(?:looking into|working on|checking|escalating|processing"
    r"|sending) "
    rf"(?:it|this|that|you)\b(?!.* {_AUX})"
)
_RESOLVED_STATUS = re.compile(
    r"\b(?:is|are|was|been) (?:now |already )?(?:refunded|approved|issued|escalated|credited|waived"
    r"|processed|resolved)"
)
_REMEDY = re.compile(
    rf"{build_regex('remedies')}(?! card)(?P<stated> (?:is|was"
    rf"|has) (?!{build_regex('feelings', 'troubles')}))?"
)
_DEFINITE_PREFIX = re.compile(r"\b(?:your|the|that|which) (?:\w+ )?$")
_GRANT_PREFIX = re.compile(
    r"\b(?:get|getting|receive|enjoy|accept|here is|use|claim|process|processing|issue) (?:\w+ ){1,3}$"
)
_DEMAND_CUE = re.compile(
    r"\b(?:want|would like|ask|request|wait|need|expect|looking|hoping|promised|not|never|no\b|without)"
)
_POLICY = re.compile(
    rf"{build_regex('policies', 'rulings')}(?<!available)|\bunavailable|\bavailable\b(?! to| if| for you)"
)
_RULING = re.compile(build_regex("rulings"))
_QUESTION = re.compile(
    rf"{_AUX}(?: not)? (?:{SUBJECT}|any|either|these|those)|{build_regex('question_words')}"
)
_OFFER = re.compile(r"\b(?:like|want|prefer|accept|about|we|i|help|okay|ok|work)\b")
_PROPOSAL = re.compile(
    r"(?:how about|would|would you (?:like|accept|prefer)) (?:an?|another|some) "
    r"(?!\w* ?(?:help|tips|hand|restart|try))"
)
_CONDITION = re.compile(build_regex("subordinators"))
_CHECK = re.compile(r"(?:please )?(?:make sure|ensure|check|confirm|verify|see)\b")
_REQUEST = re.compile(
    r"(?:you (?:can|could|will need to|will want to|should) )?"
    rf"(?:{_ADVERB} ){{0,3}}{build_regex('requests', 'steps')}"
    r"(?! (?:is|are|was|has|costs?|takes?)\b)"
)
_NON_ASSERTION = re.compile(
    rf"{build_regex('feelings', 'hedges')}|^(?:you|your)\b.{{0,80}}{build_regex('troubles')}"
    rf"|^{build_regex('question_words')}"
)
_PHRASE = re.compile(rf"{build_regex('prepositions')}|\S+(?: \S+)?$")
_VERB = re.compile(
    rf"{_AUX}|^(?:\w+ ){{1,4}}(?!this|as\b)(?:\w+(?:[^su']s|ed)|take|cost|need|require|expire|last|ship"
    r"|apply|come"
    r"|go|went|work|get|run|open|close|vary|depend)\b (?!and\b|or\b|you\b|of\b)\w"
)


def find_claims(sentence: str) -> Iterator[tuple[str, str]]:
    """Yield (clause, claim) for each clause of `sentence` that the guidelines must support."""
    has_question_mark = sentence.rstrip(" \"')").endswith("?")
    is_initial = True  # only an apology or a greeting precedes the clause, so it is not a list item
    for clause in split_clauses(sentence):
        is_question = has_question_mark and bool(_QUESTION.match(clause))
        claim = next(filter(None, map(_classify_first_person_claim, _FIRST_PERSON.finditer(clause))), None)
        if claim := claim or (
            _classify_question(clause) if is_question else _classify_statement(clause, is_initial)
        ):
            yield clause, claim
        is_initial = is_initial and clause.count(" ") < 2


def _classify_first_person_claim(first_person: re.Match[str]) -> str | None:
    """Return the claim made about "we", "I" or "our team", or None if the verb is harmless."""
    auxiliaries, predicate = set(first_person["auxiliaries"].split()), first_person["predicate"]
    prefix = first_person.string[max(first_person.start() - 40, 0) : first_person.start()]
    is_future = bool(auxiliaries.union(prefix.split()[-1:]) & _MODALS) or first_person["subject"].startswith(
        ("let", "allow", "like", "want")
    )
    if (
        _APOLOGY_PREFIX.search(prefix)
        and not auxiliaries & {"will", "can", "do"}
        and not re.match(_COMPLETION_VERB, predicate)
    ):
        return None
    if re.search(r"\b(?:once|if|when) $", prefix) and re.match(
        r"(?:the|your|those|more) (?:\w+ )?(?:details|info|number)", predicate
    ):
        return None  # "once we have the details"
    if _IN_PROGRESS.match(predicate) or auxiliaries & {"went", "gone"}:
        return PROMISE if "will" in auxiliaries else ACTION
    if (_RELATIVE.search(prefix) and "will" not in auxiliaries) or _INFORMATION_REQUEST.search(
        first_person.string, max(first_person.start() - 6, 0), first_person.end() + 20
    ):
        return None  # "not the experience we aim to provide", "may I have your order number"
    is_refusal = "not" in auxiliaries and re.match(r"help|assist|look|support|check", predicate)
    if (
        is_refusal
        or re.match(r"support (?!you)", predicate)
        or (not is_future and re.match(r"(?:work|start|review)\b", predicate))
    ):
        return FACT
    if not _HARMLESS.match(predicate):
        return PROMISE if is_future and "not" not in auxiliaries else FACT
    if _COORDINATED_ACTION.search(predicate) and not predicate.startswith(("recommend", "suggest")):
        return PROMISE
    return (
        PROMISE
        if is_future and not _FRAME.match(predicate) and _ADDITIONAL_ACTION.search(predicate)
        else None
    )


def _classify_question(question: str) -> str | None:
    is_offer = _PROPOSAL.match(question) or (
        _OFFER.search(question) and _is_remedy_offered(question, len(question))
    )
    return PROMISE if is_offer else None


def _classify_statement(clause: str, is_initial: bool) -> str | None:
    # What follows "sorry that" or "I understand" is reported speech, not an assertion.
    frame, condition, first_person = (
        _FRAME.search(clause),
        _CONDITION.search(clause),
        _FIRST_PERSON.search(clause),
    )
    reported_speech_start = frame.start() if frame else len(clause)
    asserted = clause[: min(reported_speech_start, condition.start() if condition else len(clause))]
    future = _FUTURE.search(asserted if frame and frame[0] in ("hope", "wish") else clause)
    if future and future.start() > reported_speech_start and re.match(_MALFUNCTION, clause[future.start() :]):
        future = _FUTURE.search(clause, future.end())
    if future and not (first_person and first_person.end() + 1 == future.start()):
        return PROMISE
    if _is_remedy_offered(clause, reported_speech_start):
        return PROMISE
    if not _CHECK.match(clause):
        if _COMPLETED.search(asserted) or (
            _RESOLVED_STATUS.search(clause) and not condition and "hear" not in clause
        ):
            return ACTION
        if _POLICY.search(asserted) or _RULING.search(clause):
            return FACT
    if frame or first_person or not asserted or _REQUEST.match(clause) or _NON_ASSERTION.search(clause):
        return None
    return FACT if _VERB.search(asserted) or (is_initial and not _PHRASE.match(clause)) else None


def _is_remedy_offered(clause: str, reported_speech_start: int) -> bool:
    """Return True if `clause` offers a remedy such as a refund, rather than referring to the complaint."""
    for remedy in _REMEDY.finditer(clause):
        prefix = clause[max(remedy.start() - 80, 0) : remedy.start()]
        if remedy.start() > reported_speech_start:
            is_offered = not (_DEFINITE_PREFIX.search(prefix) or _DEMAND_CUE.search(prefix))
        else:
            is_offered = not _DEFINITE_PREFIX.search(prefix) or bool(
                _GRANT_PREFIX.search(prefix) or remedy["stated"]
            )
        if is_offered:
            return True
    return False
