"""Tables and genotypes from DataFrames."""

from __future__ import annotations

import attrs
import numpy as np
import pandas as pd

from sowcast.data.genotypes import Genotypes
from sowcast.data.source import Expected
from sowcast.data.table import Table
from sowcast.data.text.names import ENVIRONMENT_NAMES, ID_NAMES, MARKER_NAMES, as_text, is_named
from sowcast.errors import InputError
from sowcast.interfaces.coding import (
    Coding,
    diagnostic_indices,
    end_rows,
    lines_in_rows,
    refuse_statistics,
)
from sowcast.interfaces.matrix_options import MatrixOptions

NAME = "the genotypes DataFrame"


def table_of(frame: pd.DataFrame, name: str) -> Table:
    """A DataFrame as a table. Its index becomes a column unless it only numbers the rows."""
    cells = frame.rename(columns=str)
    if cells.columns.nlevels > 1:
        # As from groupby.agg: ("yield", "mean") is "yield (mean)", which "yield" finds.
        top, *rest = (cells.columns.get_level_values(k) for k in range(cells.columns.nlevels))
        below = (" ".join(words).strip() for words in zip(*rest, strict=True))
        cells.columns = [f"{a} ({b})" if b else a for a, b in zip(top, below, strict=True)]
    cells = cells.apply(_hashable) if len(cells) and (cells.dtypes == "object").any() else cells
    index = cells.index
    if isinstance(index, pd.DatetimeIndex):
        index = index.rename(index.name or "date")
    numbered = index.names == [None] and index.dtype.kind == "i"
    keyed = any(is_named(column, ID_NAMES + ENVIRONMENT_NAMES) for column in cells.columns)
    if not (numbered and (keyed or isinstance(index, pd.RangeIndex))):
        for level, label in enumerate(index.names):
            if str(label or "") not in cells.columns:
                cells.insert(level, str(label or ""), index.get_level_values(level))
    rows = index if numbered and index.is_unique else pd.RangeIndex(len(cells))
    return Table(cells.set_axis(rows), name)


def _hashable(cells: pd.Series) -> pd.Series:
    """A column with any lists, dicts and arrays in it as text."""
    if cells.dtype != object:
        return cells
    return pd.Series(
        [c if pd.api.types.is_hashable(c) else str(c) for c in cells], cells.index, object
    )


def with_named_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its IDs, or markers, as text in the index. They may have been a column."""
    ends = [*frame.columns[:3], *frame.columns[-1:], *frame.columns.intersection(["id"])]
    named = [column for column in ends if is_named(str(column), ID_NAMES + MARKER_NAMES)]
    if not named and isinstance(frame.index, pd.RangeIndex):
        named = list(frame.iloc[:, :1].select_dtypes(exclude="number").columns)
    if named:
        frame = frame.set_index(named[0])
    elif frame.index.identical(pd.RangeIndex(len(frame))):
        raise InputError(
            f"{NAME} has no IDs, and lines are never matched by position. Put them in its index "
            "or in a column 'id'. If the row numbers are the IDs, use .rename_axis('id')."
        )
    labels = ["" if pd.isna(label) else as_text(label) for label in frame.index.tolist()]
    return frame.set_axis(labels).rename_axis(str(frame.index.name or ""))


def is_numeric(frame: pd.DataFrame) -> bool:
    """Whether a frame holds only dosages, with no letters and no columns that describe markers."""
    numbers = all(dtype.kind in "biuf" for dtype in set(frame.dtypes))
    return numbers and not (is_named(str(frame.index.name), MARKER_NAMES))


def from_numbers(frame: pd.DataFrame, options: MatrixOptions, expected: Expected) -> Genotypes:
    """The genotypes of a numeric frame `with_named_rows`."""
    rows, columns = frame.index.tolist(), [as_text(name) for name in frame.columns.tolist()]
    values = frame.to_numpy(np.float32, na_value=np.nan)
    seen = {}
    for place in diagnostic_indices(values.ravel("F"), options):
        column, row = divmod(int(place), len(rows))
        seen[float(values[row, column])] = f"{NAME}, row {rows[row]!r}, column {columns[column]!r}"
    ends = end_rows(len(rows))
    if values.size:
        refuse_statistics(values[ends], [rows[row] for row in ends], columns, options, NAME)
    coding = Coding.of(seen, options, expected, NAME)
    if not lines_in_rows(str(frame.index.name), rows, columns, options, expected):
        rows, columns, values = columns, rows, values.T
    genotypes = Genotypes.from_dosages(rows, columns, coding.dosages(values), NAME, coding.ploidy)
    return attrs.evolve(genotypes, coding=coding.name)
