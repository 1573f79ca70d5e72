"""The kinds of random term, and the equations that any set of them gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np
from scipy.sparse import block_diag, csr_array, eye_array, hstack

from sowcast.interfaces import Floats, Indices, Mask
from sowcast_plugins.mixed.blocks import Blocks, components, incidence
from sowcast_plugins.mixed.equations import Equations, LineKernel
from sowcast_plugins.mixed.structures import Structure

FLAT = 1e-6
"""The precision of a fixed effect, for a trait whose variance is 1."""


@attrs.frozen(kw_only=True, eq=False)
class Term:
    """A random term of one trait."""

    structure: Structure
    labels: Sequence[tuple[str, str]]
    """For each of its θ, the name and the trial, which is empty if it holds for all."""


@attrs.frozen(kw_only=True, eq=False)
class OnLines(Term):
    """A value for each line, with one variance."""


@attrs.frozen(kw_only=True, eq=False)
class Scales(Term):
    """What multiplies the lines' values."""

    scale: Indices
    """Which θ each record has."""


@attrs.frozen(kw_only=True, eq=False)
class WithinLines(Term):
    """An independent effect for each group of one line's records, down to single records."""

    group: Indices
    """Of each record, or −1 for one without the term."""
    variance: Indices
    """Which θ each record has."""
    weights: Floats
    """What multiplies it, which is 0 for such a record."""

    def part(self, first: int) -> ResidualPart:
        """Given the place of its first θ."""
        return ResidualPart(
            self.group, self.weights**0.5, lambda one, _: first + self.variance[one]
        )


@attrs.frozen(eq=False)
class ResidualPart:
    """What a term adds to R: between two observations of one group, a θ times both their sds."""

    group: Indices
    """Of each observation, or −1."""
    sds: Floats
    places: Callable[[Indices, Indices], Indices]
    """Which θ it is, for pairs of observations."""


@attrs.frozen(kw_only=True, eq=False)
class Effects:
    """Columns of W. `Equations` explains the fields."""

    matrix: csr_array
    shared: Mask
    penalties: Floats
    known: Floats | float = 0.0
    rotation: Floats | csr_array | None = None

    @classmethod
    def of(
        cls, matrix: csr_array, trial: Indices, penalties: Floats, known: Floats | float = 0.0
    ) -> Effects:
        """An effect is shared if it reaches several trials, or a large part of the records."""
        rows, columns = matrix.nonzero()
        reached = np.unique(trial[rows] * matrix.shape[1] + columns) % matrix.shape[1]
        trials, records = (np.bincount(x, minlength=matrix.shape[1]) for x in (reached, columns))
        shared = (trials > 1) | (records > len(trial) / 64)
        return cls(matrix=matrix, shared=shared, penalties=penalties, known=known)


@attrs.frozen(kw_only=True, eq=False)
class AcrossLines(Term):
    """Effects that several lines share, such as those of blocks."""

    effects: Effects


def lay_out(
    observed: Floats,
    line: Indices,
    fixed: Effects,
    terms: Sequence[Term],
    rows: Indices,
    matrices: Mapping[str, Floats],
) -> Equations:
    """The equations of some ``rows`` of the records.

    ``matrices`` holds the relationships among their lines, by term. Other terms' are the identity.
    """
    ends = np.cumsum([len(term.labels) for term in terms])
    first = {term: int(end) - len(term.labels) for term, end in zip(terms, ends, strict=True)}
    lines, level = np.unique(line[rows], return_inverse=True)
    kernels = [
        LineKernel(matrices.get(term.labels[0][0]), np.array([[first[term]]]))
        for term in terms
        if isinstance(term, OnLines)
    ]
    across = [(term.effects, first[term]) for term in terms if isinstance(term, AcrossLines)]
    parts = [fixed, *(effects for effects, _ in across)]
    penalties = [
        eye_array(ends[-1], len(part.penalties), k=-start) @ csr_array(part.penalties)
        for part, start in [(fixed, 0), *across]
    ]
    rotations = [eye_array(len(p.shared)) if p.rotation is None else p.rotation for p in parts]
    within = [term.part(first[term]) for term in terms if isinstance(term, WithinLines)]
    blocks, residual_terms = residual(within, rows, int(ends[-1]))
    return Equations(
        observed=observed[rows],
        effects=csr_array(hstack([part.matrix[rows] for part in parts], format="csr")),
        rotation=csr_array(block_diag(list(map(csr_array, rotations)))),
        known=np.concatenate([part.known * np.ones(len(part.shared)) for part in parts]),
        penalties=csr_array(hstack(penalties)),
        shared=np.concatenate([part.shared for part in parts]),
        level=level,
        scale=next(
            (first[its] + its.scale[rows] for its in terms if isinstance(its, Scales)), None
        ),
        lines=[np.arange(len(lines))],
        kernels=kernels,
        residual_blocks=blocks,
        residual_terms=residual_terms,
    )


def residual(parts: Sequence[ResidualPart], rows: Indices, count: int) -> tuple[Blocks, csr_array]:
    """The pattern of R among some observations, and what each θ adds to each of its entries."""
    members = csr_array(hstack([incidence(part.group[rows]) for part in parts]))
    blocks = Blocks.of(components(members)[: len(rows)])
    left, right = rows[blocks.rows], rows[blocks.columns]
    total = csr_array((len(left), count))
    for part in parts:
        entries = np.flatnonzero((part.group[left] == part.group[right]) & (part.group[left] >= 0))
        one, other = left[entries], right[entries]
        added = part.sds[one] * part.sds[other], (entries, part.places(one, other))
        total = csr_array(total + csr_array(added, total.shape))
    return blocks, total
