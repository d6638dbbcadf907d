import pytest

from benchmarks.wrappers import WRAPPERS
from emotune.data.source import ReadOptions, read_rows

UNWRAPPED_MESSAGES = [
    "I love it <3",
    "a < b and c > d, Q&A, R&D <name@example.com>",
    "It broke.\nThanks for nothing",
    "It broke.\nThanks\nfor nothing, you clowns!",
    "It broke.\nThanks\nWORST SERVICE EVER",
    "It works now.\nThank you!",
    "> 3 weeks late\nI am furious",
    "It broke.\n> 3 weeks late",
    "The faults:\n\n> late\n> broken",
    "The faults:\n- late\n- broken\nBest thing now is a refund",
    "I asked.\nOn 3 May your agent wrote:\nwe will refund you\nAnd nothing came!",
    "My trip\nFrom: London\nTo: Paris\nDate: 3 May\nwas awful",
    "One thing.\n--\nAnd another: I am livid.",
    "Look.\n\nThis email is confidential, and you sent my data in error!",
    "Look.\nSent from my phone because your site is down",
    "Thanks,\nAnn",
    "Sent from my iPhone",
    "Hello",
]


def clean_text(text, **options):
    return read_rows([text], ReadOptions(**options))[0].text


@pytest.mark.parametrize("text", UNWRAPPED_MESSAGES)
def test_message_without_wrapper_is_unchanged(text):
    assert clean_text(text) == text


@pytest.mark.parametrize("wrapper", WRAPPERS)
@pytest.mark.parametrize(
    "message", ["Third time I've had to ask.", *UNWRAPPED_MESSAGES[:3], "> Thank you!", "No.\nJust no."]
)
def test_wrapper_is_removed_from_message(wrapper, message):
    assert clean_text(WRAPPERS[wrapper](message)) == message


ATTRIBUTION = "On Mon, 4 Mar 2024 at 10:02, Help <help@example.com> wrote:"


@pytest.mark.parametrize(
    "email, message",
    [
        (f"{ATTRIBUTION}\n> Fixed?\nNo.\n> Happy?\nNot at all.", "No.\nNot at all."),
        (f"No.\n{ATTRIBUTION}\nGlad to help!", "No."),
        ("No.\n\nAm 04.03.2024 um 10:02 schrieb Hilfe <h@example.com>:\n> Gut?", "No."),
        ("No.\n\n> Fixed?\n> Do tell us.", "No."),
        ("-----Original Message-----\nFrom: Ann\nSubject: Help\n\nIt broke.", "It broke."),
        ("It broke.\n\nRegards,\nAnn Lee\n\nP.S. I am Furious", "It broke.\n\nP.S. I am Furious"),
        (f"One thing.\n{'_' * 32}\nAnd another.", "One thing.\nAnd another."),
        ("It broke.\n\nAnn Lee\nHead of Sales\n+1 555 010 0199", "It broke."),
        ("It broke. Sent from my iPhone", "It broke."),
        ("It&#39;s <b>bad</b> &amp; late <3", "It's bad & late <3"),
        ('<blockquote type="cite">Only this</blockquote>', "Only this"),
        ("<div>" * 3000 + "Deep" + "</div>" * 3000, "Deep"),
    ],
    ids=range(12),
)
def test_newest_message_is_extracted(email, message):
    assert clean_text(email) == message


def test_raw_disables_cleaning():
    assert clean_text("<p>Late</p>", raw=True) == "<p>Late</p>"


def test_markup_without_text_gives_blank_text():
    assert clean_text("<p><br></p>") == ""


@pytest.mark.parametrize(
    ("email", "expected"),
    [
        (
            "<p>Still broken.</p><blockquote><p>Enjoy!</p><blockquote>Hi</blockquote></blockquote><br>",
            "Still broken.",
        ),
        ("<div>Still broken.</div><div>Support wrote:</div><blockquote>Enjoy!</blockquote>", "Still broken."),
        ("<div>You promised:</div><blockquote>Friday</blockquote>", "You promised:\nFriday"),
        ("<div>Look.</div><blockquote>Friday</blockquote><div>A lie.</div>", "Look.\nFriday\nA lie."),
        ('<div>Look.</div><blockquote style="border:none">It broke</blockquote>', "Look.\nIt broke"),
        ("<blockquote>It broke</blockquote>", "It broke"),
        ("<div>Fixed.</div><blockquote>I hate it</blockquote><br><div>Sent from my iPad</div>", "Fixed."),
        ("<div>Fixed.</div><blockquote>I hate it</blockquote>Kind regards,<br>Ann Lee", "Fixed."),
        (
            "<p>Look.</p><blockquote>Friday</blockquote>A lie.<blockquote>Hi</blockquote>",
            "Look.\n\nFriday\nA lie.",
        ),
    ],
    ids=[
        "trailing",
        "attributed",
        "introduced",
        "inline",
        "indented",
        "only text",
        "device",
        "signed",
        "second",
    ],
)
def test_plain_blockquote_is_history_only_at_the_end(email, expected):
    assert clean_text(email) == expected
