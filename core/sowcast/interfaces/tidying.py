"""Brings the cells of any table to one spelling, and finds its key columns."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

import attrs
import numpy as np
import pandas as pd

from sowcast.data.table import Table
from sowcast.data.text.dates import day_comes_first
from sowcast.data.text.names import (
    ENVIRONMENT_NAMES,
    ID_NAMES,
    as_text,
    clean,
    clean_all,
    is_named,
    means_missing,
)
from sowcast.data.text.numerals import Numerals, fill_values, plain_numbers
from sowcast.errors import InputError, some_of
from sowcast.interfaces.reader import ReadingOptions
from sowcast.log import log

_COORDINATES = ("longitude", "long", "lon", "latitude", "lat")


def tidy(table: Table, options: ReadingOptions, notes: list[str], records: bool = False) -> Table:
    """The table with clean text, plain numbers, and NaN for all that means missing.

    Every table that a `Reader` gives is tidied. One that computes with cells calls this first.

    Parameters
    ----------
    table
        Cells as they were written.
    options
        The `ReadingOptions`.
    notes
        Gains a phrase if numbers had decimal commas or thousands marks.
    records
        Whether the table holds traits, among which −9 may mean missing.

    Returns
    -------
    Table
        Of the same shape. IDs and names of environments stay as they are written.

    Examples
    --------
    >>> table = Table(pd.DataFrame({"id": ["007", "NA"], "y": ["8,4", "n/a"]}), "trial.csv")
    >>> table = tidy(table, ReadingOptions(), [])
    >>> table.labels("id").tolist(), table.numbers("y").tolist()
    (['007', 'NA'], [8.4, nan])
    """
    table = _with_clean_header(table)
    keys = [*id_columns(table, options.id_column), table.find(*ENVIRONMENT_NAMES)]
    rows, words, columns = {}, {}, {}
    for name in map(str, table.cells.columns):
        cells = table.cells[name]
        if cells.dtype.kind in "iuf" and name not in keys:
            columns[name] = cells.astype(float) if cells.hasnans else cells
        else:
            rows[name], distinct = pd.factorize(cells)
            words[name] = clean_all(list(map(as_text, distinct.tolist())))
    values = {
        name: ["" if means_missing(word) or word in options.missing_value else word for word in its]
        for name, its in words.items()
        if name not in keys
    }
    plain = _with_points(values, table, options)
    if changed := [name for name in plain if plain[name] != values[name]]:
        notes.append(f"decimal commas or thousands marks in {some_of(changed)}")
    columns |= {name: _expand(rows[name], its) for name, its in (words | plain).items()}
    table = _without_fill_values(table.assign(columns), keys, options, records)
    if options.dates:
        return attrs.evolve(table, day_first=options.dates == "day-first")
    dated = [word for its in plain.values() for word in its if _has_three_parts(word)]
    return attrs.evolve(table, day_first=day_comes_first(pd.Series(dated, dtype="str")))


def with_ids(table: Table, column: str | None, known: Collection[str] = ()) -> Table:
    """The table with its IDs in the column ``id``. ``known`` IDs decide between likely columns."""
    found = id_columns(table, column)
    if len(found) > 1:
        found = [name for name in found if not set(table.labels(name)).isdisjoint(known)] or found
    if len(found) != 1:
        trouble = f"Both {found[0]!r} and {found[1]!r} could" if found else "No column seems to"
        raise InputError(
            f"{table.source}: {trouble} hold the IDs, among {some_of(table.cells, 8)}. "
            "Call the right one 'id', or give --set reader.id_column=NAME."
        )
    others = [name for name in table.cells.columns if name not in (found[0], "id")]
    cells = table.cells[[found[0], *others]].rename(columns={found[0]: "id"})
    return attrs.evolve(table, cells=cells.assign(id=table.labels(found[0])))


def id_columns(table: Table, column: str | None) -> list[str]:
    """The columns that may hold the IDs. ``column`` is the user's choice."""
    if found := table.find(column or "id", "id"):
        return [found]
    named = [str(name) for name in table.cells.columns if is_named(str(name), ID_NAMES)]
    if named or "" not in table.cells.columns:
        return named
    # R and pandas write row names, or else row numbers, under an empty name.
    steps = np.diff(plain_numbers(table.cells[""]))
    return [] if len(steps) and (steps == 1).all() else [""]


def _with_clean_header(table: Table) -> Table:
    names = pd.Index([clean(str(name)) for name in table.cells.columns])
    if names.has_duplicates:
        raise InputError(
            f"{table.source} has two columns called {names[names.duplicated()][0]!r}. Rename one."
        )
    if not len(table):
        raise InputError(f"{table.source} has a header ({some_of(names)}) but no rows.")
    return attrs.evolve(table, cells=table.cells.set_axis(names, axis=1))


def _expand(rows: Any, words: list[str]) -> Any:
    """A text column from its distinct words. Row −1, and an empty word, are missing."""
    return pd.array([word or None for word in [*words, ""]], dtype="str").take(rows)


def _has_three_parts(word: str) -> bool:
    return 2 in (word.count("/"), word.count("."), word.count("-"))


def _with_points(
    columns: dict[str, list[str]], table: Table, options: ReadingOptions
) -> dict[str, list[str]]:
    """Each column's words, with numbers in the plain spelling."""
    text = "\n".join(word for words in columns.values() for word in words)
    if text.isascii() and not re.search(r",|[ ']\d{3}", text):
        return columns
    filled = {name: [word for word in words if word] for name, words in columns.items()}
    numerals = {name: Numerals.of(words) for name, words in filled.items()}
    shown = set().union(*(column.shown for column in numerals.values()))
    # The user's choice is for all files, and does not concern one without a comma.
    chosen = (
        {"point": ".", "comma": ","}[options.decimal] if options.decimal and "," in text else None
    )
    plain = {}
    for name, words in columns.items():
        spelt = numerals[name].with_points(chosen, shown, table.semicolons)
        respelt = dict(zip(filled[name], spelt, strict=True))
        plain[name] = [respelt.get(word, "") for word in words]
    return plain


def _without_fill_values(
    table: Table, keys: list[str | None], options: ReadingOptions, records: bool
) -> Table:
    chosen = plain_numbers(pd.Series(options.missing_value, dtype="str"))
    columns = {}
    for name in map(str, table.cells.columns):
        cells = table.cells[name]
        if name in keys or is_named(name, _COORDINATES):
            continue
        rows, distinct = pd.factorize(cells)
        values = plain_numbers(pd.Series(distinct))
        fills = fill_values(values, records) | np.isin(values, chosen)
        if fills.any():
            missing = fills[rows] & (rows >= 0)
            log.info(
                f"{table.source}: {some_of(map('{:g}'.format, values[fills]))} is read as missing "
                f"in {name} ({missing.sum():,} of {len(cells):,} rows)."
            )
            columns[name] = cells.mask(missing)
    return table.assign(columns)
