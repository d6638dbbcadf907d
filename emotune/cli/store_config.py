"""Opens the store that the `[store]` table of the configuration file defines."""

from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from emotune.cli.printing import print_message
from emotune.core.config import WEAVIATE_FIELDS, StoreConfig, format_suggestion, read_config
from emotune.core.errors import InputError
from emotune.core.extras import translate_import_errors
from emotune.core.storage import read_manifest
from emotune.lm.providers.connection import is_loopback
from emotune.lm.settings import LMSettings
from emotune.retrievers.stores.resolution import resolve_store
from emotune.retrievers.stores.store import Store

PLUGIN_ENTRY_POINT_GROUP = (
    "emotune.stores"  # the configuration selects an installed plugin, never an import path
)


def open_program_store(options: dict[str, Any], lms: Any, replies: bool = False) -> Store | None:
    """Return the store for a command's program. A saved program uses one only if it was saved with one."""
    directory = options.get("program")
    if directory and "store" not in read_manifest(Path(directory).expanduser(), "program"):
        return None
    if options.get("dry_run") and options.get("examples"):  # a dry run must not write to the store
        return None
    if options.get("engine") == "ray" and find_collection(lms.settings, replies):
        raise InputError("Ray workers cannot access a store. Remove --engine ray, or the [store] table.")
    return open_configured_store(lms.settings, replies)


def find_collection(settings: LMSettings, replies: bool) -> tuple[Path, StoreConfig, str] | None:
    """Return the configuration file, its store table and the collection name, or None if unset."""
    if not settings.file or not (table := read_config(settings.file).get_profile(settings.profile).store):
        return None
    collection = table.reply_collection if replies else table.collection
    return (settings.file, table, collection) if collection else None


def open_configured_store(settings: LMSettings, replies: bool) -> Store | None:
    if not (configuration := find_collection(settings, replies)):
        return None
    file, table, collection = configuration

    def require_explicit_config(condition: object, action: str) -> None:
        """Raise if `condition` holds and the file was not selected explicitly, since it may be untrusted."""
        if condition and not settings.selected:
            raise InputError(
                f"The {file} in the working directory would {action}. "
                f"To allow that, select it with --config {file}."
            )

    store: Store
    if table.kind == "weaviate":
        from emotune.retrievers.stores.weaviate import WeaviateStore

        arguments = table.model_dump(include=WEAVIATE_FIELDS, exclude_none=True)
        store = WeaviateStore(collection=collection, **arguments)
        for host in (store.host, store.grpc_host):
            require_explicit_config(not is_loopback(host.strip("[]")), f"use a store at {host}")
        require_explicit_config(table.key_variable, f"send the value of {table.key_variable} as a key")
        location = f"Weaviate at {store.host}"
    elif table.kind == "chroma":
        # Imported first, so that the error names the chroma extra and not langchain.
        with translate_import_errors("chroma"):
            import_module("langchain_chroma")
        from emotune.retrievers.stores.langchain import LangChainStore

        directory = (file.parent / Path(table.path or "").expanduser()).resolve()
        require_explicit_config(
            not directory.is_relative_to(Path.cwd().resolve()), f"store examples in {directory}"
        )
        store, location = LangChainStore.chroma(directory, collection), f"Chroma at {table.path}"
    else:
        plugin = _find_plugin(table, file)
        require_explicit_config(True, f"use a store of the kind {table.kind}")
        store, location = resolve_store(plugin.load()(collection, table)), table.kind
    print_message(f"The store is the collection {collection}, in {location}.")
    return store


def _find_plugin(table: StoreConfig, file: Path) -> Any:
    plugins = {plugin.name: plugin for plugin in entry_points(group=PLUGIN_ENTRY_POINT_GROUP)}
    if table.kind not in plugins:
        kinds = ["memory", "weaviate", "chroma", *plugins]
        raise InputError(f"{file}, store.kind: unknown kind. {format_suggestion(table.kind, kinds)}")
    return plugins[table.kind]
