"""The records of a validation: the user's own, an independent trial's, and untested lines."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from sowcast.arrays import Indices, Labels, Mask
from sowcast.data.dataset import Dataset
from sowcast.data.filters import usable_records
from sowcast.data.records import Records
from sowcast.data.terms import Terms
from sowcast.loading.joining import join
from sowcast.loading.trials import spelt_alike
from sowcast.log import log
from sowcast.validation.twins import first_twins

_RARE_TIE = 0.1


@attrs.frozen(eq=False)
class ValidationData:
    """One table of records: ``own``, then the ``test``, then blank ones for ``untested``."""

    data: Dataset
    own: Records
    test: Records | None
    untested: Indices
    line_ids: Labels
    """Each record's ID, which is the same for near-identical lines."""

    @classmethod
    def gather(cls, data: Dataset, test: Records | None, untested: bool) -> ValidationData:
        """Join an independent trial to the data, and add a blank record for each line if asked."""
        parts = [data.records]
        if test is not None:
            joined = join(data.genotypes, test, data.lines, data.environments, data.pedigree)
            data = attrs.evolve(data, pedigree=joined.pedigree, relatives=joined.relatives)
            test = joined.records
            known = {*data.records.environments, *data.environments}
            names = spelt_alike(test.environments, known, test.source)
            test = attrs.evolve(
                test.assign({"environment": names}),
                no_trials=(*test.no_trials, *data.records.no_trials),
                outliers=test.outliers or data.records.outliers,
            )
            parts.append(test)
        first_blank = sum(map(len, parts))
        if untested:
            parts.append(Records.of(data.line_ids))
        records = _stack(parts)
        whole = attrs.evolve(data, records=records, ungenotyped=None)
        line_ids = records.ids.copy()
        line_ids[:first_blank] = first_twins(whole.take(np.arange(first_blank)))
        return cls(whole, data.records, test, np.arange(first_blank, len(records)), line_ids)

    @cached_property
    def line(self) -> Indices:
        """Each record's line, numbered. Near-identical lines are one."""
        return pd.factorize(self.line_ids)[0]

    @property
    def twins(self) -> list[str]:
        """The lines that count as another."""
        return sorted(set(self.data.records.ids[self.line_ids != self.data.records.ids]))

    @property
    def phenotyped(self) -> Indices:
        """The records that stand for something in a field."""
        return np.arange(len(self.data.records) - len(self.untested))

    @property
    def tested(self) -> Indices:
        """The records of the independent trial."""
        return self.phenotyped[len(self.own) :]

    def usable(self, terms: Terms, observed: Sequence[str]) -> Mask:
        """The records to predict: those with a phenotype and its terms, and untested lines."""
        usable = np.zeros(len(self.data.records), bool)
        learnable = usable_records(self.own, terms, observed)
        usable[learnable] = True
        if self.test is not None and (measured := list(filter(self.test.find, observed))):
            usable[self.tested[usable_records(self.test, self.test_terms(terms), measured)]] = True
        line = self.data.line_of_record
        usable[self.untested] = ~np.isin(line[self.untested], line[learnable])
        return usable

    def test_terms(self, terms: Terms) -> Terms:
        """The terms that the independent trial has columns for."""
        return attrs.evolve(terms, se=None).where(
            (self.own if self.test is None else self.test).find
        )

    def check_test(self, terms: Terms, observed: Sequence[str]) -> None:
        """Say what the independent trial lacks."""
        if self.test is None:
            return
        if not any(map(self.test.find, observed)):
            self.test.column(observed[0])
        for name in observed:
            if not self.test.find(name):
                log.warning(f"{self.test.source} has no column {name!r}, so it is not tested.")
        for name in attrs.evolve(terms, se=None).columns():
            if not self.test.find(name):
                log.warning(f"{self.test.source} has no column {name!r} to be adjusted for.")

    def repeated_in_test(self, observed: Sequence[str]) -> Indices:
        """Own records that are not independent of the test.

        They are of a tested line in a tested trial, which is known by its name or by its values.
        If either file names no trials, one equal value is enough, unless such ties are common.
        """
        if self.test is None:
            return self.tested
        records, own = self.data.records, len(self.own)
        rows = pd.DataFrame({"id": records.ids, "trial": records.environments})
        named = all((part.environments != "").any() for part in (self.own, self.test))
        repeated = _in_both(rows, own, self.tested) & named
        for name in observed:
            values = rows.assign(value=records.numbers(name))
            tie = (values["value"].value_counts(normalize=True) ** 2).sum()
            repeated |= _in_copied_trials(values[:own], values.iloc[self.tested], tie)
            if not named and tie < _RARE_TIE:
                repeated |= _in_both(values[["id", "value"]], own, self.tested)
        if repeated.any():
            log.warning(
                f"{repeated.sum():,} records of {self.own.source} are also in {self.test.source}, "
                f"such as {self.own.place(int(repeated.argmax()))}. "
                "The test is predicted without them."
            )
        return np.flatnonzero(repeated)


