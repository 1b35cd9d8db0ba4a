"""Says which extra to install when an optional library is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from recallwright.core.errors import RecallwrightError

_EXTRAS = {
    "ann": ("faiss", "h5py"),
    "label": ("fastapi", "uvicorn", "openpyxl"),
    "sql": ("psycopg", "pgvector"),
    "traces": ("google", "grpc", "opentelemetry"),
    "documents": ("pypdfium2", "pypdf", "pdfminer", "docx", "pptx"),
    "parquet": ("pyarrow",),
    "chroma": ("chromadb",),
    "qdrant": ("qdrant_client", "qdrant_edge"),
    "lancedb": ("lancedb",),
}


@contextmanager
def needing_extra(extra: str | None = None) -> Iterator[None]:
    """Explains an import that fails inside the block. Unless it is named, the extra follows from the library."""
    try:
        yield
    except ImportError as error:
        library = (error.name or "").partition(".")[0]
        if extra := extra or next((name for name, libraries in _EXTRAS.items() if library in libraries), None):
            raise RecallwrightError(
                f'{error}. Install Recallwright with its [{extra}] extra. In its clone, run: pip install ".[{extra}]"'
            ) from None
        raise
