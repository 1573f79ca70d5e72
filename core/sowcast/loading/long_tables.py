"""Phenotypes with a row for each trait and value, as Field Book and BrAPI export them."""

import re

import attrs
import numpy as np
import pandas as pd

from sowcast.arrays import Labels
from sowcast.data.table import Table
from sowcast.data.text.names import (
    SITE_NAMES,
    clean,
    is_named,
    means_missing,
    name_key,
    one_spelling,
)

_TRAIT_NAMES = ("trait", "trait_name", "observation_variable_name", "variable", "variable_name")
_VALUE_NAMES = ("value", "trait_value", "observation_value", "phenotype_value")
_OF_AN_OBSERVATION = re.compile(
    r"(observation)?time(stamp|taken)|person|collector|uploadedby|devicename|number|units?"
    r"|observation(db)?id|(observationvariable|trait)(db)?id"
)
"""Columns that describe one measurement, and not the plot."""
_POSITION = r"-?\d+\.\d+ ?[;, ] ?-?\d+\.\d+.*|"


def widened(table: Table, notes: list[str]) -> Table:
    """A long table with a column for each trait. Any other table stays as it is.

    Rows that agree in all that describes the plot become one record, and a trait that was
    measured again there starts another.
    """
    if table.cells.columns.has_duplicates:
        return table
    trait, value = table.find(*_TRAIT_NAMES), table.find(*_VALUE_NAMES)
    if not (trait and value):
        return table
    traits = _traits(table, trait, value)
    table, traits = table.take(np.flatnonzero(traits != "")), traits[traits != ""]
    plots = table.cells[[name for name in table.cells if _of_the_plot(table, name, trait, value)]]
    words = [table.labels(str(name)) for name in plots]
    turn = pd.Series(traits).groupby([*words, traits]).cumcount()
    record = turn.groupby([*words, turn]).ngroup().to_numpy()
    record = pd.factorize(record)[0]
    first = np.unique(record, return_index=True)[1]
    values = pd.Series(table.cells[value].to_numpy(object), [record, traits]).unstack()
    notes.append(f"a row for each value, of {values.shape[1]:,} traits")
    if values.shape[1] == 1:
        values[value] = values.iloc[:, 0]
    cells = pd.concat([plots.iloc[first], values.set_axis(plots.index[first])], axis=1)
    return attrs.evolve(table, cells=cells)


def _traits(table: Table, trait: str, value: str) -> Labels:
    """Each row's trait, with its unit if a column states one."""
    names = table.labels(trait)
    valued = [not means_missing(clean(cell)) for cell in table.labels(value)[names == ""]]
    table.take(np.flatnonzero(names == "")).refuse(
        np.array(valued, bool), value, f"has no {trait}. Name it, or remove the row"
    )
    if unit := table.find("unit", "units"):
        units = table.labels(unit)
        names = np.where((units == "") | (names == ""), names, names + " (" + units + ")")
    rows, distinct = pd.factorize(names)
    spellings = one_spelling(sorted(map(clean, distinct)))
    return np.array([spellings[clean(name)] for name in distinct], object)[rows]


def _of_the_plot(table: Table, name: object, *others: str) -> bool:
    if name in others or _OF_AN_OBSERVATION.fullmatch(name_key(str(name))):
        return False
    # Field Book's "location" is where the device stood.
    site = is_named(str(name), SITE_NAMES)
    return not (site and pd.Series(table.labels(str(name))).str.fullmatch(_POSITION).all())
