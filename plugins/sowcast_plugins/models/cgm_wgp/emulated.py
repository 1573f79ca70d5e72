"""CGM-WGP with an external crop model, whose emulator is fitted as any other crop model is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd

from sowcast.interfaces import (
    CropModel,
    Dataset,
    Environment,
    ExternalCropModel,
    Floats,
    Job,
    Prediction,
    Section,
    State,
    Trait,
    from_state,
    scoring_job,
)
from sowcast_plugins.emulation.design import TraitSpace
from sowcast_plugins.emulation.emulator import Emulation, Emulator
from sowcast_plugins.emulation.experiment import Experiment
from sowcast_plugins.emulation.fitting import fit_by_emulation
from sowcast_plugins.emulation.report import error_rows, error_section
from sowcast_plugins.models.cgm_wgp.fit import CropFit
from sowcast_plugins.models.cgm_wgp.observing import Observer
from sowcast_plugins.models.cgm_wgp.trial import Trial, environments_of


@attrs.frozen(eq=False)
class EmulatedFit(CropFit):
    """A fit whose crop model is an `Emulator`, which is saved with it."""

    emulation: Emulation = attrs.field(kw_only=True)

    @classmethod
    def by_emulation(
        cls,
        trial: Trial,
        priors: Sequence[Trait],
        pilot: Callable[[CropModel, Job], CropFit],
        fit: Callable[[CropModel, Job], CropFit],
        job: Job,
    ) -> EmulatedFit:
        """Fit a trial whose crop model is external. ``pilot`` and ``fit`` take its emulator."""
        program = trial.observer.crop
        assert isinstance(program, ExternalCropModel)
        experiment = Experiment(program, TraitSpace.of(priors), _spreads(trial))
        experiment.include(map(trial.data.environment, trial.seasons))
        fitted, emulator, doubts = fit_by_emulation(experiment, pilot, fit, _likely_traits, job)
        parts = attrs.asdict(fitted, recurse=False)
        parts |= {
            "observer": attrs.evolve(fitted.observer, crop=emulator),
            "report": attrs.evolve(fitted.report, doubts=[*doubts, *fitted.report.doubts]),
        }
        return cls(**parts, emulation=emulator.emulation)

    @classmethod
    def restore(cls, state: State, observer: Observer) -> EmulatedFit:
        """Rebuild it, without running the observer's program."""
        assert isinstance(observer.crop, ExternalCropModel)
        emulator = Emulator(observer.crop, from_state(state["emulation"], Emulation))
        return from_state(state | {"observer": attrs.evolve(observer, crop=emulator)}, cls)

    @property
    def _emulator(self) -> Emulator:
        assert isinstance(self.observer.crop, Emulator)
        return self.observer.crop

    def meet_environments(self, environments: Iterable[Environment], job: Job) -> None:
        self._emulator.meet(environments, job)

    def predict(self, cases: Dataset) -> Mapping[str, Prediction]:
        names = pd.unique(environments_of(cases))
        self.meet_environments(map(cases.environment, names), scoring_job())
        return super().predict(cases)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"emulator": error_rows(self._emulator)}

    def sections(self) -> Sequence[Section]:
        return [*super().sections(), error_section(self._emulator)]


def _spreads(trial: Trial) -> dict[str, float | None]:
    """The measured outputs with their records' sd, and maturity, since predictions report it."""
    pairs = zip(trial.observer.measures, trial.spreads, strict=True)
    measured = {its.output: float(spread / its.factor) for its, spread in pairs}
    names = [output.name for output in trial.observer.crop.outputs]
    wanted = [name for name in names if name in measured or name == "maturity"]
    return {name: measured.get(name) for name in wanted or names[:1]}


def _likely_traits(fit: CropFit) -> Floats:
    """Traits × draws, of the training lines and of lines from the prior.

    The draws of a calibration are left out. They lie several times as far apart as lines do, and
    set only the levels of environments, for which the runs over the prior are enough.
    """
    draws, count = fit.draws, len(fit.observer.crop.traits)
    as_many = np.resize(np.arange(draws.unselected.shape[1]), draws.population.shape[1])
    lines = np.hstack([draws.population, draws.unselected[:, as_many]])[:count]
    return lines.reshape(count, -1).astype(float)
