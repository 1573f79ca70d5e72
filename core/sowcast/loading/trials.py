"""Which trial a record belongs to: the columns that name it, and its one spelling."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from sowcast.arrays import Labels
from sowcast.data.environment import Environment
from sowcast.data.records import Records
from sowcast.data.table import Table
from sowcast.data.text.names import (
    ENVIRONMENT_NAMES,
    SITE_NAMES,
    TRIAL_NAMES,
    WHOLE_ENVIRONMENT_NAMES,
    YEAR_NAMES,
    is_named,
    level_key,
    name_key,
    one_spelling,
)
from sowcast.errors import InputError
from sowcast.log import log

_ROLES = (TRIAL_NAMES, SITE_NAMES, YEAR_NAMES)


def trial_columns(table: Table, chosen: str | None) -> list[str]:
    """The columns that together name the environment. ``chosen`` is the user's ``site:year``.

    A column called ``environment`` does so alone, as does a trial's name that no site or year
    divides. Of two columns that say the same, such as a site's name and its code, one is enough.
    """
    if chosen:
        names = [] if chosen.casefold() == "none" else chosen.split(":")
        return [chosen] if chosen in table.cells else list(map(table.column, names))
    if (whole := table.find(*WHOLE_ENVIRONMENT_NAMES)) and table.labels(whole).any():
        return [whole]
    trial, site, year = (_telling(table, names) for names in _ROLES)
    every = trial + site + year
    return trial if trial and not _divides(table, trial, every) else every


def _telling(table: Table, names: Sequence[str]) -> list[str]:
    """The columns with one of these names, without those that add nothing to the earlier ones."""
    headers = list(map(str, table.cells))
    kept: list[str] = []
    for column in (its for name in names for its in headers if is_named(its, (name,))):
        if table.labels(column).any() and (not kept or _divides(table, kept, [*kept, column])):
            kept.append(column)
    return kept


def _divides(table: Table, coarse: list[str], fine: list[str]) -> bool:
    rows = table.cells[fine].dropna().drop_duplicates()
    return bool(rows.duplicated(coarse).any())


def with_environments(table: Table, columns: Sequence[str]) -> Table:
    """The table with the text column ``environment``. It is empty where any part of it is."""
    parts = [table.labels(column) for column in columns] or [np.full(len(table), "", object)]
    names = parts[0]
    for part in parts[1:]:
        names = np.where((names == "") | (part == ""), "", names + "_" + part)
    own = [str(name) for name in table.cells if is_named(str(name), ("environment",))]
    return table.drop(own).assign({"environment": names})


def refuse_tiny_trials(records: Records) -> None:
    """Refuse sites or years with so few records that they more likely tell the lines' origins."""
    if not records.named_by or any(is_named(its, ENVIRONMENT_NAMES) for its in records.named_by):
        return
    sizes = pd.Series(records.environments).value_counts().drop("", errors="ignore")
    if len(sizes) >= 10 and sizes.median() < 3:
        raise InputError(
            f"{records.source}: by {' and '.join(records.named_by)} there are {len(sizes):,} "
            "environments, most with one or two records. If those are trials, give --set "
            f"reader.environment_column={':'.join(records.named_by)}. If not, give "
            "--set reader.environment_column=none."
        )


def spelt_alike(names: Labels, known: Collection[str], source: str) -> Labels:
    """Each row's environment in one spelling: a ``known`` one, or else the first in order."""
    spellings = one_spelling([*sorted(known), *sorted(set(names))]).items()
    respelt = {name: other for name, other in spellings if name != other and name not in known}
    for name, other in respelt.items():
        log.info(f"{source}: the environment {name!r} is read as {other!r}.")
    return _renamed(names, respelt)


def as_listed(records: Records, environments: Mapping[str, Environment]) -> Labels:
    """Each record's environment, as the environments table calls that site, year or trial."""
    columns = list(records.named_by)
    if not environments or any(is_named(column, WHOLE_ENVIRONMENT_NAMES) for column in columns):
        return records.environments
    roles = set(map(_role, columns))
    described = {
        name: {
            level_key(name),
            *(level_key(v) for c, v in its.columns.items() if _role(c) in roles),
        }
        for name, its in environments.items()
    }
    listed = {_role(column) for its in environments.values() for column in its.columns}
    # A year that all records share says nothing to a table that has no years.
    columns = [c for c in columns if _role(c) in listed or records.cells[c].nunique() > 1]
    trials = records.take(np.flatnonzero(~records.cells["environment"].duplicated()))
    known, found = set(map(level_key, environments)), {}
    for name, *parts in zip(trials.environments, *map(trials.labels, columns), strict=True):
        keys, backwards = set(map(level_key, parts)), level_key("_".join(parts[::-1]))
        fitting = [one for one, words in described.items() if keys <= words or backwards in words]
        if name and keys and level_key(name) not in known and len(fitting) == 1:
            found[name] = fitting[0]
    return _renamed(records.environments, found)


def _role(column: str) -> tuple[str, ...]:
    return next((names for names in _ROLES if is_named(column, names)), (name_key(column),))


def _renamed(names: Labels, changes: Mapping[str, str]) -> Labels:
    rows, distinct = pd.factorize(names)
    return np.array([changes.get(name, name) for name in distinct], object)[rows]
