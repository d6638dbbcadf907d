"""The public interface of every store: adding, updating, deleting and listing examples."""

from collections.abc import Iterator

from emotune.core.errors import InputError
from emotune.core.labels import LabelSource, normalize_label
from emotune.core.records import RowSource
from emotune.retrievers.stores.deletion import delete_entry_derived_data, delete_examples
from emotune.retrievers.stores.entries import Entry
from emotune.retrievers.stores.header import REPLIES_KIND
from emotune.retrievers.stores.ingestion import AddCounts, ingest_labelled_texts, ingest_replies
from emotune.retrievers.stores.staging import ExampleReference, create_references
from emotune.retrievers.stores.versioned_backend import VersionedBackend
from emotune.spaces.loading import SpaceName


class Store(VersionedBackend):
    """Either labelled texts or replies, in one space. Only one process may write to it at a time.

    A subclass implements the abstract methods of `Backend`.
    """

    def add(
        self, examples: RowSource, labels: LabelSource | None = None, *, space: SpaceName | None = None
    ) -> AddCounts:
        """Add labelled texts, and return how many were `new`, `updated` and `unchanged`.

        Args:
            examples: A path, a DataFrame or an iterable of rows. A text that is already stored is relabelled.
            labels: The permitted labels: a preset's name, a YAML file, a list of names, or a mapping from
                name to description. The default is the store's labels and the examples'.
            space: The name or directory of the space to encode in. The default is the store's, or `mini`.
        """
        return ingest_labelled_texts(self, examples, labels, space)

    def add_replies(self, examples: RowSource) -> AddCounts:
        """Add messages with their replies, and return how many were `new`, `updated` and `unchanged`.

        Args:
            examples: A path, a DataFrame or an iterable of rows. The encoder predicts any missing style.
        """
        return ingest_replies(self, examples)

    def delete(
        self,
        examples: RowSource | None = None,
        *,
        label: str | None = None,
        style: str | None = None,
        space: SpaceName | None = None,
    ) -> int:
        """Delete the examples that `examples`, `label` or `style` selects, and return their count.

        The paraphrases, vectors and heads that this machine has cached for them are deleted too.

        Args:
            examples: Texts, or messages with their replies.
            label: A gold label.
            style: A reply style.
            space: The store's space, if it does not ship with emotune. It is used only to rewrite an entry
                that also holds texts which are not deleted.
        """
        argument_count = (examples is not None) + (label not in (None, "")) + bool(style)
        if argument_count != 1:
            raise InputError(f"Expected exactly one of examples, label and style, but got {argument_count}.")
        if (header := self.get_header()) is None:
            return 0
        references = (
            (ExampleReference(entry.key) for entry in self.entries(label=label, style=style))
            if examples is None
            else create_references(examples, header.kind == REPLIES_KIND)
        )
        return delete_examples(self, header, references, space)

    def clear(self) -> None:
        """Delete all examples and the header, so that the store accepts other labels or another space."""
        if self.read_header():
            delete_entry_derived_data(self.scan())
        self.change_count += 1
        self.space = None
        self.drop()

    def entries(self, *, label: str | None = None, style: str | None = None) -> Iterator[Entry]:
        """Yield the stored examples lazily.

        Args:
            label: Selects the texts with this gold label.
            style: Selects the replies with this style.
        """
        if header := self.get_header():
            header.validate_filter(label, style)
            yield from (entry for entry in self.scan() if entry.matches(label, style))

    def counts(self) -> dict[str, int]:
        """Return the number of examples for each gold label or style, in descending order."""
        header, counts = self.get_header(), self.get_statistics().counts
        names = {normalize_label(name): name for name in header.label_set.names} if header else {}
        return {
            names.get(key, key): counts[key] for key in sorted(counts, key=lambda key: (-counts[key], key))
        }
