"""One trait's records and terms, with what every solver needs of them, worked out once."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from sowcast.genetics import Dosages, Relationship, absorbing_factors
from sowcast.interfaces import Dataset, Design, Floats, Indices, InputError, Terms
from sowcast_plugins.mixed.choice import Choice
from sowcast_plugins.mixed.one_kernel.absorption import MOST_FIXED_EFFECTS
from sowcast_plugins.mixed.one_kernel.spaces import ALL_ABSORBED
from sowcast_plugins.mixed.refusals import refuse_uninformative

_LEAST_LEFT = 1e-6
"""A smaller share of the markers' variance would be lost in single precision."""


@attrs.frozen(eq=False, slots=False)
class Trait:
    """Every record has the trait."""

    data: Dataset
    terms: Terms
    choice: Choice

    @cached_property
    def values(self) -> Floats:
        """Of each record."""
        return self.data.records.numbers(self.terms.trait)

    @cached_property
    def design(self) -> Design:
        """The fixed effects."""
        return Design.of(self.data.records, self.terms)

    @cached_property
    def lines(self) -> tuple[Dosages, Indices]:
        """Its `tested_lines`."""
        return tested_lines(self.data)

    @cached_property
    def additive(self) -> Relationship:
        """Of those lines."""
        return Relationship(self.lines[0], Relationship.additive(self.data.genotypes).scale)

    @property
    def one_kernel(self) -> bool:
        """Whether one decomposition of the markers' relationships serves."""
        if not self.choice.one_kernel(self.terms):
            return False
        return len(self.values) <= MOST_FIXED_EFFECTS or self.design.rank <= MOST_FIXED_EFFECTS

    def refuse_uninformative(self) -> None:
        """Raise if the fixed effects leave nothing of the records, or of the genotypes.

        They absorb every marker if they absorb a sum of all with random weights.
        """
        design, (lines, line) = self.design, self.lines
        refuse_uninformative(design, self.values, self.terms)
        sums = lines.times(np.random.default_rng(0).normal(size=len(lines.means)))[line]
        if design.weights @ design.residuals(sums) ** 2 <= _LEAST_LEFT * design.weights @ sums**2:
            raise InputError(f"{self.terms.trait}: {ALL_ABSORBED}")

    def warnings(self) -> Iterator[str]:
        """Of fixed factors that absorb much of the genetic variance."""
        lines, line = self.lines
        return absorbing_factors(self.design, line, lines)

    def parts_of_fit(self) -> dict[str, Any]:
        """The fields of a `MixedFit` that no estimate enters."""
        genotypes = self.data.genotypes
        return {
            "trait": self.terms.trait,
            "markers": genotypes.markers,
            "means": genotypes.means,
            "ploidy": genotypes.ploidy,
            "line_variance": self.lines[0].variance_among(),
        }


def thinned(lines: Dosages, line_of_record: Indices, rows: Indices, most: int) -> Indices:
    """Those ``rows`` that are of at most so many lines, chosen by their DNA and not their names."""
    line = line_of_record[rows]
    if len(present := np.unique(line)) <= most:
        return rows
    order = present[np.argsort(lines.squares()[present], kind="stable")]
    return rows[np.isin(line, order[np.arange(most) * len(present) // most])]


def tested_lines(data: Dataset) -> tuple[Dosages, Indices]:
    """The lines that have records, and each record's place among them."""
    rows, line = np.unique(data.line_of_record, return_inverse=True)
    return Dosages(data.genotypes, data.genotypes.means).take(rows), line
