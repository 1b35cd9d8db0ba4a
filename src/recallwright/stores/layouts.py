"""Knows where LangChain and LlamaIndex put a chunk's fields in each store."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from pydantic.alias_generators import to_snake

# These are the keys of a chunk's metadata that hold a field, best first.
# LlamaIndex's own ids of documents are random unless the user chose them, so they come last.
_IN_METADATA = {
    "LangChain": {"document": ("document", "documentId", "source"), "page": ("page",)},
    "LlamaIndex": {
        "document": ("document", "file_path", "file_name", "source", "url", "ref_doc_id"),
        "page": ("page", "page_label"),
    },
}


@dataclass(frozen=True)
class Layout:
    framework: str
    stores: tuple[str, ...]
    signs: tuple[str, ...]
    """A row that has all of these keys is in this layout."""
    metadata: str | None = None
    """Names the key that holds the metadata, unless that is spread over the row."""
    columns: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Lists the names of the fields that are kept outside the metadata, where they are not the usual ones."""

    def names_of(self, field: str, usual: str) -> list[str]:
        """Lists where a field may be, best first."""
        if field in self.columns:
            return list(self.columns[field])
        keys = _IN_METADATA[self.framework].get(field, (usual,))
        if self.metadata is None:
            return list(keys)
        if field in ("id", "text", "vector"):
            return [usual]
        inside = [f"{self.metadata}.{spelt}" for key in keys for spelt in dict.fromkeys((key, to_snake(key)))]
        taken = {name for names in self.columns.values() for name in names}
        return [*(key for key in keys if key not in taken), *inside]


LAYOUTS = (
    Layout("LlamaIndex", ("chroma", "qdrant"), ("_node_content",), None, {"text": ("text", "_node_content.text")}),
    Layout("LlamaIndex", ("lancedb",), ("doc_id", "text", "metadata"), "metadata"),
    Layout("LlamaIndex", ("postgres",), ("node_id", "text", "metadata_"), "metadata_", {"id": ("node_id",)}),
    Layout("LangChain", ("chroma",), ("source",)),
    Layout("LangChain", ("qdrant",), ("page_content", "metadata"), "metadata", {"text": ("page_content",)}),
    Layout("LangChain", ("lancedb",), ("text", "metadata"), "metadata"),
    Layout(
        "LangChain",
        ("postgres",),
        ("collection_id", "document", "cmetadata"),
        "cmetadata",
        {"id": ("id", "custom_id", "uuid"), "text": ("document",)},
    ),
    Layout(
        "LangChain",
        ("postgres",),
        ("langchain_id", "content"),
        "langchain_metadata",
        {"id": ("langchain_id",), "text": ("content",)},
    ),
    # These two are LangChain.js's.
    Layout("LangChain", ("qdrant", "postgres"), ("content", "metadata"), "metadata", {"text": ("content",)}),
    Layout("LangChain", ("postgres",), ("text", "metadata", "embedding"), "metadata"),
)


def recognise(store: str, keys: Collection[str]) -> Layout | None:
    return next((each for each in LAYOUTS if store in each.stores and all(sign in keys for sign in each.signs)), None)
