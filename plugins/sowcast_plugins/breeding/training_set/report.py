"""A training set in words, tables and a plot."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sowcast.interfaces import Indices, Outcome, Plot, Section
from sowcast_plugins.breeding.training_set.information import Trial

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RANDOM_SETS, _RANDOM_LINES = 10, 1000
"""So many random sets are scored for comparison, or fewer that hold about so many lines."""


def outcome_of(
    trial: Trial, candidates: Indices, chosen: Indices, cdmean: float, basis: str
) -> Outcome:
    """For a trial `Trial.at_the_genes`. ``basis`` says where the heritability came from."""
    ids, n, before = trial.relationship.dosages.genotypes.lines, len(chosen), trial.reliabilities
    sets = range(np.clip(_RANDOM_LINES // n, 1, _RANDOM_SETS))
    at_random = [trial.job.rng("random", k).choice(candidates, n, replace=False) for k in sets]
    learned, *by_chance = trial.learned(chosen, *at_random)
    added = np.mean([its.mean(axis=0) for its in by_chance], axis=0)
    growth = pd.DataFrame(
        {
            "lines": np.arange(n + 1),
            "reliability": np.cumsum([before.mean(), *learned.mean(axis=0)]),
            "at_random": np.cumsum([before.mean(), *added]),
        }
    )
    lines = pd.DataFrame({"rank": np.arange(1, n + 1), "id": ids[chosen]})
    targets = {"id": ids[trial.targets], "before": before, "after": before + learned.sum(axis=1)}
    start = f" The {len(trial.grown):,} lines already grown give {before.mean():.3f}."
    caption = "The targets' mean reliability, as the lines are added in the order of their ranks."
    plot = Plot("reliability", caption, partial(_draw_growth, growth))
    return Outcome(
        title="Training set",
        answer=(
            f"Chose {n:,} of {len(candidates):,} lines to phenotype. With one record of each, the "
            f"{len(trial.targets):,} targets can expect a mean reliability of "
            f"{growth['reliability'][n]:.3f}, against {growth['at_random'][n]:.3f} with lines "
            f"chosen at random.{start * bool(len(trial.grown))} {basis} The markers capture about "
            f"{trial.captured:.0%} of the genetic variance. If they captured all, the reliability "
            f"would be the CDmean, {cdmean:.4f}."
        ),
        headline=lines.head(10),
        sections=[
            Section("The reliability to expect", _MEANING, plots=[plot]),
            Section("The lines to phenotype", "Each adds most to those ranked before it.", lines),
        ],
        tables={"chosen": lines, "reliability": growth, "targets": pd.DataFrame(targets)},
    )


def _draw_growth(growth: pd.DataFrame, figure: Figure) -> None:
    axes = figure.subplots()
    axes.plot(growth["lines"], growth["reliability"], label="chosen")
    axes.plot(growth["lines"], growth["at_random"], color="grey", label="at random")
    axes.set(xlabel="New lines phenotyped", ylabel="Mean reliability of the targets")
    axes.locator_params(axis="x", integer=True)
    axes.legend()


_MEANING = (
    "Reliability is the share of a target's genetic variance that GBLUP would explain, if the new "
    "lines are grown in one trial. It allows for genes that lie between the markers."
)
