"""A fitted reaction norm: any line in any weather."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any

import attrs
import numpy as np

from sowcast.interfaces import Dataset, Floats, Section, State, fixed_effects_section
from sowcast.linalg import project
from sowcast_plugins.mixed.grid.fit import GridFit, Places
from sowcast_plugins.models.migrations import relationship_from_version_1
from sowcast_plugins.models.reaction_norm.climate import Climate, EnvironmentKernels

FEW_ENVIRONMENTS = 8


@attrs.frozen(kw_only=True, eq=False)
class ReactionNormFit(GridFit):
    """It has two variances for each of the `EnvironmentKernels`."""

    climate: Climate
    interactions: Annotated[Floats, "kernels"]
    """As multiples of the lines' main effect."""
    departures: Annotated[Floats, "environments"] = attrs.field()
    """How far each trial's own interaction is above that of "trial", which is their mean."""
    levels: Annotated[Floats, "kernels"]
    """Of the environments' own effects."""

    @departures.default
    def _all_alike(self) -> Floats:
        return np.zeros(len(self.residuals))

    def places(self, cases: Dataset, names: Sequence[str]) -> Places:
        others = Climate.of([cases.environment(name) for name in names], self.climate.stages)
        kernels, own = self.climate.compare(others), np.array(self.climate.diagonal(others))
        cross = np.tensordot([self.interactions, self.levels], kernels, 1)
        levels, unknown = project(cross[1], self.levels @ own, self.effects.environment_projection)
        # A variance that is estimated from n sites is on average 1 + 2/n times its likeliest value.
        unknown *= 1 + 2 / self.climate.sites
        mean = self.residuals.mean()
        unknown += mean + kernels.trial @ (self.residuals - mean)
        departures = kernels.trial * self.departures
        interaction = 1 + self.interactions @ own + departures.sum(axis=1)
        return Places(1 + cross[0] + departures, interaction, levels, unknown)

    def components(self) -> dict[str, float]:
        main, sizes = self.main_effects(), np.mean(self.climate.diagonal(self.climate), axis=1)
        names = [name.replace("_", " ") for name in EnvironmentKernels._fields]
        sources = [f"line × {name}" for name in names] + names
        variances = np.outer([sum(main.values()), self.scale**2], sizes)
        variances *= self.interactions, self.levels
        pairs = zip(sources, variances.ravel().tolist(), strict=True)
        return main | {source: its for source, its in pairs if its} | self.noise()

    def summary(self) -> dict[str, Any]:
        ends = [round(end) for end in self.climate.stages.ends]
        return super().summary() | {"log_scale": self.log_centre is not None, "stage_ends": ends}

    def doubts(self) -> Sequence[str]:
        if (count := len(self.climate.names)) >= FEW_ENVIRONMENTS:
            return super().doubts()
        return [
            f"reaction-norm learns the response to weather from the differences between "
            f"environments, and has only {count}. In other weather it is little more than GBLUP.",
            *super().doubts(),
        ]

    def sections(self) -> Sequence[Section]:
        text = (
            "'weather' is what environments with like weather share, 'site' what those in one "
            "place share, and 'trial' what is an environment's own. 'day length' and 'warmth' are "
            "slopes on those of the early season."
        )
        if self.log_centre is not None:
            text += (
                f" The model is of the logarithm of {self.trait}, so variances and effects are as "
                f"they would be at a value of {self.log_centre:.4g}."
            )
        return [self.components_section(text), fixed_effects_section(self.fixed)]


def from_version_1(state: State) -> State:
    """It had no slopes on day length and warmth, no line's own effect, and one residual."""
    variances, old, effects = state.pop("variances"), state.pop("covariances"), state["effects"]
    count, kernels = len(state["climate"]["names"]), EnvironmentKernels._fields
    state["climate"]["drivers"] = np.full((count, 2), np.nan)
    lines = {
        "variances": {name: variances[name] for name in old},
        "relationships": {name: relationship_from_version_1(old[name]) for name in old},
        "ids": None,
        "projection": effects.pop("line_projection"),
        "centre": effects.pop("centre"),
        "genetic": effects.pop("genetic"),
    }
    effects["mean_line"] = lines["centre"] @ lines["genetic"]
    return state | {
        "lines": lines,
        "interactions": np.array([variances.get(f"by_{name}", 0.0) for name in kernels]),
        "levels": np.array([variances.get(name, 0.0) for name in kernels]),
        "residuals": np.full(count, variances["residual"]),
        "cell_variance": 0.0,
        "log_centre": None,
        "converged": True,
    }
