"""The fit of a model on a grid: any line in any environment."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Self

import attrs
import numpy as np
import pandas as pd

from sowcast.genetics import outbred_variance
from sowcast.interfaces import (
    Dataset,
    Fit,
    FixedEffects,
    Floats,
    Indices,
    Job,
    Prediction,
    Records,
    Section,
    State,
    to_state,
    with_interval,
    with_reliability,
)
from sowcast.linalg import project
from sowcast_plugins.mixed.grid.effects import PosteriorEffects, posterior
from sowcast_plugins.mixed.grid.likelihood import Likelihood
from sowcast_plugins.mixed.grid.lines import Scored, TrainedLines
from sowcast_plugins.mixed.grid.shared import SharedLines
from sowcast_plugins.mixed.reml import Estimate


class Places(NamedTuple):
    """Some environments, as a fit sees them."""

    interaction: Floats
    """Their rows of Σ, against the training environments."""
    own_interaction: Floats
    """Their diagonal of Σ."""
    levels: Floats
    """The coordinates of their own effects."""
    unknown: Floats
    """The variance of a record that lies in neither the draws nor the line."""


@attrs.frozen(kw_only=True, eq=False)
class GridFit(Fit):
    """The variances and effects are those of the trait divided by ``scale``."""

    trait: str
    scale: float
    log_centre: float | None
    """As a `Grid` has it."""
    lines: TrainedLines | SharedLines
    line_variances: Mapping[str, float]
    """What each term on lines gives among the training lines, for a variance of 1."""
    effects: PosteriorEffects
    fixed: FixedEffects
    """Their estimates, in the trait's units."""
    fixed_basis: Annotated[Floats, "fixed effects × fixed coordinates"]
    """The coefficients that ``effects.fixed`` multiplies."""
    cell_variance: float
    """Of what a line's plots in one trial share, beyond its genetic value there."""
    residuals: Annotated[Floats, "environments"]
    """The residual variance of each."""
    squared_error: float
    """The mean of the records' squared standard errors."""
    converged: bool

    @classmethod
    def of(cls, estimate: Estimate[Likelihood], job: Job, **fields: Any) -> Self:
        """Find the effects at the estimated variances. ``fields`` are those of the subclass."""
        grid, parts = estimate.solution.grid, estimate.solution.parts
        with job.threaded_blas():
            effects, lines = posterior(estimate.solution, estimate.covariance, job)
        change = grid.scale * grid.fixed_basis @ effects.fixed[:, 0]
        return cls(
            trait=grid.trait,
            scale=grid.scale,
            log_centre=grid.log_centre,
            lines=lines,
            line_variances={
                name: float(its.diagonal().mean() - its.mean())
                for name, its in grid.kernels.items()
            },
            effects=effects,
            fixed=grid.design.effects(grid.design.coefficients(grid.values) + change),
            fixed_basis=grid.fixed_basis,
            cell_variance=float(parts.cells.sum()),
            residuals=parts.residuals,
            squared_error=grid.design.squared_error,
            converged=estimate.converged,
            **fields,
        )

    @abstractmethod
    def places(self, cases: Dataset, names: Sequence[str]) -> Places:
        """The environments of those names."""

    @abstractmethod
    def components(self) -> dict[str, float]:
        """What each term adds to the variance of a record, in the trait's units."""

    def predict(self, cases: Dataset) -> Mapping[str, Prediction]:
        rows = np.unique(cases.line_of_record)
        scored = self.lines.score(cases.genotypes.take_lines(rows))
        return {self.trait: self.in_environments(cases, scored)}

    def in_environments(self, cases: Dataset, scored: Scored) -> Prediction:
        """Each record's environment, its fixed effects, and its line's value there."""
        effects, line = self.effects, np.unique_inverse(cases.line_of_record)[1]
        place, names = pd.factorize(cases.records.environments)
        places, (design, kind) = self.places(cases, list(names)), self._design(cases.records)
        responses, new_response = project(
            places.interaction, places.own_interaction, effects.interaction_projection
        )
        levels = responses @ effects.mean_line + places.levels @ effects.environment
        members = [np.flatnonzero(place == j) for j in range(len(names))]
        draws = scored.errors(responses, [line[here] for here in members])
        pev, total = np.empty((2, len(line)))
        for here, level, errors in zip(members, levels, draws, strict=True):
            rest = level[1:] + design[kind[here]] @ effects.fixed[:, 1:]
            pev[here] = np.mean(errors**2, axis=1)
            total[here] = np.mean((errors + rest) ** 2, axis=1)

        # What no training line or environment reaches keeps its prior.
        own, within, beyond = (
            places.own_interaction[place],
            scored.within[line],
            scored.beyond[line],
        )
        prior, unreached = (within + beyond) * own, beyond * own + within * new_response[place]
        total += unreached + places.unknown[place] + self.cell_variance
        fixed, unseen = self.fixed.predict(cases.records)
        gebv, additive = (
            self.scale * (its @ responses.T)[line, place] for its in (scored.means, scored.additive)
        )
        unit, predicted = self.scale**2, fixed + self.scale * levels[place, 0] + gebv
        prediction = with_interval(predicted, gebv, unit * total + unseen)
        prediction = with_reliability(prediction, unit * (pev + unreached), unit * prior)
        prediction = attrs.evolve(prediction, additive=additive)
        return prediction if self.log_centre is None else _unlogged(prediction, self.log_centre)

    def shareable(self, job: Job) -> Self:
        """With marker effects in place of the training genotypes, and every line taken as new."""
        if isinstance(self.lines, SharedLines):
            return self
        sizes = 1 / (self.effects.interaction_projection**2).sum(axis=0)
        return attrs.evolve(self, lines=SharedLines.of(self.lines, sizes, job))

    def summary(self) -> dict[str, Any]:
        """The variance components, in the trait's units."""
        components, additive = self.components(), self.lines.relationships["additive"]
        lines = additive.dosages
        outbred = outbred_variance(lines.means, lines.genotypes.ploidy) / additive.scale
        return {
            "genetic_variance": components["additive"] / self.line_variances["additive"] * outbred,
            "residual_variance": components["residual"] / self.squared_error,
            "variances": components,
        }

    def doubts(self) -> Sequence[str]:
        doubts = [] if self.converged else ["REML did not converge, so the variances are rough."]
        components = self.components()
        if components["additive"] + components.get("dominance", 0) < 1e-3 * components["residual"]:
            doubts.append(
                f"The markers explain next to none of the variance of {self.trait}, so the order "
                "of new lines means little."
            )
        return doubts

    def state(self) -> State:
        return to_state(self)

    def main_effects(self) -> dict[str, float]:
        """The variance that each term on lines gives, where Σ is 1, in the trait's units."""
        unit, variances = self.scale**2, self.lines.variances
        return {name: unit * variances[name] * its for name, its in self.line_variances.items()}

    def noise(self) -> dict[str, float]:
        """The variances that belong to one trial's plots, in the trait's units."""
        cells = {"line:environment": self.cell_variance} if self.cell_variance else {}
        noise = cells | {"residual": float(self.residuals.mean())}
        return {name: its * self.scale**2 for name, its in noise.items()}

    def components_section(self, text: str) -> Section:
        """The table of `components`."""
        components = pd.Series(self.components(), name="variance").rename_axis("source")
        table = components.reset_index().assign(share=components.to_numpy() / components.sum())
        return Section("Variance components", f"The variance of one record. {text}", table)

    def _design(self, records: Records) -> tuple[Floats, Indices]:
        """The distinct rows of X, as `FixedEffects` has them, and which is each record's."""
        names = [name for its in self.fixed.factors for name in its.columns]
        given = [records.labels(name) for name in names if records.find(name)]
        numbers = [records.numbers(name) for name in self.fixed.covariates if records.find(name)]
        codes = [np.zeros(len(records), int), *(pd.factorize(its)[0] for its in (*given, *numbers))]
        _, first, kind = np.unique(codes, return_index=True, return_inverse=True, axis=1)
        columns = (attrs.evolve(self.fixed, coefficients=one) for one in self.fixed_basis.T)
        distinct = records.take(first)
        return np.column_stack([column.predict(distinct)[0] for column in columns]), kind.ravel()


def _unlogged(logs: Prediction, centre: float) -> Prediction:
    """In the trait's own units, where ``predicted`` is a median."""
    assert logs.low is not None and logs.high is not None
    assert logs.sd is not None and logs.additive is not None
    level = logs.predicted - logs.gebv
    predicted, low, high, level, inherited = centre * np.exp(
        np.array([logs.predicted, logs.low, logs.high, level, level + logs.additive]) / centre
    )
    sd, additive = logs.sd * predicted / centre, inherited - level
    return attrs.evolve(
        logs,
        predicted=predicted,
        gebv=predicted - level,
        low=low,
        high=high,
        sd=sd,
        additive=additive,
    )
