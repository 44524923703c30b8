"""A column of labels or of free text."""

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.core.findings import Finding
from tenfold.core.wording import excerpt
from tenfold.table import blanks
from tenfold.table.drafts import Draft, Request
from tenfold.table.labels import merge_spellings
from tenfold.table.types import BLANK, Column, Levels


def draft_labels(
    request: Request, kind: str | None, texts: pl.Series, codes: Array, counts: Array
) -> Draft:
    name, options = request.name, request.options
    blank = blanks.is_blank(texts, options, among_labels=True)
    if request.remembered is not None:
        kept = request.remembered.labels_like_blanks
    else:
        others = texts.filter(~blank).head(1000).to_list()
        kept = blanks.labels_like_blanks(set(texts.filter(blank)), others)
        kept = (*kept, *(text for text in options.not_blank if text in texts))
    filled = (
        ~blank | texts.is_in([text for text in kept if text not in options.blank])
    ).to_numpy() & (counts > 0)
    # A model matches each new spelling to its own labels, whatever the other rows hold.
    case = "keep" if request.remembered is not None else options.case
    spelled = texts.filter(filled)
    merged, cased = merge_spellings(spelled, counts[filled], case)
    labels = merged.unique().sort()
    positions = np.full(len(texts) + 1, BLANK, np.int32)
    positions[:-1][filled] = merged.cast(pl.Enum(labels)).to_physical().to_numpy()

    findings = []
    if (respelled := merged.str.replace_all(" ", "") != spelled.str.replace_all(r"\s", "")).any():
        example = int(respelled.arg_max() or 0)
        message = (
            f"In {name!r}, spellings of one label are merged, such as "
            f"{excerpt(spelled[example])} and {excerpt(merged[example])}. --case keep parts them."
        )
        findings.append(Finding("case", [name], "adjusted", message))
    if cased:
        message = (
            f"In {name!r}, short labels are common in both cases, so case is kept. --case fold "
            "merges them."
        )
        findings.append(Finding("case", [name], "noted", message))
    if "NA" in kept and request.remembered is None and "NA" not in options.not_blank:
        message = (
            f"{name!r} holds codes of places, so NA is one of them. --blank NA makes it a blank."
        )
        findings.append(Finding("blanks", [name], "noted", message))
    kind = kind or ("text" if _is_free_text(labels, int(counts[filled].sum())) else "category")
    format_ = request.format(kind, labels_like_blanks=kept)
    return Draft(Column(format_, positions[codes], Levels(labels.to_list())), findings)


def _is_free_text(labels: pl.Series, n_rows: int) -> bool:
    """Labels of several words that seldom repeat; or sentences, of which there are many."""
    words = 1 + labels.str.count_matches(" ", literal=True).to_numpy().sum() / max(len(labels), 1)
    varied = len(labels) > 0.3 * n_rows
    if words >= 4:
        return len(labels) > 50 or (varied and len(labels) >= 5)
    return bool(words >= 1.8 and varied and len(labels) >= 20)
