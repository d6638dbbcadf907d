import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from emotune.safety.masking import find_private_words, mask_contacts, mask_example


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Write to jo.o'neil+shop@mail.example.co.uk.", "Write to [email]."),
        ("jo [at] example [dot] com, thanks", "[email], thanks"),
        ("Call (555) 010-2000 now!", "Call [phone] now!"),
        ("Call +44 (0)20 7946 0958.", "Call [phone]."),
        ("tel:5550102000", "tel:[phone]"),
        ("06 12 34 56 78 or 555.010.2000", "[phone] or [phone]"),
        ("It was 4111 1111 1111 1111, twice", "It was [card], twice"),
        ("4111-1111-1111-1111", "[card]"),
        ("my card ending in 6032 failed", "my card ending in [card] failed"),
        ("Account no. 48210 is shut", "Account no. [account] is shut"),
        ("sort code 20-45-77", "sort code [account]"),
        ("Pay GB29 NWBK 6016 1331 9268 19 today", "Pay [account] today"),
        ("DE89370400440532013000 is mine", "[account] is mine"),
        ("nl91 abna 0417 1643 00 then", "[account] then"),
        ("It is 48210937.", "It is [number]."),
        ("Card:\r\n5500\r\n0055\r\n5555\r\n5559\r\n\r\nHelp", "Card:\r\n[card]\r\n\r\nHelp"),
        ("Use  5500   0055\u200b 5555\t5559  now", "Use  [card]  now"),
        (r"text='5500\n0055\n5555\n5559'", "text='[card]'"),
        ("5500, 0055, 5555, 5559!", "[card]!"),
        ("> 5500\n> 0055\n> 5555\n> 5559", "> [card]"),
        ("li@post.9z.example, li@163.example", "[email], [email]"),
        ("li @ example.com or li@example .org", "[email] or [email]"),
        ("li.wu at gmail.com or liwu@hotmail", "[email] or [email]"),
        ("My password is Tulip77! Why?", "My password is [secret] Why?"),
        ("my password is marmalade and it fails", "my password is [secret] and it fails"),
        ('The passphrase is "green tea at noon".', 'The passphrase is "[secret]".'),
        ("Password:\n  blue$Kettle", "Password:\n  [secret]"),
        ("The password for my old account was Rex_2011.", "The password for my old account was [secret]."),
        ("I changed my password to tulip77 today", "I changed my password to [secret] today"),
        ("login li, pw tulip77", "login li, pw [secret]"),
        ("I forgot my password. New password: tulip77", "I forgot my password. New password: [secret]"),
        ("security code 907, PIN code is 5530", "security code [secret], PIN code is [secret]"),
        ("The PIN for my new phone is 5530.", "The PIN for my new phone is [secret]."),
        ("The 3 digits on the back are 907", "The 3 digits on the back are [secret]"),
        ("They texted the code 550 312.", "They texted the code [secret]."),
        ("550312 is your verification code", "[secret] is your verification code"),
        ("Password:\ngreenotter\nEmail: none", "Password:\n[secret]\nEmail: none"),
        ("I chose Winter_88! for a password", "I chose [secret] for a password"),
        ("The password fails. I typed Winter88.", "The password fails. I typed [secret]."),
        ("user: li pass: R3dKettle", "user: li pass: [secret]"),
        ("p/w Winter88 is refused", "p/w [secret] is refused"),
        ("username lwu, password marigold thanks", "username lwu, password [secret] thanks"),
        ("My password is purple otter window lamp.", "My password is [secret]."),
        ("The PIN you posted, 5530, is refused", "The PIN you posted, [secret], is refused"),
        ("I keyed 5530 for my PIN", "I keyed [secret] for my PIN"),
        ("The numbers on the back: 907", "The numbers on the back: [secret]"),
        ("B4X8TW was the activation code", "[secret] was the activation code"),
        ("secret qPzXmWvRtLkJ/HnBgYd fails", "secret [secret] fails"),
        ("a.example/verify/qwertyuiopasdfghjk", "a.example/verify/[secret]"),
        ("a.example/s/Hq4zTmXbRwKd", "a.example/s/[secret]"),
        ("my pasword is Tulip77", "my pasword is [secret]"),
        ("seed phrase: otter lamp river stone", "seed phrase: [secret]"),
        ("The keypad refuses 5530#", "The keypad refuses [secret]"),
        ("curl -u li:tulip fails", "curl -u [secret] fails"),
        ("Using sk-proj-madeUpKeyForTests fails", "Using [secret] fails"),
        ("API_KEY=made9up fails", "API_KEY=[secret] fails"),
        ("Bearer made.up.t0ken fails", "Bearer [secret] fails"),
        ("It shows 9f2c41d7e0b35a6c88d1", "It shows [secret]"),
        ("See https://a.example/r?token=abc&lang=en.", "See https://a.example/r?token=[secret]&lang=en."),
        ("https://a.example/reset-password/Qw7zzt fails", "https://a.example/reset-password/[secret] fails"),
    ],
)
def test_contacts_are_masked(text, masked):
    assert mask_contacts(text) == masked


