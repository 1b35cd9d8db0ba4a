"""Compares an index with its source: stale chunks, orphans, and documents that were never indexed."""

import hashlib
import re
from collections.abc import Iterable, Sequence

from recallwright.audit.outcome import Outcome, Tally, lacking
from recallwright.audit.paths import common_folder, names_for
from recallwright.audit.spool import TextSpool
from recallwright.audit.text_match import compare_text
from recallwright.core.documents import Chunk, SourceDocument
from recallwright.core.encoding import is_garbled
from recallwright.core.errors import RecallwrightError
from recallwright.core.labels import canonical
from recallwright.core.wording import join_first, pluralize
from recallwright.gate.findings import Check

# Comparing takes about a hundred times a document's size in memory.
_LONGEST_COMPARED = 2_000_000


class Freshness:
    """Judges a chunk by its hash or, without one, by its text. Texts are compared in a second pass over the source."""

    def __init__(
        self,
        source: Iterable[SourceDocument] | None,
        algorithm: str,
        compares_text: bool = True,
        skipped_text: Sequence[str] = (),
    ) -> None:
        self._source, self._algorithm, self._compares_text = source or (), algorithm, compares_text
        self._skipped = [re.compile(pattern, re.MULTILINE) for pattern in skipped_text]
        self.folder = ""
        """Holds what the index's paths have in front of the source's own."""
        self._text_hashes: dict[str, str] = {}
        self._own_hashes: dict[str, str] = {}
        self._by_path: dict[str, str] = {}
        self._unindexed: set[str] = set()
        for document in source or ():
            self._learn(document)
        if source is not None and not self._text_hashes:
            raise RecallwrightError(
                "the source holds no documents, so there is nothing to audit. "
                "Check its path or query and, for a folder, audit.source.include."
            )
        self._has_content = bool(self._unindexed)
        # Blank documents give no chunks, and are not missed. In a mere list of ids, all are blank.
        self._unindexed = self._unindexed or set(self._text_hashes)
        self._chunks = self.attributed = self._hashed = self._compared = self._uncompared = self._garbled = 0
        self._stale, self._orphans, self._unreadable = Tally(), Tally(), Tally()
        self._spool = TextSpool()
        self._all_spooled = set(self._text_hashes)
        """Only where all of a document's chunks are compared by text can a part of it be missed."""

    @property
    def documents(self) -> int:
        return len(self._text_hashes)

    def _learn(self, document: SourceDocument) -> None:
        name = canonical(document.id)
        if name in self._text_hashes:
            raise RecallwrightError(f"the source has two documents with the id {name}. Give each its own.")
        digest = hashlib.new(self._algorithm, document.text.encode(errors="replace")).hexdigest()
        self._text_hashes[name] = digest
        if document.hash and (own := self._bare(document.hash)) != digest:
            self._own_hashes[name] = own
        if document.path:
            self._by_path[canonical(document.path)] = name
        if document.hash or document.text.strip():
            self._unindexed.add(name)

    def find_folder(self, chunks: Iterable[Chunk]) -> None:
        """Learns from the first chunks where the source was when a framework indexed it."""
        paths = (canonical(chunk.document) for chunk in chunks if chunk.layout and chunk.document)
        self.folder = common_folder(paths, lambda name: self.source_of(name) is not None)

    def source_of(self, document: str) -> str | None:
        """Returns the source's name for a document of the index, or None for an orphan."""
        given = canonical(document)
        if self.folder:
            given = given.replace("\\", "/")
            if not given.startswith(self.folder):
                return None
            given = given.removeprefix(self.folder)
        return given if given in self._text_hashes else self._by_path.get(given)

    def _bare(self, digest: str) -> str:
        return digest.lower().removeprefix(f"{self._algorithm}:")

    def see(self, chunk: Chunk) -> None:
        self._chunks += 1
        if chunk.document is None:
            return
        self.attributed += 1
        name = self.source_of(chunk.document)
        if name is None:
            self._orphans.add(chunk.document)
            return
        self._unindexed.discard(name)
        if chunk.source_hash is None and chunk.text is not None and self._compares_text and self._has_content:
            self._spool.add(name, chunk.text)
            return
        self._all_spooled.discard(name)
        if chunk.source_hash is None or not self._has_content:
            self._uncompared += 1
            return
        self._hashed += 1
        self._compared += 1
        if self._bare(chunk.source_hash) not in (self._text_hashes[name], self._own_hashes.get(name)):
            self._stale.add(chunk.document)

    def _compare_texts(self) -> int:
        """Adds what has changed to the stale chunks, and counts the documents that only have a part missing."""
        incomplete = 0
        for document in self._source if self._spool else ():
            name = canonical(document.id)
            if not (chunks := self._spool.pop(name)):
                continue
            if (document.hash and not document.text.strip()) or len(document.text) > _LONGEST_COMPARED:
                self._unreadable.add(document.path or name, len(chunks))
                continue
            self._compared += len(chunks)
            titles = [*names_for(self.folder + (document.path or document.id)), document.title or ""]
            drift = compare_text(document.text, chunks, titles, self._skipped, document.other_readings())
            if drift.stale:
                self._stale.add(f"{document.path or name}: the index still says {drift.changed}", len(drift.stale))
                self._garbled += 0 if is_garbled(document.text) else sum(map(is_garbled, drift.stale))
            elif drift.missing and name in self._all_spooled:
                self._stale.add(f"{document.path or name}: no chunk has {drift.missing}")
                incomplete += 1
        if self._spool:
            raise RecallwrightError("the source lost a document during the audit. Try again when nothing writes to it.")
        return incomplete

    def _stale_outcome(self) -> Outcome:
        by_hash, incomplete = self._stale.count, self._compare_texts()
        stale, fix = self._stale.count - incomplete, "Re-ingest these documents."
        what = [pluralize(stale, "stale chunk")] * bool(stale)
        what += [f"{pluralize(incomplete, 'document')} with a part in no chunk"] * bool(incomplete)
        if by_hash and by_hash == self._hashed:
            fix += f" No hash matches, so first check that sourceHash is a {self._algorithm}."
        if self._stale.count > by_hash:
            fix += " If the indexer drops or rewrites text on purpose, set audit.skippedText or audit.compareText."
        message = f"{' and '.join(what)}: the source has changed since indexing"
        if self._garbled:
            garbled = f"{self._garbled:,} of the chunks are garbled, as the indexer read them in a wrong encoding"
            message = f"{' and '.join(what)}: {garbled}"
            fix = "Make it read the files in their own encoding, usually UTF-8, and ingest again."
        why = self._why_uncompared()
        demanded = self._compares_text or self.attributed < self._chunks
        return Outcome(Check.STALE, self._compared, self._stale, message, fix, why, demanded)

    def _why_uncompared(self) -> str | None:
        waiver = ". To go without, set audit.compareText to false" * self._compares_text
        if not self._has_content:
            return f"no source document has text or a hash. Set audit.source.fields{waiver}"
        if self._uncompared:
            having = self._chunks - self._uncompared if self._compared else 0
            return f"{lacking('sourceHash', having, self._chunks)}{waiver}"
        if self._unreadable.count:
            return (
                f"the text of {pluralize(self._unreadable.count, 'chunk')} cannot be compared: "
                f"{join_first(list(self._unreadable.names), 3)}. Give these chunks a sourceHash{waiver}"
            )
        return lacking("document", self.attributed, self._chunks)

    def outcomes(self) -> list[Outcome]:
        unattributed = lacking("document", self.attributed, self._chunks)
        if not self.documents or not self.attributed:
            why = (
                "no chunk names its document, so nothing was compared with the source. "
                "Set audit.index.fields.document to the field that does, or to id if each chunk is a whole document"
                if self.documents
                else "no source is given. Pass --source, or set audit.source"
            )
            checks = (Check.STALE, Check.ORPHANS, Check.UNINDEXED)
            return [Outcome(check, 0, Tally(), "", "", why, demanded=bool(self.documents)) for check in checks]
        unindexed = Tally()
        for name in sorted(self._unindexed):
            unindexed.add(name)
        example, all_orphans = next(iter(self._text_hashes)), self._orphans.count == self.attributed
        return [
            self._stale_outcome(),
            Outcome(
                Check.ORPHANS,
                self.attributed,
                self._orphans,
                f"{pluralize(self._orphans.count, 'orphan chunk')}: the source no longer has the document",
                f"No name matches, so check audit.index.fields.document and audit.source.prefix. "
                f"The source has {example}."
                if all_orphans
                else "Delete them from the index.",
                unattributed,
            ),
            Outcome(
                Check.UNINDEXED,
                self.documents,
                unindexed,
                f"{pluralize(unindexed.count, 'source document')} never indexed",
                "Look for them in the ingestion log, or leave them out of audit.source.",
            ),
        ]
