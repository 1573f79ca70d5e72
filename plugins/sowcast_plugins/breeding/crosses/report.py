"""A crossing plan in words, tables and plots."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from sowcast.interfaces import Outcome, Plot, Section, some_of
from sowcast_plugins.breeding.crosses.candidates import Candidates
from sowcast_plugins.breeding.crosses.plan import Plan
from sowcast_plugins.breeding.crosses.progeny import GENERATIONS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LISTED = 500_000
_MOST_DRAWN = 5000
_LINES_FOR_PHASES = 30
_GREY = "#c9d1cb"


def outcome_of(plan: Plan) -> Outcome:
    """The report and its tables."""
    candidates, crosses, parents = plan.candidates, plan.crosses(), plan.parents()
    comparison, hybrids = plan.comparison(), candidates.progeny == "f1"
    spreads = Plot("crosses", "The plan among the possible crosses.", partial(_draw_crosses, plan))
    caption = "The most that any contributions of the parents gain, at each gene diversity."
    frontier = Plot("gain_and_diversity", caption, partial(_draw_frontier, plan))
    shown = parents if hybrids else parents[parents["crosses"] > 0]
    headline = ["rank", "parent1", "parent2", "mean", *["sd", "usefulness"] * _spreads(candidates)]
    return Outcome(
        title="Crosses",
        answer=_answer(plan, crosses, comparison),
        headline=crosses.filter([*headline, "relatedness", *candidates.trait_means]).head(10),
        doubts=list(_doubts(plan)),
        sections=[
            Section("The plan", _meaning(candidates), crosses, [spreads]),
            Section("The parents", _PARENTS + _COMBINING * hybrids, shown),
            Section("Gain against diversity", _DIVERSITY, comparison, [frontier]),
        ],
        tables={
            "crosses": crosses,
            "parents": parents,
            "plans": comparison,
            "all_crosses": _all_crosses(candidates),
        },
    )


def _all_crosses(candidates: Candidates) -> pd.DataFrame:
    """To about a thousandth of the spread of their means, which halves a long file."""
    table = candidates.table(np.arange(min(candidates.pairs.shape[1], MOST_LISTED)))
    means = dict.fromkeys(["mean", "sd", "usefulness"], candidates.means) | candidates.trait_means
    return table.round({k: 3 - int(np.floor(np.log10(its.std() or 1))) for k, its in means.items()})


def _spreads(candidates: Candidates) -> bool:
    """Whether the progeny are known to vary: not the F1s of inbreds, and not without a map."""
    return bool(candidates.sds.max() > 0)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 9):z.4g}"


def _answer(plan: Plan, crosses: pd.DataFrame, comparison: pd.DataFrame) -> str:
    candidates, (chosen, *free) = plan.candidates, comparison.to_dict("records")
    count, spread = candidates.pairs.shape[1], _spreads(candidates)
    best = f", and their best {candidates.selected * 100:g}% to average "
    best += _number(chosen["usefulness"])
    sentences = [
        f"Chose {len(crosses):,} of {count:,} crosses, led by {crosses['parent1'][0]} × "
        f"{crosses['parent2'][0]}. In {candidates.index.name}, their "
        f"{GENERATIONS[candidates.progeny].words} are expected to average "
        f"{_number(chosen['mean'])}{best * spread}. The average cross gives "
        f"{_number(candidates.means.mean(where=candidates.possible))}."
    ]
    for column, trait in candidates.index.mean_columns.items():
        usual = candidates.trait_means[column].mean(where=candidates.possible)
        if trait != candidates.index.name:
            sentences.append(
                f"In {trait} the plan averages {_number(chosen[column])}, against {_number(usual)}."
            )
    sentences.append(
        f"The plan has {chosen['parents']:,} of the {len(candidates.rows):,} parents, and keeps "
        f"{chosen['diversity_kept']:.1%} of their gene diversity."
    )
    for other in free:
        what = "usefulness" if spread else "mean"
        sentences.append(
            f"Without limits it would keep {other['diversity_kept']:.1%}, at a {what} of "
            f"{_number(other[what])}."
        )
        if plan.keep_diversity is None and other["diversity_kept"] < plan.least_diversity:
            sentences.append(
                f"By default it keeps {plan.least_diversity:.0%}, for the sake of later cycles. If "
                "there will be none, give --keep-diversity 0."
            )
    if spread and candidates.outbred.any():
        sentences.append(
            f"{candidates.outbred.sum():,} parents are heterozygous. Their phases are not read, "
            "but inferred from the linkage disequilibrium among the genotypes."
        )
    if candidates.tested.any():
        sentences.append(f"{candidates.tested.sum():,} tested crosses were left out.")
    elif candidates.hybrids:
        sentences.append("No hybrid was left out as tested: a --pedigree tells which are.")
    if count > MOST_LISTED:
        sentences.append(f"The table of all crosses ends after the best {MOST_LISTED:,}.")
    return " ".join(sentences)


def _doubts(plan: Plan) -> Iterator[str]:
    candidates, index = plan.candidates, plan.candidates.index
    if len(plan.chosen) < plan.n:
        yield (
            f"Only {len(plan.chosen):,} of the {plan.n:,} crosses asked for could be chosen. Give "
            f"more parents{', or raise --max-uses' if plan.max_uses else ''}."
        )
    outbred, lines = candidates.parents.lines[candidates.outbred], len(candidates.genotypes.lines)
    if np.isnan(candidates.sds).any():
        whose = f" of heterozygous parents without phase ({some_of(outbred, 3)})"
        yield (
            "There is no genetic map, so the spread and usefulness of the crosses"
            f"{whose * (candidates.progeny == 'f1')} are unknown, and all are ranked by their "
            "means. Give --map, with marker, chromosome and cM."
        )
        return
    if len(outbred) and lines < _LINES_FOR_PHASES:
        yield (
            f"The genotypes have only {lines} lines from which to infer the parents' phases, so "
            "the spreads are rough. Give a file with their relatives too, and list the --parents."
        )
    if len(unplaced := candidates.unplaced):
        yield (
            f"{len(unplaced):,} of the {candidates.segregating.sum():,} segregating markers have "
            f"no place on the map ({some_of(unplaced, 3)}). The spreads take them as unlinked."
        )
    if candidates.progeny != "f1" and index.dominant:
        yield "The model has dominance. The means leave out what the progeny lose by inbreeding."


def _meaning(candidates: Candidates) -> str:
    index, text = candidates.index, ""
    if len(index.weights) > 1:
        terms = ", ".join(f"{trait} by {weight:g}" for trait, weight in index.weights.items())
        text = f"The index weighs {terms}. "
    if candidates.progeny == "f1":
        text += (
            "The mean has dominance in it. " if index.dominant else "The model has no dominance. "
        )
    return (
        f"{text}The mean and sd are those of the progeny's predicted values, which is what "
        "selection on markers can use. Their true values spread more widely. Usefulness is the "
        f"mean of the best {100 * candidates.selected:g}% of them. Relatedness is 1 for identical "
        "parents, and 0 for two no more alike than any in the genotypes."
    )


def _draw_crosses(plan: Plan, figure: Figure) -> None:
    candidates, axes = plan.candidates, figure.subplots()
    count = candidates.pairs.shape[1]
    some = np.linspace(0, count - 1, min(count, _MOST_DRAWN)).astype(int)
    some = np.union1d(some, np.arange(min(count, _MOST_DRAWN // 5)))
    spread = "sd" if _spreads(candidates) else "relatedness"
    possible, chosen = candidates.table(some), candidates.table(plan.chosen)
    axes.scatter(possible["mean"], possible[spread], s=5, color=_GREY, label="possible")
    axes.scatter(chosen["mean"], chosen[spread], s=22, label="chosen")
    label = "Standard deviation of the progeny" if spread == "sd" else "Relatedness of the parents"
    axes.set(xlabel=f"Mean of the progeny in {candidates.index.name}", ylabel=label)
    axes.legend()


def _draw_frontier(plan: Plan, figure: Figure) -> None:
    axes, gains = figure.subplots(), plan.breeding_values - plan.breeding_values.mean()
    curve = plan.frontier.curve()
    kept = (1 - plan.frontier.totals(curve)) / plan.candidates.diversity
    axes.plot(100 * kept, curve @ gains, color="grey", label="optimal contributions")
    for name, places in {"chosen": plan.chosen, "without limits": plan.unlimited}.items():
        if name == "chosen" or not np.array_equal(places, plan.chosen):
            share = plan.diversity(places) / plan.candidates.diversity
            axes.scatter(100 * share, plan.shares(places) @ gains, s=50, label=name, zorder=3)
    label = f"Gain of the parents in {plan.candidates.index.name}"
    axes.set(xlabel="Gene diversity kept, %", ylabel=label)
    axes.legend()


_PARENTS = (
    "A parent's contribution is its share of the progeny's genes. The optimal contributions would "
    "give the best mean at the plan's diversity, if any parents could be mixed in any shares. The "
    "plan is made of whole crosses and also seeks spread, so it departs from them."
)
_COMBINING = " Combining ability is the mean of a parent's possible hybrids, less the mean of all."
_DIVERSITY = (
    "Gene diversity is the chance that two copies of a marker, drawn from the progeny of all the "
    "crosses, differ. More of it leaves more to gain in later cycles. --keep-diversity moves the "
    "plan along the curve."
)
