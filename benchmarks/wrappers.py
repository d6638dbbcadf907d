"""How many messages keep their label inside Gmail, Outlook and Zendesk wrappers. The target is 95%.

    python benchmarks/wrappers.py goemotions/test.tsv

The wrappers are model-written, in the forms that those programs produce.
"""

import argparse
import html
import random
from collections.abc import Callable

from emotune.data.source import ReadOptions, read_rows

TARGET = 0.95
QUOTE = "Wonderful news, we are delighted that it works! Thank you so much for your patience."
ATTRIBUTION = "On Mon, Mar 4, 2024 at 10:02 AM Acme Support <support@example.com> wrote:"
SIGNATURE = "Kind regards,\nDana Okafor\nHead of Operations | Northwind Ltd\nT: +44 20 7946 0000"
DISCLAIMER = (
    "CONFIDENTIALITY NOTICE: This email and any attachments are confidential and intended solely for the\n"
    "addressee. If you have received it in error, please notify the sender and delete it."
)
HEADERS = "From: Acme Support <support@example.com>\nSent: 04 March 2024 10:02\nTo: Dana\nSubject: RE: Order"
SEPARATOR = "-" * 46


def format_html(text: str) -> str:
    return html.escape(text).replace("\n", "<br>")


WRAPPERS: dict[str, Callable[[str], str]] = {
    "gmail": lambda text: f"{text}\n\n-- \nDana Okafor\nexample.com\n\n{ATTRIBUTION}\n\n> {QUOTE}\n>\n> Sam",
    "gmail, wrapped line": lambda text: f"{text}\n\n{ATTRIBUTION.replace('<', '<' + chr(10))}\n\n> {QUOTE}",
    "gmail, html": lambda text: (
        f'<div dir="ltr">{format_html(text)}<br clear="all"><div><br></div>-- <br>'
        '<div class="gmail_signature">'
        f'Dana, always smiling!</div></div><br><div class="gmail_quote"><div class="gmail_attr">'
        f'{format_html(ATTRIBUTION)}<br></div><blockquote class="gmail_quote">{QUOTE}</blockquote></div>'
    ),
    "phone": lambda text: f"{text}\n\nSent from my iPhone\n\n> {ATTRIBUTION}\n> \n> {QUOTE}",
    "outlook": lambda text: (
        f"Hi team,\r\n\r\n{text}\r\n\r\n{SIGNATURE}\n\n{DISCLAIMER}\n\n{'_' * 32}\n{HEADERS}\n\n{QUOTE}"
    ),
    "outlook, classic": lambda text: (
        f"{text}\n\nThanks,\nDana\n\n-----Original Message-----\n{HEADERS}\n\n{QUOTE}"
    ),
    "outlook, html": lambda text: (
        "<html><head><style>p.MsoNormal {margin:0}</style></head><body>"
        "<!--[if gte mso 9]><xml></xml><![endif]-->"
        f'<p class="MsoNormal">{format_html(text)}<o:p></o:p></p><p class="MsoNormal"><o:p>&nbsp;</o:p></p>'
        f"<p>{format_html(SIGNATURE)}</p><p>{DISCLAIMER}</p><hr>"
        f'<div id="divRplyFwdMsg">{format_html(HEADERS)}</div>'
        f"<div>{QUOTE}</div></body></html>"
    ),
    "zendesk, reply": lambda text: (
        f"{text}\n\n##- Please type your reply above this line -##\n\n"
        f"Your request (4821) has been updated.\n\n{SEPARATOR}\n\n"
        f"Sam (Acme), Mar 4, 2024, 10:02 GMT\n\n{QUOTE}"
    ),
    "zendesk, notification": lambda text: (
        "##- Please type your reply above this line -##\n\nYour request (4821) has been updated. To add "
        f"additional comments, reply to this email.\n\n{SEPARATOR}\n\n"
        f"Dana Okafor, Mar 5, 2024, 9:15 AM PST\n\n{text}"
        f"\n\n{SEPARATOR}\n\nSam (Acme), Mar 4, 2024, 10:02 AM PST\n\n{QUOTE}\n\n{SEPARATOR}\n"
        "This email is a service from Acme.\n\n[K7Q2ZP-4XW9]"
    ),
    "zendesk, html": lambda text: (
        f'<div class="zd-comment" dir="auto"><p>{format_html(text)}</p>'
        '<div class="signature"><p>Dana</p></div></div>'
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description="Labels messages bare and inside email wrappers.")
    parser.add_argument("file", help="any file of texts that emotune reads")
    parser.add_argument("--rows", type=int, default=500)
    arguments = parser.parse_args()

    import emotune

    texts = [row.text for row in read_rows(arguments.file) if row.text]
    messages = random.Random(0).sample(texts, min(arguments.rows, len(texts)))
    program = emotune.EICL()

    def predict_labels(texts: list[str], raw: bool = False) -> list[str]:
        return [result.emotion for result in program.predict_many(read_rows(texts, ReadOptions(raw=raw)))]

    baseline = predict_labels(messages)

    def compute_agreement(predictions: list[str]) -> float:
        return sum(a == b for a, b in zip(baseline, predictions, strict=True)) / len(baseline)

    print(f"| wrapper | keeps the label (n={len(messages)}) | with --raw |\n| --- | --- | --- |")
    agreements = []
    for name, wrap in WRAPPERS.items():
        wrapped = list(map(wrap, messages))
        agreements.append(compute_agreement(predict_labels(wrapped)))
        print(
            f"| {name} | {agreements[-1]:.1%} | {compute_agreement(predict_labels(wrapped, raw=True)):.1%} |"
        )
    if min(agreements) < TARGET:
        raise SystemExit(f"A wrapper is below the target of {TARGET:.0%}.")


if __name__ == "__main__":
    main()
