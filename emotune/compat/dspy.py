"""Everything that emotune needs from DSPy and that DSPy does not export.

The imports are deferred, since a run without an LM needs none of DSPy's HTTP client.
"""

import inspect
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from importlib import import_module
from importlib.resources import files
from types import ModuleType
from typing import TYPE_CHECKING, Any

import dspy
from dspy.utils import with_callbacks

if TYPE_CHECKING:
    from dspy.lm15 import ProviderDefinition, Response

_traced_instance: ContextVar[object] = ContextVar("traced_instance", default=None)


def is_frozen(module: dspy.Module) -> bool:
    """Return True if optimizers skip `module` when it is part of a larger module."""
    return bool(module._compiled)


def freeze_module(module: dspy.Module) -> None:
    module._compiled = True


class ModuleSignature:
    """A `__signature__` for a `dspy.Module`, whose metaclass hides `__init__` from `inspect.signature`.

    It is the signature of `__init__` on the class, and of `forward` on an instance.
    """

    def __get__(self, instance: object, owner: Any) -> inspect.Signature:
        signature = inspect.signature(owner.__init__ if instance is None else owner.forward)
        return signature.replace(parameters=list(signature.parameters.values())[1:])


def expose_forward_signature(module_class: Any) -> None:
    """Give `__call__` and `acall` the parameters of `forward`, which is where `dspy.Tool` looks for them."""

    @wraps(module_class.forward, assigned=("__doc__", "__annotate__"), updated=())
    def __call__(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return super(module_class, self).__call__(*arguments, **keywords)

    @wraps(module_class.forward, assigned=("__doc__", "__annotate__"), updated=())
    async def acall(self: Any, *arguments: Any, **keywords: Any) -> Any:
        return await super(module_class, self).acall(*arguments, **keywords)

    module_class.__call__, module_class.acall = __call__, acall


def call_with_callbacks[Result](instance: object, function: Callable[[], Result], **inputs: Any) -> Result:
    """Report `function()` to DSPy's callbacks as a module call of `instance`, unless it is part of one."""
    if _traced_instance.get() is instance:
        return function()
    with _traced_instance.set(instance):
        return with_callbacks(lambda instance, **kwargs: function())(instance, **inputs)


def format_messages(prompt: Any) -> Any:
    """Return the result of an adapter's `format` as a list of chat messages."""
    from dspy.adapters.base import Prompt, prompt_to_openai_messages

    return prompt_to_openai_messages(prompt) if isinstance(prompt, Prompt) else prompt


def get_response_text(response: Response) -> str | None:
    """Return the text of `response`, with any structured part as JSON."""
    from dspy.clients.call_result import response_text

    return response_text(response)


def select_backend(lm: dspy.BaseLM) -> Any:
    """Return the backend that DSPy would use for `lm`. Its `clients` are the connection's options."""
    from dspy.clients import backend_selection

    return backend_selection.select_backend(lm)


def get_lm_class_state_key() -> str:
    """Return the key under which an LM's saved state names its class."""
    from dspy.clients.base_lm import LM_CLASS_STATE_KEY

    return str(LM_CLASS_STATE_KEY)


def read_price_snapshot() -> bytes:
    """Return the gzipped JSON price list that ships in DSPy, whose own lookup first downloads a newer one."""
    return files("dspy.clients.model_metadata").joinpath("snapshot.json.gz").read_bytes()


def get_provider_definition(provider_id: str) -> ProviderDefinition | None:
    return _import_vendored("registry").lookup(provider_id)


def get_endpoint_from_environment(provider: ProviderDefinition, environment: Any) -> str | None:
    return _import_vendored("cloud.hosts").endpoint_from_env(provider.access.host, environment)


def get_proxy_host(url: str) -> str | None:
    """Return the host of the environment's proxy that DSPy's default transport would use for `url`."""
    parsed_url = _import_vendored("transports._url").parse_url(url)
    proxy = _import_vendored("transports._proxy").proxy_route_for(parsed_url, proxy=None, trust_env=True)
    return proxy.host if proxy else None


def is_connect_error(error: BaseException) -> bool:
    return isinstance(error, _import_vendored("transports").ConnectError)


def create_transport(**options: Any) -> Any:
    """Create an HTTP transport. `RouterConfig` has no public option that bypasses the proxy."""
    return _import_vendored("transports").StdlibTransport(**options)


class PerLoopTransport:
    """An async HTTP transport for any event loop. DSPy's belongs to the first loop that uses it."""

    def __init__(self, **options: Any) -> None:
        self._options = options
        self._transport_by_loop: dict[Any, Any] = {}

    def stream(self, request: Any) -> Any:
        import asyncio

        transports = self._transport_by_loop
        if (loop := asyncio.get_running_loop()) not in transports:
            for other_loop in list(transports):
                if other_loop.is_closed():
                    transports.pop(other_loop, None)
            transports[loop] = _import_vendored("transports").StdlibAsyncTransport(**self._options)
        return transports[loop].stream(request)


def _import_vendored(name: str) -> ModuleType:
    """An import statement would make mypy treat all of DSPy as a typed package with no members."""
    return import_module(f"dspy._vendor.lm15.{name}")
