"""Reads the rows of a Parquet file. It is imported only when one is met, since pyarrow is optional."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import parquet

from recallwright.core.errors import RecallwrightError
from recallwright.files.reading import MEGABYTE, display_path, read_bytes

_UNPACKED_MB = 256
_MOST_ROWS = 1_000_000
_AS_TEXT = re.compile("float|time|duration")


def read_parquet(path: Path) -> list[tuple[str, Any]]:
    """Returns each row as an object, with its place."""
    name, content = display_path(path), read_bytes(path)
    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(content))
        unpacked = sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups))
        if unpacked > _UNPACKED_MB * MEGABYTE or file.metadata.num_rows > _MOST_ROWS:
            raise RecallwrightError(
                f"{name} is over the limit of {_MOST_ROWS:,} rows or {_UNPACKED_MB} MB unpacked. Split it."
            )
        table = file.read(use_threads=False)
        # As text, a 32-bit 0.8 stays 0.8, and a time may have nanoseconds, which Python's own cannot.
        as_text = (
            each.with_type(pyarrow.string()) if _AS_TEXT.match(str(each.type)) else each for each in table.schema
        )
        rows = table.cast(pyarrow.schema(as_text)).to_pylist(maps_as_pydicts="strict")
    except (pyarrow.ArrowException, OSError, KeyError, ValueError) as error:
        raise RecallwrightError(f"{name} cannot be read as Parquet ({error}). Save it as JSON Lines.") from None
    return [(f"{name}, row {at}", json.loads(json.dumps(row, default=_text))) for at, row in enumerate(rows, 1)]


def _text(value: Any) -> str:
    """Spells what JSON lacks, such as a UUID, a date or bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
