"""The crosses to make, and each parent's part in them."""

from __future__ import annotations

from functools import cached_property

import attrs
import numpy as np
import pandas as pd

from sowcast.genetics import ListSearch
from sowcast.interfaces import Floats, Indices
from sowcast_plugins.breeding.crosses.candidates import Candidates
from sowcast_plugins.breeding.crosses.contributions import Frontier

KEEP_DIVERSITY = 0.9
"""The default limit, for ten crosses or more."""
_FRONTIER_ENDS = 0.98
"""The share of the parents' gene diversity to which the frontier is followed, at least."""


@attrs.frozen(kw_only=True, eq=False)
class Plan:
    """The ``n`` crosses with the most usefulness that the limits allow."""

    candidates: Candidates
    n: int
    max_uses: int | None
    keep_diversity: float | None
    """As the user gave it."""

    @cached_property
    def least_diversity(self) -> float:
        """The share of the parents' gene diversity to keep: as given, or else the default.

        n random crosses keep at least 1 − 1/n of the diversity of all that may be made, so a plan
        can always be asked for that much. Hybrids of inbreds are a product, and need no limit.
        """
        candidates = self.candidates
        if self.keep_diversity is not None:
            return self.keep_diversity
        if candidates.hybrids:
            return 0
        allowed = self.diversity(np.arange(candidates.pairs.shape[1])) / candidates.diversity
        return min(KEEP_DIVERSITY, 1 - 1 / len(self._greedy)) * min(allowed, 1)

    @cached_property
    def chosen(self) -> Indices:
        """Places in the candidates' ranking."""
        candidates, count = self.candidates, len(self.candidates.rows)
        search = ListSearch(
            merit=candidates.merit,
            lines=candidates.pairs,
            coancestry=candidates.coancestry,
            keep_diversity=self.least_diversity or None,
            strict=self.keep_diversity is not None,
            population=np.arange(count),
            groups=candidates.pairs,
            quotas=np.tile([0, self.max_uses or np.inf], (count, 1)),
        )
        return search.improve(self._greedy, self.n, candidates.job)

    @cached_property
    def _greedy(self) -> Indices:
        uses, taken = [0] * len(self.candidates.rows), []
        for place, (one, other) in enumerate(zip(*self.candidates.pairs, strict=True)):
            if max(uses[one], uses[other]) < (self.max_uses or self.n):
                uses[one], uses[other] = uses[one] + 1, uses[other] + 1
                taken.append(place)
                if len(taken) == self.n:
                    break
        return np.array(taken)

    @property
    def unlimited(self) -> Indices:
        """As many crosses from the top of the ranking."""
        return np.arange(len(self.chosen))

    def shares(self, places: Indices) -> Floats:
        """Each parent's contribution to some crosses."""
        parents = self.candidates.pairs[:, places].ravel()
        return np.bincount(parents, minlength=len(self.candidates.rows)) / len(parents)

    @cached_property
    def breeding_values(self) -> Floats:
        """Of the parents."""
        return self.candidates.index.breeding_values(self.candidates.parents)

    def diversity(self, places: Indices) -> float:
        """The gene diversity of the progeny of some crosses."""
        return self.candidates.coancestry.gene_diversity(self.candidates.pairs[:, places].ravel())

    @cached_property
    def frontier(self) -> Frontier:
        """The most that any contributions of the parents could gain, at each gene diversity."""
        candidates, everyone = self.candidates, np.arange(len(self.candidates.rows))
        return Frontier.of(
            candidates.index.sign * self.breeding_values,
            candidates.coancestry.between(everyone, everyone, candidates.job),
            down_to=1 - max(self.diversity(self.chosen), _FRONTIER_ENDS * candidates.diversity),
            cap=min(1, (self.max_uses or self.n) / len(self.chosen)) / 2,
        )

    def crosses(self) -> pd.DataFrame:
        """The plan. With several traits, it also has the sd of each."""
        candidates, table = self.candidates, self.candidates.table(self.chosen)
        rows, pairs = np.unique(candidates.pairs[:, self.chosen], return_inverse=True)
        for column in (name for name in candidates.effects if name not in table):
            table[column] = candidates.sds_among(rows, column)[tuple(pairs.reshape(2, -1))]
        return table

    def parents(self) -> pd.DataFrame:
        """Every parent, from the most used down."""
        candidates, shares = self.candidates, self.shares(self.chosen)
        columns = {"id": candidates.parents.lines, "breeding_value": self.breeding_values}
        for trait in candidates.index.mean_columns.values():
            effects = candidates.index.traits[trait]
            values = effects.level + effects.breeding_values(candidates.parents)
            columns[f"{trait}_breeding_value"] = values
        best = self.breeding_values
        if candidates.progeny == "f1":
            best = columns["combining_ability"] = candidates.combining_abilities()
        table = pd.DataFrame(columns).assign(
            crosses=np.rint(2 * len(self.chosen) * shares).astype(int),
            contribution=shares,
            optimal_contribution=self.frontier.shares(1 - self.diversity(self.chosen)).round(4),
        )
        order = np.lexsort((-candidates.index.sign * best.round(9), -shares))
        return table.iloc[order].reset_index(drop=True)

    def comparison(self) -> pd.DataFrame:
        """The plan, beside the best crosses without any limit if those are others."""
        plans = {"chosen": self.chosen}
        if not np.array_equal(self.chosen, self.unlimited):
            plans["without limits"] = self.unlimited
        means = ["mean", "usefulness", *self.candidates.index.mean_columns]
        rows = [
            {
                "plan": name,
                "crosses": len(places),
                "parents": np.count_nonzero(self.shares(places)),
                **self.candidates.table(places)[means].mean(),
                "gene_diversity": self.diversity(places),
                "diversity_kept": self.diversity(places) / self.candidates.diversity,
            }
            for name, places in plans.items()
        ]
        return pd.DataFrame(rows)
