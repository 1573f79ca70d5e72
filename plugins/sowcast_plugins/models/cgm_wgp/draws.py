"""Posterior draws of the effects, extended to lines and environments outside the training data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, NamedTuple

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sowcast.interfaces import Environment, Floats, Genotypes, Indices, Labels, Particles
from sowcast_plugins.models.cgm_wgp.builder import ProblemBuilder
from sowcast_plugins.models.cgm_wgp.effect_draws import EffectDraws
from sowcast_plugins.models.cgm_wgp.line_effects import LineEffects
from sowcast_plugins.models.cgm_wgp.observing import Observer
from sowcast_plugins.models.cgm_wgp.spaces import GenomicSpace, LineCoordinates, SiteCoordinates
from sowcast_plugins.models.cgm_wgp.trends import TrendCoordinates

_LEAST_EXPLAINED = 0.05


@attrs.frozen(eq=False)
class CalibratedMeans:
    """The population's mean traits, where they were settled beforehand."""

    traits: Annotated[Floats, "traits × calibration draws"]
    outputs: Annotated[Floats, "measures × calibration draws"]
    """The crop model's mean output over the training environments."""


@attrs.frozen(eq=False)
class OwnEffects:
    """The part of each training line that lies outside the markers."""

    lines: Annotated[Labels, "training lines"]
    values: Annotated[Floats, "training lines × own predictors × draws"]


class LineDraws(NamedTuple):
    """Draws for some lines."""

    predictors: Floats
    """Predictors × lines × draws."""
    inherited: Floats
    """The same without dominance and the lines' own effects, less the training lines' mean."""
    distances: Floats
    """Each line's prior variance over a training line's."""

    def take(self, lines: Indices) -> LineDraws:
        """Some of them."""
        return LineDraws(self.predictors[:, lines], self.inherited[:, lines], self.distances[lines])


