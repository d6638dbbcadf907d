"""Selects the columns that hold a customer's message and its reply."""

from emotune.data.columns import names
from emotune.data.columns.paths import Column
from emotune.data.columns.selector import ColumnSelector
from emotune.data.options import ReadOptions

_MESSAGE_TIERS = (
    {"text"},
    {"message", "customer message", "customer text", "user message", "seeker post", "question", "query"}
    | {"inquiry", "enquiry", "customer question", "customer query"},
)
_REPLY_TIERS = (
    {"draft reply"},
    {"reply"},
    {"response", "answer", "response post", "reply text", "response text", "reply body", "agent message"}
    | {"agent text", "agent reply", "agent response", "agent answer", "support reply", "support response"},
)
# If a message column exists, these columns hold people's names or other metadata.
_CUSTOMER_NAMES = {"customer", "user", "client", "prompt", "input", "instruction", "request"}
_AGENT_NAMES = {"agent", "support", "assistant", "completion", "output"}


def select_message_and_reply(
    columns: ColumnSelector, options: ReadOptions, format_text_column: str | None
) -> tuple[list[Column], Column | None]:
    """Return the text columns and the reply column. `format_text_column` is that of a known format."""
    reply_column = (
        None
        if options.reply_column is None
        else columns.resolve_column(options.reply_column, "--reply-column")
    )
    reply_candidates = [*columns.find_by_names(set().union(*_REPLY_TIERS)), *filter(None, [reply_column])]
    if options.text_columns or format_text_column or not options.replies:
        text_columns = columns.select_text_columns(
            options, reply_candidates if reply_column else (), format_text_column
        )
    elif message_column := columns.select_by_tiers(_MESSAGE_TIERS, reply_candidates, "--text-column"):
        text_columns = [message_column]
    elif not columns.find_named_text_columns(reply_candidates) and (
        customer_column := columns.select_by_tiers([_CUSTOMER_NAMES], (), "--text-column")
    ):
        text_columns = [customer_column]
    else:
        text_columns = columns.select_text_columns(
            options,
            reply_candidates if reply_column or columns.find_named_text_columns(reply_candidates) else (),
        )
    if reply_column is None and options.replies == "pairs":
        agent_tiers = [_AGENT_NAMES] if names.normalize_name(text_columns[0].name) in _CUSTOMER_NAMES else []
        reply_column = columns.select_by_tiers([*_REPLY_TIERS, *agent_tiers], text_columns, "--reply-column")
    return text_columns, reply_column
