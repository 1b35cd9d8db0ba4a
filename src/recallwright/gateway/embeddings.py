"""Takes a batch of embeddings apart, so that each text is kept by itself, and puts batches together again."""

import json
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np

from recallwright.gateway.cache import Entry
from recallwright.gateway.call import Call
from recallwright.gateway.reply import Reply

# Under any other setting, such as late chunking, a text's vector may depend on its batch.
_SETTINGS = {"model", "dimensions", "output_dimension", "input_type", "task", "truncate", "truncation"}
_NO_SETTINGS = {"input", "encoding_format", "user"}
_SINGLE, _DOUBLE = "<f4", "<f8"
Input = str | list[int]


class Batch:
    def __init__(self, call: Call, inputs: Sequence[Input], upstream: str) -> None:
        settings = {key: value for key, value in call.fields.items() if key in _SETTINGS and value is not None}
        self.keys = [call.digest(upstream, settings | {"one input": each}) for each in inputs]
        self._call, self._inputs = call, dict(zip(self.keys, inputs, strict=True))

    @classmethod
    def of(cls, call: Call, upstream: str) -> Self | None:
        """Gives the batch, if the call is one whose texts can be told apart."""
        fields = call.fields
        given = {key for key, value in fields.items() if value is not None}
        is_known = given <= _SETTINGS | _NO_SETTINGS and fields.get("encoding_format") in (None, "float", "base64")
        inputs: Any = [fields["input"]] if _is_input(fields.get("input")) else fields.get("input")
        is_batch = isinstance(inputs, list) and bool(inputs) and all(map(_is_input, inputs))
        return cls(call, inputs, upstream) if call.operation == "embeddings" and is_known and is_batch else None

    def call_for(self, keys: Sequence[bytes]) -> Call:
        if keys == self.keys:
            return self._call
        fields = self._call.fields | {"input": [self._inputs[key] for key in keys]}
        return replace(self._call, body=json.dumps(fields).encode())

    def entries(self, keys: Sequence[bytes], reply: Reply) -> dict[bytes, Entry] | None:
        """Reads the reply to the call for these keys. It gives None unless there is one vector for each."""
        try:
            items = {item.get("index", at): item for at, item in enumerate(reply.data["data"])}
            vectors = [_vector(items[at]["embedding"]) for at in range(max(len(keys), len(items)))]
        except (LookupError, TypeError, ValueError, AttributeError):
            return None
        if len(vectors) != len(keys):
            return None
        model, shares = reply.data.get("model", ""), self._shares(keys, reply)
        return {
            key: Entry(f"{vector.dtype.str} {model}", share, vector.tobytes())
            for key, vector, share in zip(keys, vectors, shares, strict=True)
        }

    def body(self, entries: Mapping[bytes, Entry]) -> bytes:
        """Writes the reply to the whole batch."""
        data, model, tokens = [], "", sum(entries[key].tokens or 0 for key in self.keys)
        for at, key in enumerate(self.keys):
            form, _, model = entries[key].kind.partition(" ")
            vector = np.frombuffer(entries[key].body, form)
            is_packed = self._call.fields.get("encoding_format") == "base64"
            embedding = b64encode(vector.astype(_SINGLE).tobytes()).decode() if is_packed else vector.tolist()
            data.append({"object": "embedding", "index": at, "embedding": embedding})
        usage = {"prompt_tokens": tokens, "total_tokens": tokens}
        return json.dumps({"object": "list", "data": data, "model": model, "usage": usage}).encode()

    def _shares(self, keys: Sequence[bytes], reply: Reply) -> Sequence[int | None]:
        """Divides the batch's tokens among its texts, by their length."""
        if (tokens := reply.tokens) is None:
            return [None] * len(keys)
        ends = [0, *accumulate(len(self._inputs[key]) or 1 for key in keys)]
        return [end - start for start, end in pairwise(tokens.total * each // ends[-1] for each in ends)]


def _is_input(value: Any) -> bool:
    """Says whether the value is one text, as a string or as token numbers, which is how LangChain sends it."""
    return isinstance(value, str) or (isinstance(value, list) and {*map(type, value)} == {int})


def _vector(embedding: Any) -> "np.ndarray[Any, Any]":
    is_packed = isinstance(embedding, str)
    vector = np.frombuffer(b64decode(embedding, validate=True), _SINGLE) if is_packed else np.array(embedding, _DOUBLE)
    if vector.ndim != 1 or not vector.size or not np.isfinite(vector).all():
        raise ValueError
    return vector
