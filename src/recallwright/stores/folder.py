"""Reads a folder of files, or a single one, as source documents."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from recallwright.config.audit import SourceStore
from recallwright.core.documents import SourceDocument
from recallwright.core.errors import RecallwrightError
from recallwright.core.globs import glob_matcher
from recallwright.files.reading import display_path, read_bytes
from recallwright.stores.document_text import other_texts_of, text_of

_NOT_INCLUDED = "Such files are not read as documents. If they hold text, list them in audit.source.include."
_LINKED = "It is a link to a folder. Name the folder that it leads to."
# Word and PowerPoint keep a file that starts with ~$ beside each open document.
_HIDDEN = (".", "~$")


def read_folder(folder: Path, store: SourceStore, algorithm: str, skipped: dict[str, str]) -> Iterator[SourceDocument]:
    """Yields the documents, and notes in `skipped` each file that is left out although nobody asked for that.

    A document's id is its path without the extension, unless two files would share that.
    """
    is_included, is_excluded = (glob_matcher(each, ignore_case=True) for each in (store.include, store.exclude))
    for parent, folders, files in os.walk(folder, onerror=_refuse):
        folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
        here = Path(parent).relative_to(folder)
        links = [f"{(here / name).as_posix()}/" for name in folders if Path(parent, name).is_symlink()]
        skipped |= {link: _LINKED for link in links if not is_excluded(link)}
        visible = [(here / name).as_posix() for name in sorted(files) if not name.startswith(_HIDDEN)]
        wanted = [name for name in visible if not is_excluded(name)]
        if "include" not in store.model_fields_set:
            skipped |= {name: _NOT_INCLUDED for name in wanted if not is_included(name)}
        paths = [Path(name) for name in wanted if is_included(name)]
        stems = Counter(path.stem for path in paths)
        for path in paths:
            yield read_file(folder, path, algorithm, keeps_suffix=stems[path.stem] > 1)


def read_file(folder: Path, path: Path, algorithm: str, keeps_suffix: bool = False) -> SourceDocument:
    content = read_bytes(folder / path)
    try:
        text, unread = text_of(content, path.suffix.lower()), None
    except RecallwrightError as error:
        text, unread = "", str(error)
    return SourceDocument(
        id=(path if keeps_suffix else path.with_suffix("")).as_posix(),
        text=text,
        # An indexer may have hashed the bytes, with their BOM and line ends, and not the text.
        hash=hashlib.new(algorithm, content).hexdigest() if unread or text.strip() else None,
        path=path.as_posix(),
        unread=unread,
        other_readings=partial(other_texts_of, folder / path),
    )


def _refuse(error: OSError) -> None:
    raise RecallwrightError(
        f"{display_path(Path(error.filename))} cannot be read: {error.strerror}. Check its permissions."
    )
