"""An external crop model's emulators, as an ordinary crop model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence

import attrs
import numpy as np

from sowcast.interfaces import (
    CropModel,
    Environment,
    ExternalCropModel,
    Floats,
    Job,
    Mask,
    Output,
    Trait,
    log,
    scoring_job,
)
from sowcast_plugins.emulation.design import Region, TraitSpace
from sowcast_plugins.emulation.experiment import Experiment, fingerprint
from sowcast_plugins.emulation.surface import Surface


@attrs.frozen(eq=False)
class Emulation:
    """What a saved model keeps of the program's runs. No run is of any line's own traits."""

    space: TraitSpace
    region: Region
    outputs: Sequence[str]
    spreads: Sequence[float | None]
    """For each output that is measured, the records' standard deviation, in the output's unit."""
    surfaces: Mapping[str, Surface]
    """For the training environments, by `fingerprint`."""


class _ProgramName:
    """An emulator goes by its program's name. It has none by which a user could choose it."""

    def __get__(self, emulator: Emulator | None, owner: type) -> str:
        return emulator.program.name if emulator else "emulator"


@attrs.frozen(eq=False)
class Emulator(CropModel):
    """Stands in for a program, which it runs only for an environment that it has not met."""

    name = _ProgramName()

    program: ExternalCropModel
    emulation: Emulation
    _met: dict[str, Surface] = attrs.field(factory=dict)

    @property
    def traits(self) -> tuple[Trait, ...]:
        return self.program.traits

    @property
    def outputs(self) -> tuple[Output, ...]:  # type: ignore[override]
        declared = {output.name: output for output in self.program.outputs}
        return tuple(declared[name] for name in self.emulation.outputs)

    def meet(self, environments: Iterable[Environment], job: Job) -> None:
        """Emulate those that are new, all at once, where the posterior lies."""
        saved = self.emulation
        known = {*saved.surfaces, *self._met}
        if new := [its for its in environments if fingerprint(its) not in known]:
            spreads = dict(zip(saved.outputs, saved.spreads, strict=True))
            experiment = Experiment(self.program, saved.space, spreads)
            experiment.include(new)
            surfaces = experiment.emulate(saved.region, job)
            for doubt in experiment.judge(surfaces):
                log.warning(doubt)
            self._met.update(surfaces)

    def prepare(self, environment: Environment) -> Surface:
        self.meet([environment], scoring_job())
        return {**self.emulation.surfaces, **self._met}[fingerprint(environment)]

    def grow(self, season: Surface, traits: Floats) -> Floats:
        return season(self.emulation.space.points(traits))

    def emulation_error(self, season: Surface) -> Floats:
        return season.error

    def season_days(self, season: Surface) -> float:
        return season.days or math.inf

    def unreached(self, season: Surface, outputs: Floats) -> dict[str, Mask]:
        """The surface wavers about the last day, so a stage within its error of it counts too."""
        return super().unreached(season, (outputs.T + np.maximum(0.5, season.error)).T)
