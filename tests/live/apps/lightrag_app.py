"""LightRAG's own server and UI. A token is a byte here, so that tiktoken has no vocabulary to download."""

import tiktoken
from tiktoken.registry import ENCODINGS

for name in ("o200k_base", "cl100k_base"):
    ranks = {bytes([byte]): byte for byte in range(256)}
    ENCODINGS[name] = tiktoken.Encoding(name, pat_str=r"\s*\S+|\s+", mergeable_ranks=ranks, special_tokens={})

if __name__ == "__main__":
    from lightrag.api.lightrag_server import main

    main()
