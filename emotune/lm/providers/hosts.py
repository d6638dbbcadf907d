"""Finds the host that receives an LM's prompts, and announces it if it is another machine."""

import sys
import threading
from urllib.parse import urlsplit

import dspy

from emotune.compat.dspy import get_proxy_host
from emotune.lm.providers.connection import find_provider, get_default_url, is_loopback, strip_url_secrets
from emotune.lm.providers.lm_properties import get_lm_address, is_embedded, is_wrapped

UNKNOWN_HOST = "its provider"
OLLAMA_CLOUD_HOST = "ollama.com"

_announced_hosts: set[tuple[str, str]] = set()
_announcement_lock = threading.Lock()


def get_remote_host(lm: dspy.BaseLM) -> str | None:
    """Return None if the prompts stay on this machine. A custom engine may send them anywhere."""
    is_declared_local = lm.engine.local if is_wrapped(lm) else None
    if is_embedded(lm) or is_declared_local:
        return None
    provider = find_provider(lm)
    url = get_lm_address(lm) or (provider and get_default_url(provider)) or ""
    if not is_loopback(host := urlsplit(url).hostname) or is_declared_local is False:
        return host or UNKNOWN_HOST
    if lm.model.lower().endswith((":cloud", "-cloud")):  # a local Ollama forwards these models' prompts
        return OLLAMA_CLOUD_HOST
    if getattr(lm, "bypasses_loopback_proxy", False):
        return None
    proxy_host = get_proxy_host(strip_url_secrets(url))
    return None if is_loopback(proxy_host) else proxy_host


def requires_masking(lm: dspy.BaseLM) -> bool:
    """Return False only if the model runs on this machine. A server on loopback may be a gateway."""
    if is_embedded(lm) or (is_wrapped(lm) and lm.engine.local):
        return False
    return get_remote_host(lm) is not None or lm.model.partition("/")[0] not in ("ollama", "ollama_chat")


def announce_host(model: str, host: str) -> None:
    """Print the notice once in a process. Other threads wait for it before they send their requests."""
    with _announcement_lock:
        if (model, host) not in _announced_hosts:
            _announced_hosts.add((model, host))
            print(
                f"Sending texts to {host}, for {model}. The examples shown with them go there too. "
                "Emails, passwords, keys, and phone, card and account numbers are masked.",
                file=sys.stderr,
                flush=True,
            )
