"""Which terms a model has: those that were asked for, or those that the trials' design can show.

The choice never looks at a phenotype.
"""

from __future__ import annotations

from typing import Literal, TypeAlias, get_args

import attrs
import numpy as np
import pandas as pd

from sowcast.genetics import inbred
from sowcast.interfaces import Dataset, Indices, InputError, Terms

TermName: TypeAlias = Literal[
    "additive", "dominance", "heterosis", "line", "line:environment", "additive:environment"
]
MARKER_TERMS = ("additive", "dominance", "heterosis")
"""The terms on lines that have a genomic relationship."""
Residual: TypeAlias = Literal["auto", "common", "environment"]

_LEAST_REPEATS = 0.25
"""Records repeat if the average one has this many others in its group."""
_LEAST_REPLICATES = 10
"""The repeated records that it takes to tell two variances apart."""


@attrs.frozen
class Choice:
    """The genetic terms, and how the trials' variances differ."""

    terms: tuple[str, ...]
    residual: Literal["common", "environment", "shrunk"]

    @classmethod
    def of(
        cls,
        data: Dataset,
        terms: tuple[TermName | Literal["auto"], ...] = ("auto",),
        residual: Residual = "auto",
    ) -> Choice:
        """Settle what is left to "auto"."""
        line, (trial, trials) = data.line_of_record, pd.factorize(data.records.environments)
        repeat = _repeat(line)
        chosen: tuple[str, ...] = terms
        if terms == ("auto",):
            chosen = ("additive", *(_beyond_additive(data, trial) if repeat else ()))
        elif "auto" in terms or not terms:
            raise InputError(f"Option 'terms' is auto, or some of {', '.join(get_args(TermName))}.")
        chosen = tuple(name for name in get_args(TermName) if name in chosen)
        if len(trials) == 1 or residual == "common" or (residual == "auto" and not repeat):
            return cls(chosen, "common")
        return cls(chosen, "shrunk" if residual == "auto" else "environment")

    def without(self, *names: str) -> Choice:
        """Less some terms."""
        return attrs.evolve(self, terms=tuple(name for name in self.terms if name not in names))

    def one_kernel(self, terms: Terms) -> bool:
        """Whether the markers and one residual are all that is random."""
        return self == Choice(("additive",), "common") and not (terms.random or terms.spatial)

    def describe(self, terms: Terms) -> str:
        """The random terms, as they are printed."""
        spatial = [f"spatial({terms.spatial})"] if terms.spatial else []
        residual = "residual" if self.residual == "common" else "residual by environment"
        return " + ".join([*self.terms, *terms.random, *spatial, residual])


def _repeat(group: Indices) -> bool:
    """Whether records of one line, or of one line in one trial, are enough to matter."""
    counts = np.bincount(group)
    enough = len(group) - np.count_nonzero(counts) >= _LEAST_REPLICATES
    return bool(enough and counts @ (counts - 1) >= _LEAST_REPEATS * len(group))


def _beyond_additive(data: Dataset, trial: Indices) -> list[str]:
    rows, line = np.unique(data.line_of_record, return_inverse=True)
    cells, cell = np.unique_inverse(line * (trial.max() + 1) + trial)
    replicated = _repeat(cell) and len(cells) - len(rows) >= _LEAST_REPLICATES
    heterozygous = False
    # With two genotypes a marker, as in a backcross or a table of presence, dominance is additive.
    if len(rows := rows[rows < len(data.genotypes.lines)]) and data.genotypes.has_twos:
        sample = data.genotypes.take_lines(rows[:: 1 + len(rows) // 200])
        heterozygous = not inbred(data.genotypes, sample.heterozygosity.mean())
    return [
        "line",
        *["line:environment"] * replicated,
        *["dominance", "heterosis"] * int(heterozygous),
    ]
