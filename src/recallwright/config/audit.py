"""Declares settings for `audit`."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StringConstraints, model_validator

from recallwright.config.fields import File, Reference, Regex
from recallwright.core.models import Count, Model, Share

Name = Annotated[str, StringConstraints(min_length=1)]


class ChunkFields(Model):
    """Names the column or key of each field. `metadata.source` looks inside JSON; null leaves a field unread."""

    id: Name = "id"
    document: Name | None = "document"
    text: Name | None = "text"
    source_hash: Name | None = "sourceHash"
    embedding_model: Name | None = "embeddingModel"
    vector: Name | None = "vector"
    page: Name | None = "page"


class DocumentFields(Model):
    id: Name = "id"
    text: Name | None = "text"
    hash: Name | None = "hash"
    """Names the source's own hash or version, which the index copies as sourceHash."""
    title: Name | None = "title"
    """Names a title, which the indexer may have put in front of each chunk."""


class StoreSettings(Model):
    path: File | None = None
    """Names a JSON Lines or SQLite (.sqlite, .sqlite3, .db) file. A source, Chroma, Qdrant and LanceDB are folders."""
    url: str | None = Field(default=None, repr=False)
    """Names a server, as postgresql://USER:PASSWORD@HOST/DATABASE, or that of `store`."""
    reader: Reference | None = None
    """Names your own function, as `module:name`, that yields every Chunk or SourceDocument."""
    table: Name | None = None
    """Names the table, or `schema.table`. The default is `chunks` for an index and `documents` for a source."""
    query: Name | None = None
    """Gives a SELECT to read in place of a table."""

    @model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if sum(place is not None for place in (self.path, self.url, self.reader)) != 1:
            raise ValueError("needs exactly one of path, url and reader")
        if self.table and self.query:
            raise ValueError("table and query exclude each other. Remove one of them")
        return self


class IndexStore(StoreSettings):
    store: Literal["chroma", "qdrant", "lancedb"] | None = None
    """Names the vector store at `path` or `url`. It needs the extra of the same name."""
    collection: Name | None = None
    """Names the collection or LanceDB table, or one of LangChain or LlamaIndex in PostgreSQL, if there are several."""
    api_key: Name | None = Field(default=None, repr=False)
    """Gives the key for the server of `store`."""
    fields: ChunkFields = ChunkFields()

    @model_validator(mode="after")
    def _has_only_what_its_store_reads(self) -> Self:
        if self.store and (self.table or self.query or self.reader):
            raise ValueError(f"{self.store} takes no table, query or reader. Give path or url, and collection")
        if self.collection and not self.store and (self.query or not self.url):
            raise ValueError("collection needs a store, or a PostgreSQL url without a query")
        if self.api_key and not (self.store and self.url):
            raise ValueError("apiKey needs a store and its url")
        return self


class SourceStore(StoreSettings):
    fields: DocumentFields = DocumentFields()
    prefix: str = ""
    """Says what the index puts in front of each document's id, such as `docs/` or the URL of a site."""
    include: tuple[Name, ...] = ("*.{md,mdx,markdown,txt,rst,adoc,html,htm,pdf,docx,pptx,csv,tsv}",)
    """Says which files of a folder are documents. `*` stands for anything, slashes too, and `**/` for whole folders."""
    exclude: tuple[Name, ...] = ()
    """Lists the files of a folder that are not meant to be indexed."""


class Audit(Model):
    index: IndexStore | None = None
    source: SourceStore | None = None
    hash: Literal["sha256", "sha512", "sha1", "md5"] = "sha256"
    """Says how sourceHash was made."""
    compare_text: StrictBool = True
    """Compares a chunk that has no sourceHash with its document's text. Turn it off if a model rewrites the chunks."""
    skipped_text: tuple[Regex, ...] = ()
    """Lists regular expressions for what the indexer leaves out of documents on purpose, such as a footer."""
    embedding_model: Name | None = None
    """The default is that of contract.expect. Without either, any one model passes."""
    dimensions: Count | None = None
    """The default is that of contract.expect. Without either, any one length passes."""
    normalized: StrictBool | None = None
    """Says whether vectors have length 1. The default is that of contract.expect, or true."""
    max_copies: Count = 4
    """Sets how many chunks may have the same text."""
    max_repeated_share: Share = 0.2
    """Sets the share of chunks that may repeat another of the same document, as after ingesting twice."""