@attrs.frozen(eq=False, slots=False)
class CropDraws:
    """All that is needed to simulate any line anywhere, once for each draw."""

    centre: Annotated[Floats, "predictors × draws"]
    """The population's mean traits, then the bias of each measure."""
    effects: Mapping[str, EffectDraws]
    spaces: Mapping[str, GenomicSpace]
    environments: Annotated[Sequence[str], "environments"]
    sites: SiteCoordinates | None
    noise: Annotated[Floats, "measures × environments"]
    """The mean residual variances."""
    seeds: Annotated[NDArray[np.uint64], "draws"]
    calibration: CalibratedMeans | None
    population: Annotated[Floats, "predictors × members × draws"]
    """The training lines or, if ``anonymous``, stand-ins with their mean and covariance."""
    outside: float = 0.0
    """The variance of a line's own part, over that which the markers give."""
    own: OwnEffects | None = None
    anonymous: bool = False
    """Whether nothing but ``own`` tells of any training line."""
    informed: bool = True
    """Whether the records tell lines apart. If not, a reliability is only the draws' noise."""
    trends: TrendCoordinates | None = None

    def __attrs_post_init__(self) -> None:
        ranks = {name: len(its.centre) for name, its in self.spaces.items()}
        ranks |= {"environments": len(self.environments)}
        ranks |= {"sites": self.sites.projection.shape[1]} if self.sites else {}
        for name, effects in self.effects.items():
            if len(effects.coefficients) != ranks.get(name, len(effects.coefficients)):
                raise ValueError(f"the effects of {name} do not fit their coordinates")

    @classmethod
    def of(
        cls, builder: ProblemBuilder, particles: Particles, rng: np.random.Generator
    ) -> CropDraws:
        """Turn a sampler's particles into effects."""
        problem, count, extras = builder.problem, len(particles), particles.extras
        effects = {
            each.name: EffectDraws.of(each, particles.latents[rows], extras, rng)
            for each, rows in zip(problem.effects, problem.rows, strict=True)
        }
        centre = np.append(problem.means, np.zeros(len(problem.observed)))[:, None] * np.ones(count)
        if means := effects.pop("means", None):
            centre[means.predictors] += means.coefficients[0]
        trial, traits = builder.trial, builder.calibration
        population = np.repeat(centre[:, None], len(trial.lines), axis=1)
        for each in problem.effects:
            if each.genomic:
                effects[each.name].add_to(population, each.basis.__matmul__, np.zeros(1))
        outside, own = 0.0, None
        if isinstance(lines := problem.effects[-1], LineEffects):
            whole, outside = effects[lines.name], lines.rho(extras)
            marked, rest = lines.split(
                whole.coefficients, extras, partial(whole.prior_draws, rng=rng)
            )
            effects[lines.name] = attrs.evolve(whole, coefficients=marked.astype(np.float32))
            if outside:
                own = OwnEffects(trial.data.genotypes.lines[trial.lines], rest.astype(np.float32))
        return cls(
            centre,
            effects,
            {
                name: GenomicSpace.of(*its)
                for name, its in builder.spaces.items()
                if name in effects
            },
            [_identity(trial.data.environment(name)) for name in trial.seasons],
            builder.sites[0] if builder.sites and "sites" in effects else None,
            np.mean(problem.noise.sd(extras) ** 2, axis=2),
            rng.integers(2**64, size=count, dtype=np.uint64),
            None if traits is None else CalibratedMeans(traits, trial.mean_output(traits)),
            population,
            outside,
            own,
            informed=not builder.learn_genetic_sd or _explained(population) > _LEAST_EXPLAINED,
            trends=builder.trends[0] if builder.trends else None,
        )

    def anonymised(self, rng: np.random.Generator) -> CropDraws:
        """With draws of the markers' effects in place of the training lines' coordinates."""
        effects = dict(self.effects)
        for name, its in self.spaces.items():
            if isinstance(its.space, LineCoordinates):
                effects[name] = effects[name].by_markers(its.space, rng)
        spaces = {name: its.by_markers() for name, its in self.spaces.items()}
        population = _stand_ins(self.population, rng)
        return attrs.evolve(
            self, effects=effects, spaces=spaces, population=population, anonymous=True
        )

    def of_lines(self, genotypes: Genotypes) -> LineDraws:
        """The predictors of any lines."""
        additive = np.repeat(self.centre[:, None], len(genotypes.lines), axis=1)
        rest = np.zeros_like(additive)
        outside = np.full(len(genotypes.lines), self.outside)
        if self.own:
            rows = pd.Index(self.own.lines).get_indexer(pd.Index(genotypes.lines))
            known = np.flatnonzero(rows >= 0)
            own = self.own.values[rows[known]].swapaxes(0, 1)
            rest[np.array(self.effects["lines"].predictors)[:, None], known] += own
            outside[known] = 0
        distances = []
        for name, its in self.spaces.items():
            lines = its.space.locate(genotypes)
            remainders = lines.remainders + outside * (name == "lines")
            part = rest if name == "dominance" else additive
            self.effects[name].add_to(part, lines.times, remainders)
            distances.append(
                (its.distances(lines) + self.outside) / max(self._variance(name), 1e-12)
            )
        inherited = additive - self.population.mean(axis=1, keepdims=True)
        return LineDraws(additive + rest, inherited, distances[0])

    def of_traits(self, predictors: Floats, distances: Floats) -> Floats:
        """From `LineDraws`, four figures × predictors × lines: the mean, its deviation from the
        training lines' mean, and that deviation's sd and reliability."""
        deviations = predictors - self.population.mean(axis=1, keepdims=True)
        prior = self.unselected.var(axis=1, ddof=1).mean(axis=1)[:, None] * distances
        error = deviations.var(axis=2)
        reliability = (1 - error / np.maximum(prior, 1e-300)).clip(0, 1)
        return np.array([predictors.mean(axis=2), deviations.mean(axis=2), error**0.5, reliability])

    @property
    def genetic(self) -> list[int]:
        """The predictors in which lines differ."""
        return sorted({place for name in self.spaces for place in self.effects[name].predictors})

    @cached_property
    def unselected(self) -> Floats:
        """The predictors of typical lines whose effects are drawn from the prior."""
        predictors, rng = (
            np.repeat(self.centre[:, None], 16, axis=1),
            np.random.default_rng(self.seeds),
        )
        for name in self.spaces:
            effects = self.effects[name]
            normals = rng.normal(size=predictors[effects.predictors].shape)
            mixed = np.tensordot(effects.correlation_root, normals, 1)
            predictors[effects.predictors] += (
                self._variance(name) ** 0.5 * effects.sd[:, None] * mixed
            )
        return predictors

    def of_environment(
        self, environment: Environment, observer: Observer, season: Any
    ) -> tuple[Floats, Floats, Floats]:
        """Its deviation (measures × draws), a further variance of its level, and its residual
        variances. A new environment takes them from their priors."""
        predictors, level_variance = np.zeros_like(self.centre)[:, None], np.zeros(len(self.noise))
        seen = np.array(self.environments) == _identity(environment)
        if effects := self.effects.get("environments"):
            effects.add_to(predictors, (1.0 * seen).__matmul__, np.array([1.0 - seen.any()]))
        if self.sites:
            coordinates, remainder = self.sites.coordinates(environment)
            self.effects["sites"].add_to(predictors, coordinates.__matmul__, remainder)
        if self.trends:
            coordinates = self.trends.coordinates(observer, environment, season)
            self.effects["trends"].add_to(predictors, coordinates.__matmul__, np.zeros(1))
        if self.calibration and not seen.any():
            traits, training_level = self.calibration.traits, self.calibration.outputs
            level_variance = (observer.grow(season, traits) - training_level).var(axis=1)
        noise = self.noise[:, seen] if seen.any() else self.noise
        return predictors[-len(self.noise) :, 0], level_variance, noise.mean(axis=1)

    def grow(self, observer: Observer, season: Any, predictors: Floats) -> tuple[Floats, Floats]:
        """Measures × lines × draws, and each line's chance of not being mature at the end."""
        traits, added = np.split(predictors, [len(predictors) - len(self.noise)])
        outputs = observer.outputs(season, traits, self.seeds)
        late = observer.crop.unreached(season, outputs).get("maturity", np.zeros((1, 1)))
        return observer.measured(traits, outputs) + added, late.mean(axis=1)

    def average_effects(self, values: Floats) -> Floats:
        """Measures × predictors × draws: what a unit of each predictor adds to a measure.

        These are Fisher's average effects: the slopes of the `population`'s ``values``, as `grow`
        gives them, on its traits. The crop model's curvature is epistasis, and is left out.
        """
        count = len(self.noise)
        grown = values - self.population[-count:]
        slopes = np.einsum("dtl,mld->mtd", self._regression, grown - grown.mean(1, keepdims=True))
        return np.hstack([slopes, np.eye(count)[..., None].repeat(slopes.shape[2], axis=2)])

    @cached_property
    def _regression(self) -> Floats:
        """Draws × traits × members, from the population's values to their slopes on its traits."""
        traits = self.population[: -len(self.noise)].T
        sd = traits.std(axis=1, keepdims=True)
        sd = np.where(np.isin(range(sd.shape[2]), self.genetic) & (sd > 0), sd, np.inf)
        scaled = (traits - traits.mean(axis=1, keepdims=True)) / sd
        return np.asarray(np.linalg.pinv(scaled, rtol=1e-4) / sd.mT)

    def _variance(self, name: str) -> float:
        """Among the training lines, for effects of variance 1."""
        return self.spaces[name].variance + self.outside * (name == "lines")


def _identity(environment: Environment) -> str:
    """A name that is used again for another season is a new environment."""
    return f"{environment.name} sown {environment.sowing_date}"


def _explained(lines: Floats) -> float:
    """The share of the lines' variance that their posterior means have, summed over predictors."""
    total = lines.var(axis=1).mean(axis=1)
    varying = np.ptp(lines, axis=1).any(axis=1)
    return float(np.sum(lines.mean(axis=2).var(axis=1)[varying] / total[varying]))


def _stand_ins(lines: Floats, rng: np.random.Generator) -> Floats:
    """A few made-up lines with exactly the mean and covariance of the real ones, in each draw."""
    by_draw = lines.transpose(2, 0, 1)
    (count, predictors, _), mean = by_draw.shape, by_draw.mean(axis=2, keepdims=True)
    values, vectors = np.linalg.eigh((by_draw - mean) @ (by_draw - mean).mT / lines.shape[1])
    pairs = max(16, predictors)
    white = np.linalg.qr(rng.standard_normal((count, pairs, predictors)))[0].mT * pairs**0.5
    half = vectors * np.sqrt(values.clip(0))[:, None] @ white
    return np.ascontiguousarray(np.concatenate([mean + half, mean - half], 2).transpose(1, 2, 0))
