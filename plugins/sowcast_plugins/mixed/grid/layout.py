"""One trait's records on a grid of lines × environments, with related lines side by side."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property

import attrs
import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from sowcast.genetics import HeterozygosityRelationship, Relationship
from sowcast.interfaces import Dataset, Design, Floats, Indices, Job, Labels, Terms
from sowcast_plugins.mixed.blocks import incidence
from sowcast_plugins.mixed.choice import Choice
from sowcast_plugins.mixed.refusals import refuse_uninformative

EXACT_RECORDS = 1000
"""Up to so many records, all lines are one group."""
GROUP_RECORDS = 500
_POWER_STEPS = 12
_PRIOR_RECORDS = 8


@attrs.frozen(eq=False)
class Group:
    """A run of related lines."""

    rows: slice
    """Their records."""
    line: Indices
    """Of each record, counted within the group."""
    environment: Indices
    kernels: Floats
    """Terms × lines × lines."""
    shared: csr_array
    """Its rows of `Grid.shared`."""


@attrs.frozen(kw_only=True, eq=False, slots=False)
class Grid:
    """The records are sorted by line, and the lines by their DNA and not by their names."""

    trait: str
    design: Design
    values: Floats
    """In the trait's units."""
    log_centre: float | None = None
    """If given, the values are c log(y / c) for this c. That keeps their units and their spread."""
    line: Indices
    environment: Indices
    ids: Labels
    names: list[str]
    """Of the environments, sorted."""
    relationships: Mapping[str, Relationship]
    kernels: Mapping[str, Floats]
    """Lines × lines, for each of the relationships and, where records repeat, for "line"."""
    replicated: bool
    """Whether repeated plots tell line × trial from the residual."""
    ends: Indices
    """The line after each group."""

    @classmethod
    def of(
        cls, data: Dataset, terms: Terms, job: Job, *, dominance: bool, fixed_environments: bool
    ) -> Grid:
        """The terms on lines are chosen from the design, as gblup's are."""
        rows, line = np.unique(data.line_of_record, return_inverse=True)
        relationships = {"additive": Relationship.standardised(data.genotypes)}
        if dominance and (heterozygosity := HeterozygosityRelationship.of(data.genotypes)):
            relationships["dominance"] = heterozygosity
        kernels = {name: its.take(rows).matrix(job) for name, its in relationships.items()}
        count = 1 if len(line) <= EXACT_RECORDS else -(-len(line) // GROUP_RECORDS)
        groups = list(_split(kernels["additive"], np.arange(len(rows)), np.bincount(line), count))
        order = np.concatenate(groups)
        kernels = {name: its.take(order, 0).take(order, 1) for name, its in kernels.items()}
        if "line" in (chosen := Choice.of(data).terms):
            kernels["line"] = np.eye(len(rows))
        line = np.argsort(order)[line]
        records = data.records.take(np.argsort(line, kind="stable"))
        design = Design.of(records, terms, environment=fixed_environments)
        refuse_uninformative(design, values := records.numbers(terms.trait), terms)
        environment, names = pd.factorize(records.environments, sort=True)
        return cls(
            trait=terms.trait,
            design=design,
            values=values,
            line=np.sort(line),
            environment=environment,
            ids=data.genotypes.lines[rows[order]],
            names=list(names),
            relationships={name: its.take(rows[order]) for name, its in relationships.items()},
            kernels=kernels,
            replicated="line:environment" in chosen,
            ends=np.cumsum([len(group) for group in groups]),
        )

    def logarithmic(self) -> Grid:
        """On a log scale through the geometric mean, on which likelihoods compare as they are."""
        centre = float(np.exp(np.log(self.values).mean()))
        design = attrs.evolve(
            self.design, weights=self.design.weights * (self.values / centre) ** 2
        )
        return attrs.evolve(
            self,
            values=centre * np.log(self.values / centre),
            log_centre=centre,
            design=design if np.ptp(self.design.weights) else self.design,
        )

    @cached_property
    def scale(self) -> float:
        """The standard deviation that the fixed effects leave."""
        return float(self.design.residuals(self.values).std())

    @cached_property
    def observed(self) -> Floats:
        """The values less their least-squares fit, over `scale`."""
        return self.design.residuals(self.values) / self.scale

    @cached_property
    def within_variances(self) -> Floats:
        """Of `observed` in each environment, shrunk a little towards their mean."""
        counts = np.bincount(self.environment)
        means = np.bincount(self.environment, self.observed) / counts
        squares = np.bincount(self.environment, (self.observed - means[self.environment]) ** 2)
        common = max(squares.sum() / counts.sum(), 1e-3)
        return np.asarray((squares + _PRIOR_RECORDS * common) / (counts - 1 + _PRIOR_RECORDS))

    @cached_property
    def spreads(self) -> Floats:
        """Each environment's standard deviation, over that of a mean environment."""
        return np.asarray(np.sqrt(self.within_variances / self.within_variances.mean()))

    @cached_property
    def noise(self) -> Floats:
        """Each record's squared standard error, relative to the mean."""
        return 1 / (self.design.weights * self.design.squared_error)

    @cached_property
    def fixed_basis(self) -> Floats:
        """Fixed effects × rank: coefficients that give the records values of about 1."""
        whitening: Floats = csr_array(self.design.whitening).toarray()
        return np.asarray(whitening * float(self.design.weights.sum()) ** 0.5)

    @cached_property
    def shared(self) -> csr_array:
        """W, the columns that all groups share: one for each environment, then X."""
        return csr_array(hstack([incidence(self.environment), self.design.matrix], format="csr"))

    @cached_property
    def members(self) -> list[Indices]:
        """The records of each environment."""
        return [np.flatnonzero(self.environment == j) for j in range(len(self.names))]

    @cached_property
    def cells(self) -> csr_array:
        """(Lines × environments) × records: it adds up the records of each cell."""
        cell, size = self.line * len(self.names) + self.environment, len(self.ids) * len(self.names)
        return csr_array(incidence(cell, size).T)

    @cached_property
    def groups(self) -> list[Group]:
        """In the order of their records."""
        groups = []
        for first, last in zip([0, *self.ends], self.ends, strict=False):
            rows = slice(*np.searchsorted(self.line, [first, last]))
            kernels = np.array([its[first:last, first:last] for its in self.kernels.values()])
            line = self.line[rows] - first
            groups.append(Group(rows, line, self.environment[rows], kernels, self.shared[rows]))
        return groups


def fit_memory(data: Dataset, draws: int) -> float:
    """About the most bytes that a fit holds."""
    counts = np.bincount(data.line_of_record)
    records, lines = len(data.records), np.count_nonzero(counts)
    cells = lines * len(set(data.records.environments))
    groups = records * (GROUP_RECORDS + 4 * draws) + counts @ counts
    return float(8 * (groups + 9 * lines**2) + 12 * draws * cells)


def _split(kernel: Floats, lines: Indices, records: Indices, count: int) -> Iterator[Indices]:
    """So many groups with about equal records, by halving along the first principal component."""
    among = kernel.take(lines, 0).take(lines, 1)
    among -= among.mean(axis=0)
    among -= among.mean(axis=1, keepdims=True)
    component = among[among.diagonal().argmax()]
    for _ in range(_POWER_STEPS):
        component = among @ component / (np.abs(component).max() or 1)
    lines = lines[np.argsort(component.round(9), kind="stable")]
    if count == 1 or len(lines) == 1:
        yield lines
        return
    before = np.cumsum(records[lines])
    cut = min(1 + np.searchsorted(before, before[-1] * (count // 2) / count), len(lines) - 1)
    yield from _split(kernel, lines[:cut], records, count // 2)
    yield from _split(kernel, lines[cut:], records, count - count // 2)
