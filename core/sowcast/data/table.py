"""A table that remembers where each cell came from, so that errors can name the place."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Self

import attrs
import numpy as np
import pandas as pd

from sowcast.arrays import Floats, Indices, Labels, Mask
from sowcast.data.text.dates import parse_dates, reads_both_ways
from sowcast.data.text.names import called, name_key, split_unit
from sowcast.data.text.numerals import plain_numbers
from sowcast.errors import InputError, suggest

_ORDER = re.compile(r"([dm])+\W[dm]+\Wy", re.IGNORECASE)


@attrs.frozen(eq=False)
class Table:
    """Rows and columns whose errors name the file, the row and the value.

    Attributes
    ----------
    cells
        Rows × columns of text or numbers, with NaN for missing. The index is the row in ``source``.
    source
        What messages call the table.

    Examples
    --------
    >>> table = Table(pd.DataFrame({"Yield (t/ha)": ["8.4", None]}), "trial.csv")
    >>> table.find("yield"), table.numbers("yield").tolist()
    ('Yield (t/ha)', [8.4, nan])
    """

    cells: pd.DataFrame
    source: str
    semicolons: bool = False
    """Whether they separated the cells, which speaks for decimal commas."""
    day_first: bool | None = None
    """How to read ``01/02/2024``, if that is known."""
    inherited: Mapping[str, str] = attrs.field(factory=dict)
    """The source of each column that came from another table."""

    def __len__(self) -> int:
        return len(self.cells)

    def find(self, *names: str) -> str | None:
        """The column of the first of these names that there is.

        Case, punctuation, a unit and an ontology's ID do not count, unless they tell columns apart.
        """
        columns = list(map(str, self.cells.columns))
        for name in names:
            if len(found := called(name, columns)) > 1:
                raise InputError(
                    f"{self.source}: {name!r} could be the column {found[0]!r} or {found[1]!r}. "
                    "Spell it in full, or rename one of them."
                )
            if found:
                return found[0]
        return None

    def column(self, *names: str) -> str:
        """Like `find`, for a column that has to be there."""
        if (found := self.find(*names)) is None:
            columns = list(map(str, self.cells.columns))
            holding = [column for column in columns if name_key(names[0]) in name_key(column)]
            terms = sorted(columns, key=lambda column: "|" not in column)
            hint = suggest(names[0], holding if len(names[0]) > 2 and holding else terms)
            raise InputError(f"{self.source} has no column {names[0]!r}. {hint}")
        return found

    def place(self, position: int) -> str:
        """Where a row stands in the source."""
        return f"{self.source}, row {self.cells.index[position]}"

    def labels(self, name: str) -> Labels:
        """A column as text, empty where it is missing."""
        cells = self.cells[self.column(name)]
        if cells.dtype.kind == "f":
            cells = cells.map("{:.15g}".format, na_action="ignore")
        return cells.astype("str").to_numpy(object, na_value="")

    def numbers(self, name: str) -> Floats:
        """A column as finite numbers, NaN where it is missing."""
        cells = self.cells[self.column(name)]
        values = plain_numbers(cells)
        if (wrong := cells.notna().to_numpy() & ~np.isfinite(values)).any():
            reason = "is not a number. Correct it, or leave it empty if it is missing"
            if re.fullmatch(r"[+-]?\d+,\d{3}", self.labels(name)[wrong.argmax()]):
                reason = (
                    "may have a decimal comma or a thousands comma. Say which with "
                    "--set reader.decimal=comma or --set reader.decimal=point"
                )
            self.refuse(wrong, name, reason)
        return values

    def numeric_columns(self) -> dict[str, Floats]:
        """The named columns that are mostly numbers, with NaN for their other cells."""
        found = {}
        for name, cells in self.cells.items():
            finite = np.isfinite(values := plain_numbers(cells))
            if name != "" and 2 * finite.sum() > cells.count():
                found[str(name)] = np.where(finite, values, np.nan)
        return found

    def dates(self, name: str) -> pd.DatetimeIndex:
        """A column as days, NaT where it is missing. Its header may state ``(dd/mm/yyyy)``."""
        rows, distinct = pd.factorize(self.labels(name))
        cells = pd.Series(distinct, dtype="str")
        stated = _ORDER.match(split_unit(self.column(name))[1])
        day_first = stated[1].lower() == "d" if stated else self.day_first
        if day_first is None:
            self.refuse(
                reads_both_ways(cells)[rows],
                name,
                "may have the day or the month first. Say which with --set reader.dates=day-first "
                "or --set reader.dates=month-first, or write YYYY-MM-DD",
            )
        dates = parse_dates(cells, bool(day_first))
        wrong = ((cells != "").to_numpy() & dates.isna())[rows]
        self.refuse(wrong, name, "is not a date. Write it as YYYY-MM-DD")
        return dates[rows]

    def refuse(self, wrong: Mask, name: str, reason: str) -> None:
        """Raise for the first wrong cell of a column, if there is one."""
        if wrong.any():
            first = int(np.flatnonzero(wrong)[self.cells.index[wrong].argmin()])
            value, origin = self.labels(name)[first], self.inherited.get(self.column(name))
            inherited = f" (from {origin})" if origin else ""
            raise InputError(f"{self.place(first)}: {name} {value!r}{inherited} {reason}.")

    def take(self, rows: Indices) -> Self:
        """Some of the rows, by position."""
        return attrs.evolve(self, cells=self.cells.iloc[rows])

    def drop(self, names: Sequence[str]) -> Self:
        """The table without some columns."""
        found = [column for name in names if (column := self.find(name))]
        return attrs.evolve(self, cells=self.cells.drop(columns=found))

    def assign(self, columns: Mapping[str, object]) -> Self:
        """The table with some columns added or replaced."""
        kept = {name: self.cells[name].array for name in self.cells.columns}
        return attrs.evolve(self, cells=pd.DataFrame(kept | dict(columns), self.cells.index))

    def one_row_each(self, *keys: str) -> Self:
        """Without rows that repeat another. Rows that share their keys and differ are an error."""
        for key in keys:
            self.refuse(self.labels(key) == "", key, "is empty. Fill it in, or remove the row")
        table = self.take(np.flatnonzero(~self.cells.duplicated()))
        names = table.cells[list(keys)]
        if (again := names.duplicated().to_numpy()).any():
            first = names.index[(names == names.iloc[again.argmax()]).all(axis=1)][0]
            reason = f"is also in row {first}, with other values. Keep one of the two rows"
            table.refuse(again, keys[-1], reason)
        return table
