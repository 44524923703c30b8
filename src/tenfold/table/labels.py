"""Labels: which spellings are one label, and which known label a new spelling stands for."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from tenfold.core.arrays import Array
from tenfold.table.dates import iso_text
from tenfold.table.numbers import DOUBTFUL
from tenfold.table.types import BLANK, Column, fold

YES = frozenset({"yes", "y", "true", "t"})
NO = frozenset({"no", "n", "false", "f"})
# Case can carry meaning in a code this short, if its rarer spelling is this common.
_LONGEST_CASED_CODE = 2
_COMMON_ROWS, _COMMON_SHARE = 3, 0.15
_NUMERAL = re.compile(r"(-?)0*([0-9]+)(?:[.,]([0-9]*?)0*)?")


def factorise(texts: pl.Series) -> tuple[pl.Series, Array]:
    """The distinct texts, and each cell's position among them; BLANK for a null."""
    if not isinstance(texts.dtype, pl.Enum):
        texts = texts.cast(pl.Enum(texts.drop_nulls().unique(maintain_order=True)))
    assert isinstance(texts.dtype, pl.Enum)
    codes = texts.to_physical()
    if codes.null_count():
        codes = codes.cast(pl.Int32).fill_null(BLANK)
    return texts.dtype.categories, codes.to_numpy().astype(np.int32, copy=False)


def merge_spellings(texts: pl.Series, counts: Array, case: str | None) -> tuple[pl.Series, bool]:
    """For each text, the commonest spelling of its label; and whether the data kept cases apart."""
    spellings = pl.DataFrame(
        {"text": texts.str.replace_all(r"\s+", " ").str.normalize("NFC"), "rows": counts}
    )
    text, rows, folded = pl.col("text"), pl.col("rows"), pl.col("folded")
    spellings = spellings.with_columns(folded=text.str.normalize("NFKC").str.to_lowercase())
    yes_or_no = spellings["folded"].is_in(YES | NO).all()
    if yes_or_no and case != "keep" and spellings["folded"].n_unique() > 2:
        spellings = spellings.with_columns(folded=folded.is_in(YES).cast(pl.String))
    if case == "keep" or spellings["folded"].n_unique() == spellings["text"].n_unique():
        return spellings["text"], False
    spellings = spellings.with_columns(rows.sum().over("text"), total=rows.sum().over("folded"))
    common = spellings.filter(
        text.str.len_chars() <= _LONGEST_CASED_CODE,
        rows >= _COMMON_ROWS,
        rows >= _COMMON_SHARE * pl.col("total"),
    ).unique("text")
    if case is None and not yes_or_no and common["folded"].is_duplicated().any():
        return spellings["text"], True
    commonest = text.sort_by([rows, text], descending=[True, False]).first().over(folded)
    return spellings.select(commonest).to_series(), False


def _meaning(label: str) -> str:
    """What is left of a label that a spreadsheet has opened and saved again."""
    text = fold(label).removeprefix("'")
    # 1,000 may be a thousand, so it must not pass for 1.
    numeral = None if re.match(DOUBTFUL, text) else _NUMERAL.fullmatch(text)
    return f"{numeral[1]}{numeral[2]}.{numeral[3] or ''}".removesuffix(".") if numeral else text


def _answer(label: str) -> str:
    """As `_meaning`, with 1 for any yes and 0 for any no."""
    text = _meaning(label)
    return "1" if text in YES else "0" if text in NO else text


def match_labels(labels: Sequence[str], known: Sequence[str]) -> Array:
    """Each label's position in `known`, or BLANK, followed by one more BLANK for a blank cell.

    Without an exact match, case and padding are ignored, then how a number is spelled, and then
    how yes and no are. Such a looser match must be the only one.
    """
    positions = np.full(len(labels) + 1, BLANK, np.int32)
    unmatched: Sequence[int] = range(len(labels))
    keys: tuple[Callable[[str], str], ...] = (str, fold, _meaning, _answer)
    for key in keys:
        # Beside M, or among tickers, F is not false.
        if key is _answer and 2 * sum(key(label) in ("0", "1") for label in known) <= len(known):
            break
        position_of: dict[str, int] = {}
        for position, label in enumerate(map(key, known)):
            position_of[label] = BLANK if label in position_of else position
        positions[unmatched] = [position_of.get(key(labels[index]), BLANK) for index in unmatched]
        unmatched = np.flatnonzero(positions[:-1] == BLANK).tolist()
        if not unmatched:
            break
    return positions


def split_words(labels: Sequence[str]) -> tuple[list[str], Array, Array]:
    """The sorted vocabulary, and a (label, word) pair for each distinct word of each label."""
    words = (
        pl.Series("word", labels, pl.String)
        .str.to_lowercase()
        .str.extract_all(r"\p{Han}|[\w&&\P{Han}]+")
    )
    pairs = (
        words.list.unique()
        .list.sort()
        .to_frame()
        .with_row_index()
        .explode("word", empty_as_null=False)
    )
    vocabulary = pairs["word"].unique().sort()
    codes = pairs["word"].cast(pl.Enum(vocabulary)).to_physical().cast(pl.Int32)
    return vocabulary.to_list(), pairs["index"].cast(pl.Int32).to_numpy(), codes.to_numpy()


def number_label(value: float) -> str:
    return str(int(value)) if value.is_integer() else repr(value)


def as_labels(column: Column) -> tuple[list[str], Array]:
    """Any column as labels, and each row's position among them."""
    if column.levels is not None:
        return column.labels, column.values
    known = ~column.blanks
    distinct, positions = np.unique(column.values[known], return_inverse=True)
    codes = np.full(len(known), BLANK, np.int32)
    codes[known] = positions
    return list(
        map(iso_text if column.format.kind == "date" else number_label, distinct.tolist())
    ), codes
