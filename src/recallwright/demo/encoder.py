"""Runs the embedding model, with a cache on disk that every running app shares."""

import os
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from filelock import FileLock
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from platformdirs import user_cache_path
from tokenizers import CompiledTokenizer, Tokenizer

from recallwright.demo.corpus import Vector, sha256
from recallwright.demo.errors import DemoError
from recallwright.demo.pipeline import MODEL, Encoding

REPOSITORY = f"Xenova/{MODEL}"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"

_BATCH = 32


class Encoder:
    """Gives unnormalised vectors. Each text is run alone, so its vector never depends on its neighbours."""

    def __init__(self, supplied: Mapping[str, Vector]) -> None:
        self.embedded = 0
        self._supplied = supplied
        # A model that cannot be had must stop the start, and not the first question.
        _model()

    def query(self, text: str, encoding: Encoding) -> Vector:
        return self._supplied[text] if self._is_supplied(text, encoding) else _encode_query(text, encoding)

    def passages(self, texts: Sequence[tuple[str, Encoding]]) -> list[Vector]:
        folder = Path(os.environ.get("RECALLWRIGHT_DEMO_CACHE") or user_cache_path("recallwright"))
        folder.mkdir(parents=True, exist_ok=True)
        vectors: list[Vector] = []
        with closing(sqlite3.connect(folder / "embeddings.sqlite", timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS embeddings (key TEXT PRIMARY KEY, vector BLOB NOT NULL)")
            for start in range(0, len(texts), _BATCH):
                # Apps that start together take turns, and so share the work instead of repeating it.
                with FileLock(folder / "embeddings.lock"), store:
                    vectors += [self._cached(store, *item) for item in texts[start : start + _BATCH]]
        return vectors

    def _cached(self, store: sqlite3.Connection, text: str, encoding: Encoding) -> Vector:
        if self._is_supplied(text, encoding):
            return self._supplied[text]
        key = sha256(f"{REVISION}\n{encoding}\n{text}")
        if row := store.execute("SELECT vector FROM embeddings WHERE key = ?", [key]).fetchone():
            return np.frombuffer(row[0], dtype=np.float32)
        vector = _encode(text, encoding)
        store.execute("INSERT INTO embeddings VALUES (?, ?)", [key, vector.tobytes()])
        self.embedded += 1
        return vector

    def _is_supplied(self, text: str, encoding: Encoding) -> bool:
        return text in self._supplied and encoding == Encoding()


def _encode(text: str, encoding: Encoding) -> Vector:
    tokenizer, session = _model()
    *tokens, separator = tokenizer.encode(encoding.instruction + text, padding=None, truncation=None).ids
    ids = np.array([[*tokens[: encoding.max_tokens - 1], separator]], dtype=np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
    states: Vector = session.run(None, inputs)[0][0]
    pooled = {"mean": states.mean(axis=0), "cls": states[0], "max": states.max(axis=0)}[encoding.pooling]
    return np.array(pooled, dtype=np.float32)


_encode_query = lru_cache(maxsize=1024)(_encode)


@cache
def _model() -> tuple[CompiledTokenizer, onnxruntime.InferenceSession]:
    tokenizer = Tokenizer.from_file(_model_file("tokenizer.json")).compile()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    model = _model_file("onnx/model.onnx")
    return tokenizer, onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _model_file(name: str) -> str:
    # `hf_hub_download` calls the hub even with `local_files_only`.
    if isinstance(stored := try_to_load_from_cache(REPOSITORY, name, revision=REVISION), str):
        return stored
    try:
        return hf_hub_download(REPOSITORY, name, revision=REVISION)
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the OS's.
        raise DemoError(
            f"Could not download {name} of {REPOSITORY} ({type(error).__name__}). "
            "The first start needs to reach Hugging Face: check the network, or set HF_ENDPOINT to a mirror."
        ) from error