def _in_both(rows: pd.DataFrame, own: int, tested: Indices) -> Mask:
    """Which of the first ``own`` rows are complete, and are among the ``tested`` rows too."""
    keys = pd.MultiIndex.from_frame(rows)
    return np.asarray(keys.isin(keys[tested]) & rows.notna().all(axis=1))[:own]


def _in_copied_trials(own: pd.DataFrame, test: pd.DataFrame, tie: float) -> Mask:
    """Own records of the lines of a tested trial whose values they repeat, under whatever name.

    ``tie`` is the chance that any two records are equal.
    """
    pairs = own.assign(row=np.arange(len(own))).dropna().merge(test.dropna(), on="id")
    pairs["equal"] = pairs["value_x"] == pairs["value_y"]
    trials = ["trial_x", "trial_y"]
    lines = pairs.groupby([*trials, "id"])["equal"].any().groupby(trials).agg(["mean", "sum"])
    beyond_chance = (lines["mean"] - tie >= 0.9 * (1 - tie)) & (tie ** lines["sum"] < 1e-4)
    copied = pd.MultiIndex.from_frame(pairs[trials]).isin(lines.index[beyond_chance])
    return np.isin(np.arange(len(own)), pairs["row"][copied])


def without(data: Dataset, columns: Sequence[str]) -> Dataset:
    """The data with no trace of some columns."""
    records = Records(data.records.drop(columns).cells, data.records.source)
    lines = None if data.lines is None else data.lines.drop(columns)
    return attrs.evolve(data, records=records, lines=lines)


def blanked(data: Dataset, columns: Sequence[str], blank: Mask) -> Dataset:
    """The data with some columns emptied in some records, and gone from the table of lines."""
    cells = data.records.cells
    emptied = {name: cells[name].mask(blank) for name in map(data.records.column, columns)}
    records = attrs.evolve(data.records, cells=cells.assign(**emptied))
    return attrs.evolve(without(data, columns), records=records)


def cases_of(data: Dataset, terms: Terms, observed: Sequence[str]) -> Dataset:
    """Records as a model sees them when it predicts: nothing measured but their own terms."""
    known = ["id", "environment", *terms.columns()]
    known += [] if data.lines is None else list(map(str, data.lines.cells.columns))
    known += [name for environment in data.environments.values() for name in environment.columns]
    kept = set(map(data.records.find, known))
    others = [str(name) for name in data.records.cells.columns if name not in kept]
    return without(data, [*observed, *others])


def _stack(parts: Sequence[Records]) -> Records:
    """Records end to end, under the first part's column names."""
    first, *rest = parts
    tables = [first.cells]
    for part in rest:
        names = {name: first.find(str(name)) or name for name in part.cells.columns}
        tables.append(part.cells.rename(columns=names))
    for name in first.cells.columns:
        # 2.0 from a DataFrame and "2" from a file are one level.
        if len({table[name].dtype.kind in "fiu" for table in tables if name in table}) > 1:
            tables = [_as_text(table, str(name)) if name in table else table for table in tables]
    return Records(pd.concat(tables), first.source) if rest else first


def _as_text(cells: pd.DataFrame, name: str) -> pd.DataFrame:
    text = pd.Series(Records(cells, "").labels(name), cells.index, "str")
    return cells.assign(**{name: text.mask(text == "")})
