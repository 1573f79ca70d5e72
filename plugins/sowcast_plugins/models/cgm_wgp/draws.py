"""Posterior draws of the effects, extended to lines and environments outside the training data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from sowcast.interfaces import Environment, Floats, Genotypes, Particles, State
from sowcast_plugins.models.cgm_wgp.assembly import Assembly
from sowcast_plugins.models.cgm_wgp.effects import Effects, Extras, expand
from sowcast_plugins.models.cgm_wgp.observing import Observer
from sowcast_plugins.models.cgm_wgp.spaces import (
    LineCoordinates,
    MarkerCoordinates,
    SiteCoordinates,
    restore_space,
)


@attrs.frozen(eq=False)
class EffectDraws:
    """Draws of one block of effects."""

    channels: list[int]
    coefficients: Floats
    """Rank × channels × draws."""
    sd: Floats
    """Channels × draws."""
    normals: Floats
    """Channels × draws, for what lies outside the basis. All lines share them, so that a line
    scores the same alone as in a batch."""

    @classmethod
    def of(
        cls, effects: Effects, latents: Floats, extras: Extras, rng: np.random.Generator
    ) -> EffectDraws:
        """Each draw gets its own learned sd, given its effects: a sampler may have held it fixed,
        and the sd of a few sites is far from known."""
        coefficients, count = effects.coefficients(latents, extras), latents.shape[1]
        sd: Floats = effects.sd(extras) * np.ones(count)
        if effects.spreads.learned:
            sd = effects.draw_sd(latents, extras, rng)
        normals = _balanced_normals(len(effects.channels), count, rng)
        return cls(effects.channels, coefficients.astype(np.float32), sd, normals)

    def add_to(self, channels: Floats, coordinates: Floats, remainders: Floats) -> None:
        """Add the effects of some lines or environments to channels × those × draws."""
        typical_sd = np.sqrt(np.mean(self.sd**2, axis=1, keepdims=True))
        values = expand(coordinates, self.coefficients.astype(float))
        values += np.sqrt(remainders)[:, None, None] * (typical_sd * self.normals)
        channels[self.channels] += values.swapaxes(0, 1)


@attrs.frozen(eq=False, slots=False)
class CropDraws:
    """All that is needed to simulate any line anywhere, once for each draw."""

    centre: Floats
    """Channels × draws: the population's mean traits, then the bias of each measure."""
    effects: Mapping[str, EffectDraws]
    spaces: Mapping[str, tuple[LineCoordinates | MarkerCoordinates, Floats]]
    environments: Sequence[str]
    sites: SiteCoordinates | None
    noise: Floats
    """Measures × environments: the mean residual variances."""
    seeds: NDArray[np.uint64]
    calibration: tuple[Floats, Floats] | None
    """If the mean traits were settled beforehand: draws of them, and of the crop model's mean
    output over the training environments."""

    @classmethod
    def of(cls, assembly: Assembly, particles: Particles, rng: np.random.Generator) -> CropDraws:
        """Turn a sampler's particles into effects."""
        problem, count, extras = assembly.problem, len(particles), particles.extras
        effects = {
            each.name: EffectDraws.of(each, particles.latents[rows], extras, rng)
            for each, rows in zip(problem.effects, problem.rows, strict=True)
        }
        centre = np.append(problem.means, np.zeros(len(problem.observed)))[:, None] * np.ones(count)
        if means := effects.pop("means", None):
            centre[means.channels] += means.coefficients[0]
        trial, traits = assembly.trial, assembly.calibration
        return cls(
            centre,
            effects,
            {name: space for name, space in assembly.spaces.items() if name in effects},
            [_identity(trial.data.environment(name)) for name in trial.seasons],
            assembly.sites[0] if assembly.sites and "sites" in effects else None,
            np.mean(problem.noise.sd(extras) ** 2, axis=2),
            rng.integers(2**64, size=count, dtype=np.uint64),
            None if traits is None else (traits, trial.mean_output(traits)),
        )

    @cached_property
    def training(self) -> Floats:
        """The training lines' channels × lines × draws."""
        return self._channels({n: (x, np.zeros(len(x))) for n, (_, x) in self.spaces.items()})

    def of_lines(self, genotypes: Genotypes) -> tuple[Floats, Floats]:
        """Channels × lines × draws, and each line's prior variance over a training line's."""
        located = {name: space.coordinates(genotypes) for name, (space, _) in self.spaces.items()}
        name = next(iter(located))
        (coordinates, remainders), training = located[name], self.spaces[name][1]
        squares = ((coordinates - training.mean(axis=0)) ** 2).sum(axis=1) + remainders
        return self._channels(located), squares / max(training.var(axis=0).sum(), 1e-12)

    @cached_property
    def unselected(self) -> Floats:
        """The channels of typical lines whose effects are drawn from the prior."""
        channels, rng = (
            np.repeat(self.centre[:, None], 16, axis=1),
            np.random.default_rng(self.seeds),
        )
        for name, (_, training) in self.spaces.items():
            effects = self.effects[name]
            normals = rng.normal(size=channels[effects.channels].shape)
            channels[effects.channels] += (
                training.var(axis=0).sum() ** 0.5 * effects.sd[:, None] * normals
            )
        return channels

    def of_environment(
        self, environment: Environment, observer: Observer, season: Any
    ) -> tuple[Floats, Floats, Floats]:
        """Its deviation (measures × draws), a further variance of its level, and its residual
        variances. A new environment takes them from their priors."""
        channels, doubt = np.zeros_like(self.centre)[:, None], np.zeros(len(self.noise))
        seen = np.array(self.environments) == _identity(environment)
        if effects := self.effects.get("environments"):
            effects.add_to(channels, 1.0 * seen[None], np.array([1.0 - seen.any()]))
        if self.sites:
            self.effects["sites"].add_to(channels, *self.sites.coordinates(environment))
        if self.calibration and not seen.any():
            traits, training_level = self.calibration
            doubt = (observer.grow(season, traits) - training_level).var(axis=1)
        noise = self.noise[:, seen] if seen.any() else self.noise
        return channels[-len(self.noise) :, 0], doubt, noise.mean(axis=1)

    def grow(self, observer: Observer, season: Any, channels: Floats) -> tuple[Floats, Floats]:
        """Measures × lines × draws, and each line's chance of not being mature at the end."""
        traits, added = np.split(channels, [len(channels) - len(self.noise)])
        outputs = observer.outputs(season, traits, self.seeds)
        late = observer.crop.unreached(season, outputs).get("maturity", np.zeros((1, 1)))
        return observer.measured(traits, outputs) + added, late.mean(axis=1)

    def state(self) -> State:
        """What `restore` needs."""
        return attrs.asdict(self, recurse=False) | {
            "effects": {name: attrs.asdict(each) for name, each in self.effects.items()},
            "sites": self.sites and attrs.asdict(self.sites),
            "spaces": {
                name: {"space": space.state(), "training": training}
                for name, (space, training) in self.spaces.items()
            },
        }

    @classmethod
    def restore(cls, state: State) -> CropDraws:
        """Rebuild the draws from their `state`."""
        effects = {name: EffectDraws(**each) for name, each in state["effects"].items()}
        spaces = {
            name: (restore_space(each["space"]), each["training"])
            for name, each in state["spaces"].items()
        }
        sites = state["sites"] and SiteCoordinates(**state["sites"])
        rebuilt: State = {"effects": effects, "spaces": spaces, "sites": sites}
        return cls(**state | rebuilt)

    def _channels(self, located: Mapping[str, tuple[Floats, Floats]]) -> Floats:
        lines = len(next(iter(located.values()))[0])
        channels = np.repeat(self.centre[:, None], lines, axis=1)
        for name, (coordinates, remainders) in located.items():
            self.effects[name].add_to(channels, coordinates, remainders)
        return channels


def _identity(environment: Environment) -> str:
    """A name that is used again for another season is a new environment."""
    return f"{environment.name} sown {environment.sowing_date}"


def _balanced_normals(rows: int, count: int, rng: np.random.Generator) -> Floats:
    """Normals in mirrored pairs, scaled to variance 1, so that few draws add no bias."""
    half = rng.standard_normal((rows, -(-count // 2)))
    normals = np.stack([half, -half], axis=2).reshape(rows, -1)[:, :count]
    return np.asarray(
        (normals - normals.mean(axis=1, keepdims=True)) / normals.std(axis=1, keepdims=True)
    )
