"""Every cross that may be made, from the most useful down."""

from __future__ import annotations

from functools import cached_property
from statistics import NormalDist

import attrs
import numpy as np
import pandas as pd

from sowcast.genetics import Coancestry, Relationship
from sowcast.interfaces import Floats, Genotypes, Indices, Job, Labels, Mask
from sowcast_plugins.breeding.crosses.genetic_map import GeneticMap
from sowcast_plugins.breeding.crosses.index import Index
from sowcast_plugins.breeding.crosses.phases import linkage_variances
from sowcast_plugins.breeding.crosses.progeny import Progeny, cross_means, cross_variances


def selection_intensity(share: float) -> float:
    """How many standard deviations the best share of a normal population lies above its mean."""
    return NormalDist().pdf(NormalDist().inv_cdf(share)) / share if share < 1 else 0.0


@attrs.frozen(kw_only=True, eq=False)
class Candidates:
    """The parents, and what their progeny are expected to be."""

    genotypes: Genotypes
    """All lines of the file, which set the scale of relatedness."""
    rows: Indices
    """The parents among them."""
    possible: Mask
    """Parents × parents, above the diagonal: the pairs that may be crossed."""
    tested: Mask
    """Those of them that are left out, as their offspring have records."""
    outbred: Mask
    """The parents that are no inbreds."""
    index: Index
    progeny: Progeny
    genetic_map: GeneticMap | None
    selected: float
    """The share of a cross's progeny that will be kept."""
    job: Job

    @cached_property
    def parents(self) -> Genotypes:
        return self.genotypes.take_lines(self.rows)

    @cached_property
    def coancestry(self) -> Coancestry:
        """Among the parents."""
        relationship = Relationship.additive(self.genotypes).take(self.rows)
        return Coancestry(relationship.keeping(np.arange(len(self.rows)), self.job))

    @cached_property
    def diversity(self) -> float:
        """The gene diversity of all the parents."""
        return self.coancestry.gene_diversity(np.arange(len(self.rows)))

    @property
    def hybrids(self) -> bool:
        """Whether the progeny are, for the most part, the uniform F1s of inbreds."""
        return self.progeny == "f1" and self.outbred.mean() < 0.5

    @cached_property
    def segregating(self) -> Mask:
        """The markers that have an effect, and differ between the parents."""
        effective = np.any([its.additive != 0 for _, its in self.index.terms], axis=0)
        return np.asarray(effective & (self.parents.variances > 0))

    @property
    def unplaced(self) -> Labels:
        """The names of those that the map lacks."""
        lacking = self.segregating & (self.genetic_map.unplaced if self.genetic_map else False)
        return self.parents.markers["name"].to_numpy(object)[lacking]

    @cached_property
    def means(self) -> Floats:
        """Parents × parents."""
        return self.index.means(self.parents, self.progeny)

    @cached_property
    def trait_means(self) -> dict[str, Floats]:
        """The same in each trait's own units, by `Index.mean_columns`."""
        return {
            column: cross_means(self.parents, self.index.traits[trait], self.progeny)
            for column, trait in self.index.mean_columns.items()
        }

    @cached_property
    def sds(self) -> Floats:
        """Parents × parents, and NaN for want of a map."""
        return self.sds_among(np.arange(len(self.rows)), "sd")

    def sds_among(self, rows: Indices, column: str) -> Floats:
        """The same for some of the parents, as one of `effects` gives them."""
        parents, own = self.parents.take_lines(rows), self._linkage[column][rows]
        unphased = cross_variances(parents, self.effects[column], self.progeny, self.genetic_map)
        return np.asarray(np.sqrt((unphased + np.add.outer(own, own)).clip(0)))

    @cached_property
    def effects(self) -> dict[str, Floats]:
        """Those of the index and, if there are several, of each trait, by the column of its sd."""
        index = self.index
        traits = {f"{name}_sd": index.traits[name].additive for name in index.mean_columns.values()}
        return {"sd": index.additive} | traits

    @cached_property
    def _linkage(self) -> dict[str, Floats]:
        """What each parent adds to the variance of its crosses by the phases of its markers."""
        effects = np.array(list(self.effects.values()))
        added = np.tile(np.where(self.outbred, np.nan, 0), (len(effects), 1))
        if self.genetic_map and self.outbred.any():
            outbred, places = self.rows[self.outbred], self.genetic_map
            added[:, self.outbred] = linkage_variances(
                self.genotypes, outbred, effects, self.progeny, places, self.job
            )
        return dict(zip(self.effects, added, strict=True))

    @cached_property
    def _usefulness(self) -> Floats:
        return self.means + self.index.sign * selection_intensity(self.selected) * self.sds

    @cached_property
    def _merits(self) -> Floats:
        """More is better. Rounding lets identical parents tie, and stand in order of ID."""
        merits = self.means if np.isnan(self.sds).any() else self._usefulness
        merits = self.index.sign * (merits - merits.mean()) / (merits.std() or 1)
        return np.asarray(merits.round(9))

    @cached_property
    def pairs(self) -> Indices:
        """2 × crosses: the parents of each, best first."""
        pairs = np.array(np.nonzero(self.possible & ~self.tested))
        return pairs[:, np.argsort(-self._merits[tuple(pairs)], kind="stable")]

    @property
    def merit(self) -> Floats:
        """Of each of those: its usefulness, or else its mean, in standard deviations."""
        return np.asarray(self._merits[tuple(self.pairs)])

    def table(self, places: Indices) -> pd.DataFrame:
        """Some of the crosses, ranked among themselves."""
        pairs, everyone = tuple(self.pairs[:, places]), np.arange(len(self.rows))
        related = self.coancestry.relationship.correlations(everyone, everyone, self.job)
        ids = pd.array(self.parents.lines, "str")
        return pd.DataFrame(
            {
                "rank": np.arange(1, len(places) + 1),
                "parent1": ids.take(pairs[0]),
                "parent2": ids.take(pairs[1]),
                "mean": self.means[pairs],
                "sd": self.sds[pairs],
                "usefulness": self._usefulness[pairs],
                "relatedness": related[pairs].round(4),
                **{column: means[pairs] for column, means in self.trait_means.items()},
            }
        )

    def combining_abilities(self) -> Floats:
        """The mean of each parent's possible hybrids, tested or not, less the mean of all."""
        mates = self.possible | self.possible.T
        return np.asarray(self.means.mean(axis=1, where=mates) - self.means.mean(where=mates))
