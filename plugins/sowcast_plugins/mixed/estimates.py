"""A mixed model once its variances are estimated: what is left is a regression on the markers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import attrs
import numpy as np
import pandas as pd

from sowcast.interfaces import Floats
from sowcast_plugins.mixed import factors
from sowcast_plugins.mixed.absorbed import Absorbed
from sowcast_plugins.mixed.field_effects import FieldEffects, RandomEffects
from sowcast_plugins.mixed.fit import Components, OwnEffects
from sowcast_plugins.mixed.line_records import LineRecords
from sowcast_plugins.mixed.model import SCALE, MixedModel
from sowcast_plugins.mixed.search import estimate, with_trial_noise
from sowcast_plugins.mixed.spatial import Trend
from sowcast_plugins.mixed.stacked import Coding
from sowcast_plugins.mixed.structures import FLOOR, reported
from sowcast_plugins.mixed.terms import AcrossLines, OnLines, Scales, WithinLines


@attrs.frozen(eq=False, slots=False)
class Estimates:
    """The variances are those of the trait over the model's ``scale``."""

    model: MixedModel
    variances: Floats
    covariance: Floats
    log_likelihood: float | None
    """The restricted one in the trait's units, if all records gave the variances."""
    converged: bool

    @classmethod
    def of(cls, model: MixedModel) -> Estimates:
        """By REML."""
        found = estimate(model, rows := np.arange(len(model.observed)))
        log_likelihood = None
        if len(found.solution.residuals) == len(model.observed):
            log_likelihood = found.solution.log_likelihood + model.likelihood_constant
        model = with_trial_noise(model, found.solution, rows)
        return cls(model, found.variances, found.covariance, log_likelihood, found.converged)

    def variance(self, name: str) -> float:
        """Of a term on the lines, with the least that there can be for one that is not there."""
        known = dict(zip(self.model.labels, self.variances.tolist(), strict=True))
        return max(known.get((name, ""), 0), FLOOR)

    def coding(self, scale: float) -> Coding:
        """The columns beside the dosages, whose own relationship has this ``scale``."""
        additive = self.variance("additive") / scale
        weights = {
            name: (self.variance(name) / its.scale / additive) ** 0.5
            for name, its in self.model.relationships.items()
            if name != "additive"
        }
        return Coding(weights, self.model.coding.mean_deviation)

    @cached_property
    def absorbed(self) -> Absorbed:
        """All records, with all but the lines absorbed."""
        equations = self.model.equations(np.arange(len(self.model.observed)))
        return Absorbed.of(equations, self.variances)

    @cached_property
    def line_records(self) -> LineRecords:
        """What the marker effects are fitted to."""
        has_own = "line" in self.model.choice.terms
        return LineRecords.of(self.absorbed, self.variance("line") * has_own)

    def parts_of_fit(self, values: Floats) -> dict[str, Any]:
        """The fields of a `MixedFit` that follow from the lines' marker ``values``."""
        model, scale, records = self.model, self.model.scale, self.line_records
        own = records.own_effects(values / scale)
        _, effects = self.absorbed.residuals(
            model.observed - self.absorbed.incidence @ (values / scale + own)
        )
        table = pd.DataFrame({"effect": scale * own, "unknown": records.unknown_shares()})
        table = table.set_index(model.lines[0].genotypes.lines)
        tested = table.iloc[: None if records.line_variance else 0]
        return self.parts_given(effects, OwnEffects(records.line_variance * scale**2, tested))

    def parts_given(self, effects: Floats, own: OwnEffects) -> dict[str, Any]:
        """The same, from the ``effects`` of W and the lines' ``own``."""
        model, design = self.model, self.model.design
        fixed, random = np.split(model.scale * effects, [design.matrix.shape[1]])
        fitted = model.start.predict(model.data.records)[0] + design.matrix @ fixed
        return {
            "fixed": design.effects(design.coefficients(fitted)),
            "own": own,
            "field": self._field_effects(random),
            "components": self.components,
            "residual_variance": self.components.variances()["residual"],
            "squared_error": design.squared_error,
        }

    def warnings(self) -> Iterator[str]:
        """What users should know of the search and the fields."""
        model = self.model
        if not self.converged:
            yield "REML did not converge, so the variances are rough. Fit fewer random terms."
        if model.fields:
            yield from factors.spatial_warnings(model.data.records, model.trait.terms, model.fields)

    @cached_property
    def components(self) -> Components:
        """Each variance, and over the records the mean of those that differ by trial."""
        model, rows = self.model, []
        places = model.by_term(np.arange(len(self.variances), dtype=float))
        for term, own in places.items():
            units = np.eye(len(self.variances))[own.astype(int)]
            units *= 1 if isinstance(term, Scales) else model.scale**2
            if term is model.terms[-1]:
                units /= model.design.squared_error
            labels = list(term.labels)
            if isinstance(term, WithinLines) and len(labels) > 1:
                labels = [(labels[0][0], ""), *labels]
                units = np.vstack([np.bincount(term.variance) @ units / len(term.variance), units])
            for (name, trial), unit in zip(labels, units, strict=True):
                variance, se = (
                    unit @ reported(self.variances),
                    np.sqrt(unit @ self.covariance @ unit),
                )
                in_record = variance * self._in_a_record(term, name) if not trial else np.nan
                rows.append((name, trial, variance, se if variance else np.nan, in_record))
        words = model.choice.describe(model.trait.terms)
        if model.trial_noise is not None:
            noise = zip(model.trials[1], rows[-1][2] * model.trial_noise, strict=True)
            rows += [("residual", trial, variance, np.nan, np.nan) for trial, variance in noise]
            words += " by environment, with equal weights"
        table = pd.DataFrame(rows, columns=["term", "environment", "variance", "se", "in_a_record"])
        return Components(words, table, self.log_likelihood)

    def _in_a_record(self, term: object, name: str) -> float:
        """What a variance of 1 adds to the variance of a record."""
        model = self.model
        if isinstance(term, OnLines) and (relationship := model.relationships.get(name)):
            return relationship.variance_among()
        if isinstance(term, AcrossLines) and term.effects.rotation is not None:
            trend = name != "additive:environment"
            return np.nan if trend else float(np.mean(1 / term.effects.penalties))
        return model.design.squared_error if term is model.terms[-1] else 1.0

    def _field_effects(self, effects: Floats) -> FieldEffects:
        model, unit = self.model, self.model.scale**2
        trial, names = model.trials
        pev = unit * self.absorbed.pev()[model.design.matrix.shape[1] :]
        noise, random, trends = np.zeros(len(trial)), [], {}
        for term, variances in model.by_term(unit * self.variances).items():
            if isinstance(term, WithinLines):
                noise += variances[term.variance] * term.weights
            elif isinstance(term, AcrossLines):
                (own, effects), (errors, pev) = (
                    np.split(x, [len(term.effects.shared)]) for x in (effects, pev)
                )
                if isinstance(term, factors.Factor):
                    name, mean = term.labels[0][0], float(variances.mean())
                    random.append(RandomEffects(name, term.columns, term.levels, own, errors, mean))
                elif isinstance(term, factors.FieldTrend):
                    field = term.field
                    heights = field.surface.basis(field.places) @ own
                    trends[field.label] = Trend(field.surface, own, float(np.mean(heights**2)))
                else:
                    noise += variances[0] * self._in_a_record(term, term.labels[0][0])
        columns = (
            factors.field_columns(model.data.records, model.trait.terms) if trends else ((), ())
        )
        by_trial = np.bincount(trial, noise) / np.bincount(trial)
        differ = model.choice.residual != "common" or model.trial_noise is not None
        by_trial *= 1 if model.trial_noise is None else model.trial_noise
        return FieldEffects(
            noise=float(by_trial.mean() if differ else noise.mean()),
            noise_by_environment=dict(zip(names, by_trial.tolist(), strict=True)) if differ else {},
            scales={
                name: its
                for (term, name), its in zip(model.labels, self.variances.tolist(), strict=True)
                if term == SCALE
            },
            factors=random,
            trends=trends,
            field_columns=columns[0],
            axes=columns[1],
        )
