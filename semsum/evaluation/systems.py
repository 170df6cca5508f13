"""Where predictions come from: a file, a baseline or a model."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..data import format_of, read_documents, read_lines
from .metric import sign
from .protocols import Protocol, get_protocol
from .scoring import System


def from_file(path: str) -> System:
    """One prediction a line, or a table with the `summary_text` column that `semsum summarize` writes."""
    if format_of(path) in (None, "text"):
        return System(path, list(read_lines(path)))
    advice = "Name the predictions' column summary_text, or give one prediction a line"
    _, rows = read_documents(path, "summary_text", advice=advice)
    return System(path, [prediction for _, prediction in rows])


def from_baseline(name: str, documents: Sequence[str]) -> System:
    """`lead-N` is a document's first N space-separated tokens, and `prefix-N` its first N bytes."""
    match = re.fullmatch(r"(lead|prefix)-([1-9][0-9]{0,8})", name)
    if not match:
        raise ValueError(f'no baseline "{name}". Use lead-N (tokens) or prefix-N (bytes), such as lead-8.')
    size = int(match[2])
    if match[1] == "lead":
        return System(name, [" ".join(document.split(None, size)[:size]) for document in documents])
    one_line = (document.replace("\n", " ").encode(errors="replace") for document in documents)
    return System(name, [document[:size].decode(errors="ignore") for document in one_line])


def from_model(
    model: str,
    documents: Sequence[str],
    *,
    protocol: str | Protocol = "default",
    prompt: str | None = None,
    generation: Mapping[str, object] | None = None,
    dtype: str = "float32",
    device: str | None = None,
    batch_size: int = 32,
) -> System:
    """Any seq2seq model's headlines. `generation` overrides the protocol's, which overrides the model's."""
    from tqdm import tqdm

    from ..inference import load_summarizer

    settings: dict[str, Any] = {**get_protocol(protocol).generation, **(generation or {})}
    summarizer = load_summarizer(model, prompt=prompt, dtype=dtype, device=device, exact=dtype != "float32")
    try:
        outputs = summarizer(iter(documents), **{"batch_size": batch_size, **settings})
        progress = tqdm(outputs, desc=model, total=len(documents), unit="row", disable=None, leave=False)
        predictions = [" ".join(headlines[0]["summary_text"].split()) for headlines in progress]
    except TypeError as error:
        if not generation:
            raise
        raise ValueError(f"{model} cannot generate with {sign(dict(generation))}: {error}") from error
    dtype = "int8" if summarizer.is_int8(**settings) else dtype
    quoted = json.dumps(prompt, ensure_ascii=False) if prompt else None
    return System(model, predictions, sign({"prompt": quoted, "dtype": dtype, **settings}))