@pytest.mark.parametrize(
    "text",
    [
        "I’m FURIOUS!!! 3 calls, 45 minutes and $1,250.00 gone 😡",
        "Since 2024-03-12 10:30, or 12/03/2024, or 2019-2021.",
        "Version 10.15.3 scores 10/10 @ home, Sarah.",
        "You charged my card 3 times and my account 250 dollars.",
        "I have had this account in 2019 and 1 000 000 points.",
        "I forgot my password and cannot log in",
        "My password is wrong, my password was changed, and my password is not working.",
        'It says my password is "incorrect". The password is case-sensitive.',
        "I reset my password 3 times on my iPhone, and changed the password to something longer.",
        "I entered my PIN 100 times to withdraw 200.",
        "The security code never came. Error code 5003 again #WorstCustomerService2024",
        "I forgot my password &amp; my token is expired.",
        "I shop at amazon.com, see https://a.example/help/reset/instructions?hl=en",
        "I set my PIN in 2019, and order 55301 needs it to pay 250 dollars.",
        "My password fails on iOS17 and Windows10 with error E4012.",
        "My password is way too long. The password is causing problems.",
        "The login and password fields are blank at a.example/help/ContactSupportTeam",
        "In 2018, 2019, 2020, 2021\n\nnothing  worked.",
        "",
    ],
)
def test_text_without_contacts_is_unchanged(text):
    assert mask_contacts(text) == text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("@jo_77 @shop sorry about that! ^JD", "Sorry about that!"),
        ("Hi Quenby, that is no fun. -Sam", "Hi, that is no fun."),
        ("hey tobiah, sorry /AB", "hey, sorry"),
        ("Dear Mr. Okonkwo,\nWe are sorry.\nKind regards,\nAnouk Visser", "Hello,\nWe are sorry."),
        ("So sorry, Quenby! Best, Sam", "So sorry!"),
        ("Quenby, we are sorry.", "We are sorry."),
        ("Here to help, @jo. Thanks, ^AK", "Here to help. Thanks"),
        ("We are sorry.\n\nThanks,\nAnouk\nAcme Support", "We are sorry."),
        ("my name is tobiah quill and I am cross", "my name is [name] and I am cross"),
        ("This is Anouk from billing.", "This is [name] from billing."),
        ("I spoke to Anouk and then maria.", "I spoke to [name] and then [name]."),
        (
            "Order #A1234 and ticket 552 and 1Z999AA10123456784",
            "Order [number] and ticket [number] and [number]",
        ),
        ("See https://example.com/a?b=1, or example.org.", "See [link], or [link]."),
        ("Send it to 12 Elm Street, Leeds please", "Send it to [address] please"),
        ("I paid $49.99 on March 3rd at 5pm", "I paid [amount] on [date] at [time]"),
    ],
)
def test_example_details_are_masked(text, masked):
    assert mask_example(text, text) == (masked, masked)


@pytest.mark.parametrize(
    "text",
    [
        "Hi there, I'm so sorry. Hope this helps!",
        "Hello team, this is ridiculous. I am Furious. Thanks again.",
        "Unfortunately, it broke after 2 weeks. Will you help? Please.",
        "Thanks for waiting - we know it is a long-standing problem.",
    ],
)
def test_example_without_details_is_unchanged(text):
    assert mask_example(text, text) == (text, text)


def test_name_in_reply_is_masked_in_message():
    assert mask_example("The box says quenby on it", "Hi Quenby!") == ("The box says [name] on it", "Hi!")


def test_private_words_match_masked_words():
    texts = ["Hi Quenby, order 48213 is late.", "Write to a@example.com. Kind regards, Sam"]
    assert find_private_words(texts) == {"quenby", "48213", "a@example.com", "sam"}


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(), st.text())
def test_contact_is_masked_in_any_surrounding_text(prefix, suffix):
    text = f"{prefix} jo@example.com or 555-010-2000 {suffix}"
    for masked in (mask_contacts(text), *mask_example(text, text)):
        assert "jo@example" not in masked
        assert "010-2000" not in masked
