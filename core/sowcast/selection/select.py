"""The verb `select`."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from sowcast.data.genotypes import Genotypes
from sowcast.data.source import Expected
from sowcast.data.table import Table
from sowcast.errors import InputError
from sowcast.loading.genotypes import require_ploidy
from sowcast.loading.load import GenotypeInput, Options, TableInput, open_genotypes, read_lines
from sowcast.loading.pedigree import PedigreeInput, read_pedigree
from sowcast.log import log
from sowcast.selection.candidates import ploidy_of, read_predictions
from sowcast.selection.choice import choose
from sowcast.selection.criteria import Criteria
from sowcast.selection.descent import genotypes_by_descent, without_ancestors
from sowcast.selection.result import Selection


def select(
    predictions: TableInput | Iterable[TableInput],
    n: int,
    *,
    weights: Mapping[str, float] | None = None,
    per_unit: bool = False,
    minimum: Mapping[str, float] | None = None,
    maximum: Mapping[str, float] | None = None,
    windows: Mapping[str, str] | None = None,
    environment: str | Iterable[str] = (),
    untested: bool = False,
    checks: str | Iterable[str] = (),
    lines: TableInput | None = None,
    quotas: Mapping[str, Any] | None = None,
    genotypes: GenotypeInput | None = None,
    pedigree: PedigreeInput | None = None,
    ploidy: int | None = None,
    max_relatedness: float | None = None,
    keep_diversity: float | None = None,
    options: Options = None,
) -> Selection:
    """Choose the best ``n`` lines, by one trait or by an index of several.

    Parameters
    ----------
    predictions
        One or more tables from ``predict``.
    weights
        By trait, for each standard deviation of its ``gebv``; negative if less is better.
        By default each trait has the weight 1, except those that have a culling level. A table
        that holds several traits needs weights. ``yield.additive``, by which to choose parents,
        and ``yield.instability`` weigh those columns.
    per_unit
        Take the weights as being for each unit of the trait, as prices are.
    minimum, maximum
        Culling levels on a trait's ``predicted``, or on another column: ``yield.reliability``.
    windows
        By trait, the days from sowing (``"70:85"``) or the dates (``"07-20:08-05"``) between which
        a stage must be predicted, in every environment.
    environment
        The environments to average over. By default, all.
    untested
        Choose only among lines without training records.
    checks
        Lines to compare the chosen ones with. They are not candidates themselves.
    lines
        A table of ``id`` and any columns, which the list inherits.
    quotas
        How many lines each level of a column (``family``), or one level (``family:NAM02``), gives:
        at most ``5``, or a range such as ``"2:5"`` or ``"2:"``.
    genotypes, max_relatedness
        No two chosen lines may be more related than this: 1 is identical, 0 is unrelated.
    keep_diversity
        The least share of the candidates' gene diversity that the list must keep, from 0 to 1.
    pedigree
        Gives hybrids their genotypes. If other lines lack them, it measures diversity itself.
        Parents that have no records of their own are no candidates.
    ploidy
        Dosages run from 0 to this. By default, what the predictions or a VCF state, or else 2.
    options
        Options of the readers.
    """
    criteria = Criteria(
        n=n,
        weight=weights or {},
        per_unit=per_unit,
        min=minimum or {},
        max=maximum or {},
        window=dict(windows or {}),
        environment=environment,
        untested=untested,
        check=checks,
        quota=quotas or {},
        max_relatedness=max_relatedness,
        keep_diversity=keep_diversity,
    )
    if ploidy and genotypes is None and pedigree is None:
        log.warning("--ploidy has no effect without --genotypes.")
    if isinstance(predictions, str | os.PathLike | pd.DataFrame | Table):
        predictions = [predictions]
    tables = [read_predictions(table, options, criteria.dated) for table in predictions]
    traits = list(dict.fromkeys(trait for table in tables for trait in table["trait"].unique()))
    criteria = criteria.spelt_as(traits)
    for table in () if criteria.weight else tables:
        _refuse_to_guess(table, criteria.weights(traits))
    ploidy = ploidy_of(tables, ploidy)
    expected = Expected({line for table in tables for line in table["id"].unique()}, ploidy=ploidy)
    panel = None if genotypes is None else open_genotypes(genotypes, options, expected).whole()
    if pedigree is not None:
        require_ploidy(ploidy)
        panel = panel or Genotypes.none(ploidy or 2)
        family = read_pedigree(pedigree, options)
        tables = without_ancestors(tables, family, criteria.check)
        panel = genotypes_by_descent(tables, panel, family)
    return choose(
        tables,
        criteria,
        None if lines is None else read_lines(lines, options),
        panel,
    )


def _refuse_to_guess(table: pd.DataFrame, weighted: Collection[str]) -> None:
    """A model may predict other traits along with its own, such as silking: no aims of breeding."""
    if len(traits := [trait for trait in table["trait"].unique() if trait in weighted]) > 1:
        raise InputError(
            f"{table['source'].iloc[0]} predicts {' and '.join(traits)}. Say which to select for, "
            f"as in --weight {traits[0]}=1. A negative weight means that less is better."
        )
