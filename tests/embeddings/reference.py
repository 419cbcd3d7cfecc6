"""Writes reference.json: what sentence-transformers makes of a few texts with all-MiniLM-L6-v2.

It needs `pip install sentence-transformers`, which is too large for every test run.
"""

import json
from pathlib import Path

from sentence_transformers import SentenceTransformer

TEXTS = [
    "Staging runs on a host named quince.",
    "fn parse_header(bytes: &[u8]) -> Result<Header, Error> {",
    "Ça ne marche pas à Zürich: 東京 😀\r\n\tSHOUTING",
    "",
    "A text that is longer than the model reads. " * 40,
]

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
rows = [json.dumps([text, [round(float(part), 4) for part in model.encode(text)]]) for text in TEXTS]
Path(__file__).with_name("reference.json").write_text("[\n" + ",\n".join(rows) + "\n]\n")
