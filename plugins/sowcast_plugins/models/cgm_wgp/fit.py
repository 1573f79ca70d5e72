"""A fitted CGM-WGP: posterior draws, and predictions from them in any environment.

A prediction is the mean over draws of the crop model's output, not its output at the mean traits.

The reliability is 1 − sd² over the variance that the line's deviation has under the prior of the
marker effects. A GEBV's additive part is linear in the dosages, so a cross has its parents' mean.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from sowcast.interfaces import (
    Dataset,
    Environment,
    Fit,
    FixedEffects,
    Floats,
    Genotypes,
    Job,
    Posterior,
    Prediction,
    Records,
    Section,
    State,
    check_axes,
    to_state,
    with_interval,
)
from sowcast_plugins.models.cgm_wgp.builder import ProblemBuilder
from sowcast_plugins.models.cgm_wgp.draws import CropDraws, LineDraws
from sowcast_plugins.models.cgm_wgp.observing import Observer
from sowcast_plugins.models.cgm_wgp.random_factors import RandomFactor
from sowcast_plugins.models.cgm_wgp.summary import Report
from sowcast_plugins.models.cgm_wgp.trial import Trial, environments_of

_LINES_AT_ONCE = 1024


@attrs.frozen(eq=False)
class CropFit(Fit):
    """What ``cgm-wgp`` learned."""

    trait: str
    observer: Observer = attrs.field(metadata={"saved": False})
    draws: CropDraws
    fixed: Sequence[FixedEffects]
    """One for each measure, or none."""
    se: str | None
    report: Report
    random: Sequence[RandomFactor] = ()
    training_traits: pd.DataFrame | None = None
    """`line_traits` of the training lines."""

    def __attrs_post_init__(self) -> None:
        lengths = {
            "traits": len(self.observer.crop.traits),
            "measures": len(self.observer.measures),
        }
        check_axes(self.draws, lengths | {"predictors": sum(lengths.values()), "dimensions": 3})
        if self.fixed:
            check_axes(self.draws.effects["fixed"], {"rank": len(self.fixed[0].coefficients)})

    @classmethod
    def of(
        cls,
        builder: ProblemBuilder,
        posterior: Posterior,
        sampler: str,
        job: Job,
        *,
        shareable: bool,
    ) -> CropFit:
        """Keep what prediction needs from a sampler's draws."""
        trial, draws = builder.trial, CropDraws.of(builder, posterior.draws, job.rng("remainders"))
        report = Report.of(builder, posterior, draws, sampler)
        terms, fixed = trial.terms, list(_fixed(builder, draws))
        effects, random = dict(draws.effects), []
        for term in terms.random:
            its = effects.pop(f"random {term}")
            random.append(RandomFactor.of(term, trial.data.records, its.coefficients, its.sd))
        draws = attrs.evolve(draws, effects=effects)
        table = _training_traits(trial, draws)
        if shareable:
            # The seed is public, and draws whose random numbers are known give the genotypes away.
            secret = hashlib.sha256(trial.data.genotypes.take_lines(trial.lines).calls.tobytes())
            draws = draws.anonymised(job.rng(secret.hexdigest()))
        return cls(terms.trait, trial.observer, draws, fixed, terms.se, report, random, table)

    def shareable(self, job: Job) -> CropFit | None:
        """Without the training lines' own effects, traits and curves."""
        if not self.draws.anonymous:
            return None
        return attrs.evolve(
            self,
            draws=attrs.evolve(self.draws, own=None),
            report=attrs.evolve(self.report, curves={"values": {}}),
            random=[factor.without_levels() for factor in self.random],
            training_traits=None,
        )

    def dated_columns(self) -> Sequence[str]:
        return [each.column for each in self.observer.measures if each.stage and not each.direct]

    def line_traits(self, genotypes: Genotypes) -> Mapping[str, Prediction]:
        blocks = np.split(
            np.arange(len(genotypes.lines)),
            range(_LINES_AT_ONCE, len(genotypes.lines), _LINES_AT_ONCE),
        )
        lines = (self.draws.of_lines(genotypes.take_lines(rows)) for rows in blocks)
        figures = [self.draws.of_traits(its.predictors, its.distances) for its in lines]
        return _by_trait(self.observer, self.draws, np.concatenate(figures, axis=2))

    def tables(self) -> Mapping[str, pd.DataFrame]:
        return {} if self.training_traits is None else {"line_traits": self.training_traits}

    def predict(self, cases: Dataset) -> Mapping[str, Prediction]:
        names, measures = environments_of(cases), self.observer.measures
        fields = {name: _Field.of(self, cases.environment(name)) for name in pd.unique(names)}
        lines, line_of_case = np.unique(cases.line_of_record, return_inverse=True)
        figures = np.empty((8, len(measures), len(names)))
        for start in range(0, len(lines), _LINES_AT_ONCE):
            block = lines[start : start + _LINES_AT_ONCE]
            drawn = self.draws.of_lines(cases.genotypes.take_lines(block))
            inside = np.flatnonzero((start <= line_of_case) & (line_of_case < start + len(block)))
            for name, places in pd.Series(inside).groupby(names[inside]).indices.items():
                chosen = line_of_case[inside[places]] - start
                figures[:, :, inside[places]] = fields[name].figures(drawn.take(chosen))
        return {
            measure.column: self._prediction(place, figures[:, place], cases.records)
            for place, measure in enumerate(measures)
        }

    def _prediction(self, measure: int, figures: Floats, records: Records) -> Prediction:
        predicted, variance, gebv, additive, sd, reliability, noise, immature = figures
        if measure == 0 and self.se:
            own = records.numbers(self.se) if records.find(self.se) else np.nan
            noise = noise * np.nan_to_num(own, nan=self.report.typical_se) ** 2
        variance = variance + noise
        if self.fixed:
            effect, unknown = self.fixed[measure].predict(records)
            predicted, variance = predicted + effect, variance + unknown
        for factor in self.random:
            effect, unknown = factor.predict(records, measure)
            predicted, variance = predicted + effect, variance + unknown
        matures = any(output.name == "maturity" for output in self.observer.crop.outputs)
        return attrs.evolve(
            with_interval(predicted, gebv, variance),
            additive=additive,
            sd=sd,
            reliability=reliability,
            immature=immature if matures else None,
        )

    def state(self) -> State:
        return to_state(self)

    def summary(self) -> dict[str, Any]:
        return dict(self.report.summary)

    def doubts(self) -> Sequence[str]:
        return list(self.report.doubts)

    def sections(self) -> Sequence[Section]:
        return self.report.sections()


