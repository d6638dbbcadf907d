"""Speaker roles, and the names that help desks and chat formats use for them."""

import re
from functools import lru_cache

from emotune.data.columns import names

CUSTOMER, AGENT, BOT = "customer", "agent", "bot"
# These two are also the values of `Row.aside` for such turns.
NOTE, SYSTEM = "internal note", "system message"
SYSTEM_ROLE_VALUE = "system"  # the cell that a reader writes for an app's own notice

# Order matters: "Support Bot" is not an agent, and "Customer Service" is not a customer.
_ROLE_PATTERNS = {
    NOTE: r"(.* )?(internal|private) (note|comment)|(agent )?note|internal|private",
    SYSTEM: r"system|tool|function",
    BOT: r"(.* )?(chat|auto|answer)?bot|ai( agent| assistant)?|virtual (agent|assistant)|trigger"
    r"|auto(mation|mated|matic)?( ?(reply|response|responder|message))?|(no|do not) ?reply",
    AGENT: r"agent( .*)?|(.* )?(agent|support|support team|help ?desk)|customer (service|care|success)|admin"
    r"|assistant|staff|operator|rep|representative|advis[eo]r|employee|team(mate)?|out(bound|going)",
    CUSTOMER: r"customer( .*)?|.* customer|(end ?)?user|client|caller|visitor|lead|contact|requester"
    r"|in(bound|coming)",
}


@lru_cache(maxsize=4096)
def parse_role(speaker: str) -> str:
    """Return the role that a `speaker` such as "end-user" or "support@acme.com" states, or ""."""
    name = names.normalize_name(speaker[:100].lstrip("@").partition("@")[0]).rstrip("0123456789 ")
    return next((role for role, pattern in _ROLE_PATTERNS.items() if re.fullmatch(pattern, name)), "")
