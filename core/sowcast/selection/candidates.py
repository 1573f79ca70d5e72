"""Predictions as one row a line for each trait, averaged over environments."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import product
from typing import TypeAlias

import numpy as np
import pandas as pd

from sowcast.errors import InputError, some_of, suggest
from sowcast.loading.load import Options, TableInput, read_table
from sowcast.prediction.scoring import PLOIDY
from sowcast.prediction.sowings import DATE
from sowcast.selection.criteria import CULLING_COLUMNS, WEIGHABLE

Candidates: TypeAlias = dict[str, pd.DataFrame]
"""Each trait's `CULLING_COLUMNS`, NaN where unknown. All have the same sorted index of IDs."""

_KEYS = ["trait", "id", "environment"]
_NUMBERS = (*CULLING_COLUMNS, PLOIDY)
_ROUNDING = 1e-4
_IN_TRAIT_UNITS = ["predicted", "low", "high", "p10"]


def candidates_of(tables: Sequence[pd.DataFrame], environments: Sequence[str] = ()) -> Candidates:
    """Join tables of `read_predictions` by ID, and average over the environments named, or all."""
    if not any(len(table) for table in tables):
        raise InputError("There are no predictions to select from. Give files from `predict`.")
    rows = pd.concat(tables, ignore_index=True)
    _refuse_repeats(rows)
    if environments and (rows["environment"] == "").all():
        raise InputError(
            f"The predictions are the same in every environment, so {some_of(environments)} "
            "cannot be singled out. Leave the environment out."
        )
    traits = rows.groupby("trait", sort=False)
    by_trait = {str(trait): _average(_within(own, environments)) for trait, own in traits}
    ids = np.unique(rows["id"].unique().to_numpy(object))
    return {trait: table.reindex(ids) for trait, table in by_trait.items()}


def weighted_columns(candidates: Candidates, names: Collection[str]) -> Candidates:
    """Each ``TRAIT.additive`` or ``TRAIT.instability`` among some names, as a trait of its own."""
    found = {}
    for (trait, table), (column, model) in product(candidates.items(), WEIGHABLE.items()):
        if (name := f"{trait}.{column}") in names:
            if (values := table[column]).isna().all():
                raise InputError(
                    f"The predictions of {trait} have no {column}. Make them with a model that "
                    f"gives it, such as {model}."
                )
            own = pd.DataFrame({"predicted": values, "gebv": values})
            found[name] = own.reindex(columns=table.columns)
    return found


def environments_of(tables: Sequence[pd.DataFrame]) -> list[str]:
    """The environments that tables of `read_predictions` name."""
    return sorted({name for table in tables for name in table["environment"].unique()} - {""})


def ploidy_of(tables: Sequence[pd.DataFrame], given: int | None) -> int | None:
    """The ploidy that tables of `read_predictions` state, or else the one given."""
    for table in tables:
        for stated in table[PLOIDY].dropna().unique():
            if given not in (None, stated):
                raise InputError(
                    f"{table['source'].iloc[0]} is from a model of ploidy {stated:g}, not {given}. "
                    "Leave out --ploidy, and give predictions of one ploidy."
                )
            given = int(stated)
    return given


def main_effects(tables: Sequence[pd.DataFrame]) -> list[str]:
    """The traits whose ``gebv`` is not seen to differ between environments."""
    rows = pd.concat(tables)
    named = rows[rows["environment"] != ""]
    gebv = named.pivot(index=["trait", "id"], columns="environment", values="gebv")
    reach = (gebv.max(axis=1) - gebv.min(axis=1)).groupby("trait").max()
    spread = rows.groupby("trait", sort=False)["gebv"].std()
    return [str(trait) for trait, sd in spread.items() if not reach.get(trait, 0) > _ROUNDING * sd]


def most_records(candidates: Candidates) -> pd.Series[float]:
    """Each line's training records, for the trait that has most."""
    return pd.concat([table["records"] for table in candidates.values()], axis=1).max(axis=1)


def read_predictions(
    source: TableInput, options: Options = None, dated: bool = False
) -> pd.DataFrame:
    """The checked rows of one table from ``predict``, each with its ``source``.

    ``withheld`` marks the rows of a model that did not know its training lines. The dates
    are read only if ``dated``.
    """
    table = read_table(source, "predictions", options)
    ids, traits = table.labels("id"), table.labels("trait")
    table.refuse(ids == "", "id", "is empty. Name the line")
    table.refuse(traits == "", "trait", "is empty. Name the trait")
    table.column("gebv")
    return pd.DataFrame(
        {
            "trait": traits,
            "id": ids,
            "environment": table.labels("environment") if table.find("environment") else "",
            "source": table.source,
            DATE: table.dates(DATE) if dated and table.find(DATE) else pd.NaT,
            "withheld": np.isnan(table.numbers("records")) if table.find("records") else False,
            **{key: table.numbers(key) if table.find(key) else np.nan for key in _NUMBERS},
        }
    ).astype({"id": str})


def _refuse_repeats(rows: pd.DataFrame) -> None:
    """Two models' predictions of one trait would be averaged unawares."""
    repeats = rows[rows.duplicated(_KEYS, keep=False)]
    anywhere = rows["environment"] == ""
    if repeats.empty and anywhere.any() and not anywhere.all():
        repeats = rows[anywhere.groupby([rows["trait"], rows["id"]]).transform("nunique") > 1]
    if not repeats.empty:
        trait, line = repeats.iloc[0][["trait", "id"]]
        sources = repeats.loc[(repeats["trait"] == trait) & (repeats["id"] == line), "source"]
        raise InputError(
            f"{trait} is predicted more than once for the line {line!r}, in "
            f"{some_of(sources.unique())}. Give one model's predictions of each trait."
        )


def _within(rows: pd.DataFrame, environments: Sequence[str]) -> pd.DataFrame:
    """One trait's rows in some environments. A prediction that names none holds in all."""
    known = set(rows["environment"].unique())
    if not environments or known == {""}:
        return rows
    for name in environments:
        if name not in known:
            raise InputError(
                f"{rows['source'].iloc[0]} does not predict {rows['trait'].iloc[0]} in the "
                f"environment {name!r}. {suggest(name, sorted(known))}"
            )
    return rows[rows["environment"].isin(environments)]


def _average(rows: pd.DataFrame) -> pd.DataFrame:
    """Each line's mean. One that is predicted in only the richer environments gains nothing."""
    rows = rows.sort_values(_KEYS)
    baselines = (rows["predicted"] - rows["gebv"]).groupby(rows["environment"]).mean()
    richness = rows["environment"].map(baselines - baselines.mean())
    rows[_IN_TRAIT_UNITS] = rows[_IN_TRAIT_UNITS].sub(richness, axis=0)
    return rows.groupby("id")[list(CULLING_COLUMNS)].mean()