@attrs.frozen(eq=False)
class _Field:
    """One environment, with the training lines grown in it. Arrays are measures × 1 × draws."""

    fit: CropFit
    season: Any
    effect: Floats
    level_variance: Floats
    noise: Floats
    training_mean: Floats
    genetic_variance: Floats
    average_effects: Floats
    """Measures × predictors × draws."""

    @classmethod
    def of(cls, fit: CropFit, environment: Environment) -> _Field:
        season = fit.observer.prepare(environment)
        training, _ = fit.draws.grow(fit.observer, season, fit.draws.population)
        unselected, _ = fit.draws.grow(fit.observer, season, fit.draws.unselected)
        effect, level_variance, noise = fit.draws.of_environment(environment, fit.observer, season)
        variance = unselected.var(axis=1, ddof=1, keepdims=True).mean(axis=2)
        mean = training.mean(axis=1, keepdims=True)
        own = effect[:, None], level_variance[:, None], noise[:, None]
        return cls(fit, season, *own, mean, variance, fit.draws.average_effects(training))

    def figures(self, lines: LineDraws) -> Floats:
        """The mean, its variance, gebv, its additive part, sd, reliability, noise and the chance
        of not maturing."""
        predictors, inherited, distances = lines
        values, immature = self.fit.draws.grow(self.fit.observer, self.season, predictors)
        level, deviation = values + self.effect, values - self.training_mean
        unemulated = self.fit.observer.error_variance(self.season)[:, None]
        error, genetic = deviation.var(axis=2) + unemulated, self.genetic_variance * distances
        reliability = 1 - error / np.maximum(genetic + unemulated, 1e-300)
        reliability *= self.fit.draws.informed
        variance = level.var(2) + self.level_variance + unemulated
        additive = (self.average_effects.swapaxes(0, 1) @ inherited.mT).sum(0) / values.shape[2]
        figures = level.mean(2), variance, deviation.mean(2), additive, error**0.5
        return np.array(np.broadcast_arrays(*figures, reliability.clip(0, 1), self.noise, immature))


def _by_trait(observer: Observer, draws: CropDraws, figures: Floats) -> dict[str, Prediction]:
    """From the figures of `CropDraws.of_traits`."""
    found = {}
    for place, trait in enumerate(observer.crop.traits):
        mean, deviation, sd, reliability = figures[:, place]
        errors = {"sd": sd, "reliability": reliability} if place in draws.genetic else {}
        found[trait.name] = Prediction(mean, deviation, **errors)
    return found


def _training_traits(trial: Trial, draws: CropDraws) -> pd.DataFrame:
    columns: dict[str, Any] = {"id": trial.data.genotypes.lines[trial.lines]}
    figures = draws.of_traits(draws.population, np.ones(len(trial.lines)))
    for name, its in _by_trait(trial.observer, draws, figures).items():
        columns |= {name: its.predicted} | ({} if its.sd is None else {f"{name}_se": its.sd})
    return pd.DataFrame(columns).sort_values("id", ignore_index=True)


def _fixed(builder: ProblemBuilder, draws: CropDraws) -> Iterator[FixedEffects]:
    """Each measure's mean fixed effects, shifted to average zero over the training records."""
    if design := builder.design:
        for coefficients in draws.effects["fixed"].coefficients.mean(axis=2, dtype=float).T:
            coefficients = coefficients / builder.column_scales
            coefficients[: len(design.factors[0].levels)] -= (design.matrix @ coefficients).mean()
            yield design.effects(coefficients)
