"""The runs of a program in some environments, added to until their emulators are good."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from sowcast.interfaces import Environment, ExternalCropModel, Floats, InputError, Job, log
from sowcast_plugins.emulation.design import MARGIN, Region, TraitSpace
from sowcast_plugins.emulation.surface import Surface

GOOD, POOR, USELESS = 0.25, 0.5, 1.0
"""Errors, as shares of the records' standard deviation within a trial. Above them an emulator is
refined, doubted and refused."""
_RUNS_A_TRAIT = 32
_TEST_RUNS = 24
_MOST_FAILURES = 0.2
_FIRST_TRY = 6
"""If so many runs all fail, no more are tried."""


def fingerprint(environment: Environment) -> str:
    """The same for two environments only if a program could not tell them apart."""
    state = environment.state() | {"weather_source": None}
    text = json.dumps(state, sort_keys=True, default=lambda array: array.tolist())
    return hashlib.blake2s(text.encode(), digest_size=16).hexdigest()


@attrs.define(eq=False)
class _Site:
    """The runs so far in one environment."""

    name: str
    season: Any
    traits: Floats
    outputs: Floats
    failures: list[str] = attrs.field(factory=list)


@attrs.frozen(eq=False)
class Experiment:
    """One fit's own runs. It never looks at those that another fit asked for."""

    program: ExternalCropModel
    space: TraitSpace
    spreads: Mapping[str, float | None]
    """The outputs to emulate, with the records' standard deviation of those that are measured."""
    _sites: dict[str, _Site] = attrs.field(factory=dict)

    def include(self, environments: Iterable[Environment]) -> None:
        """Prepare these environments, by `fingerprint`."""
        for environment in environments:
            season = self.program.prepare_for(environment, set(self.spreads))
            empty = np.empty((len(self.space.means), 0)), np.empty((len(self.spreads), 0))
            self._sites[fingerprint(environment)] = _Site(environment.name, season, *empty)

    @property
    def spent(self) -> bool:
        """Whether some environment has too few runs left for another `test`."""
        return any(self._room(key) < 0 for key in self._sites)

    def explore(self, job: Job) -> dict[str, Surface]:
        """Rough emulators of the whole prior."""
        return self._surfaces(list(self._sites), self._run_over_prior(self._batch, job), job)

    def emulate(self, region: Region, job: Job) -> dict[str, Surface]:
        """Emulators of environments without records, for lines that lie in a known region.

        Some runs over the prior show how unsure each level is. Lines may differ far less there
        than the records did, and must still be ranked.
        """
        self._run_over_prior(self._batch // 2, job)
        return self._refine(region, self._share_among_lines, job)

    def refine(self, region: Region, job: Job) -> dict[str, Surface]:
        """Emulators of the training environments, which are good within a region."""
        return self._refine(region, self.share, job)

    def _refine(
        self, region: Region, share: Callable[[Surface], float], job: Job
    ) -> dict[str, Surface]:
        """Add runs in a region, and more in each environment while its error's share falls."""
        surfaces: dict[str, Surface] = {}
        keys, shares, step = list(self._sites), dict.fromkeys(self._sites, np.inf), 0
        while keys:
            its_job = job.child(step := step + 1)
            counts = {key: min(self._batch, self._room(key)) for key in keys}
            self._run({key: self._next(key, region, counts[key]) for key in keys}, its_job)
            surfaces |= self._surfaces(keys, region, its_job)
            before, shares = shares, {key: share(surfaces[key]) for key in keys}
            keys = [key for key in keys if self._wants_more(key, shares[key], before[key])]
        return surfaces

    def test(
        self, surfaces: Mapping[str, Surface], region: Region, job: Job
    ) -> tuple[dict[str, Surface], bool]:
        """Try emulators on new runs in a region, and say whether they are as good as stated."""
        self._run({key: self._next(key, region, _TEST_RUNS) for key in surfaces}, job)
        tested = {}
        for key, surface in surfaces.items():
            site = self._sites[key]
            traits, outputs = site.traits[:, -_TEST_RUNS:], site.outputs[:, -_TEST_RUNS:]
            tested[key] = surface.tested(self.space.points(traits), outputs, region)
        stated, found = (
            np.mean([self.share(its) ** 2 for its in each.values()]) ** 0.5
            for each in (surfaces, tested)
        )
        return tested, bool(found <= max(GOOD / 2, 1.5 * stated))

    def share(self, surface: Surface) -> float:
        """The greatest error of a measured output, over the records' standard deviation."""
        pairs = zip(surface.error, self.spreads.values(), strict=True)
        return max((float(error / spread) for error, spread in pairs if spread), default=0.0)

    def judge(self, surfaces: Mapping[str, Surface]) -> list[str]:
        """Refuse useless emulators. Give doubts about poor ones, and about failed runs."""
        name, doubts = self.program.name, []
        shares = {its.environment: self.share(its) for its in surfaces.values()}
        worst = max(surfaces.values(), key=self.share)
        if self.share(worst) > POOR:
            complaint = (
                f"The emulator of {name} is poor in {sum(s > POOR for s in shares.values())} of "
                f"{len(shares)} environments. In {worst.environment}, after {worst.runs} runs, its "
                f"error is {self.share(worst):.2g} times the records' standard deviation."
            )
            remedy = (
                "Narrow the --trait-priors, or fix some traits there with sds of 0. If the program "
                "is random, have it average several seasons."
            )
            remedy += " Or raise crop.runs." * (worst.runs >= self.program.runs - _TEST_RUNS)
            if np.median(list(shares.values())) > USELESS:
                raise InputError(f"{complaint} {remedy}")
            doubts.append(f"{complaint} The intervals allow for that. {remedy}")
        if any(site.failures for site in self._sites.values()):
            doubts.append(f"{self._failures(list(self._sites.values()))} They were left out.")
        return doubts

    @property
    def _batch(self) -> int:
        return min(_RUNS_A_TRAIT * max(2, self.space.dimensions), self.program.runs // 3)

    def _share_among_lines(self, surface: Surface) -> float:
        """As `share`, but over the lines' own standard deviation where that is less."""
        own = zip(self.spreads.items(), surface.sample[0].std(axis=1) / MARGIN, strict=True)
        spreads = {name: spread and min(spread, sd) for (name, spread), sd in own}
        return attrs.evolve(self, spreads=spreads).share(surface)

    def _room(self, key: str) -> int:
        """The runs that are left, beside those of a `test`."""
        return self.program.runs - _TEST_RUNS - len(self._sites[key].traits.T)

    def _wants_more(self, key: str, share: float, before: float) -> bool:
        """Steps in the outputs set a floor to the error. Some runs are saved for a new region."""
        gaining = share < 0.8 * before
        if share > POOR:
            return gaining and self._room(key) > 0
        return gaining and share > GOOD and self._room(key) > 1.5 * self._batch

    def _next(self, key: str, region: Region, count: int) -> Floats:
        """The first points of the region's design that have not been run here."""
        known = {column.tobytes() for column in self._sites[key].traits.T}
        design = self.space.traits(region.design(len(known) + count))
        new = [column.tobytes() not in known for column in design.T]
        return design[:, new][:, :count]

    def _run_over_prior(self, count: int, job: Job) -> Region:
        prior = Region.prior(self.space.dimensions)
        self._run(dict.fromkeys(self._sites, self.space.traits(prior.sobol(count))), job)
        return prior

    def _run(self, designs: Mapping[str, Floats], job: Job) -> None:
        sites = [self._sites[key] for key in designs]
        batches = [(self._sites[key].season, traits) for key, traits in designs.items()]
        if not job.quiet:
            count = sum(traits.shape[1] for traits in designs.values())
            log.info(f"The emulator needs {count:,} runs of {self.program.name}.")
        if not sites[0].traits.size:
            self._try_first(sites[0], batches[0][1][:, :_FIRST_TRY], job.child("first"))
        rows = [[its.name for its in self.program.outputs].index(name) for name in self.spreads]
        results = self.program.run_all(batches, job.child("design"))
        for site, (_, traits), runs in zip(sites, batches, results, strict=True):
            site.traits = np.hstack([site.traits, traits])
            site.outputs = np.hstack([site.outputs, runs.outputs[rows]])
            site.failures += runs.failures.values()
            if len(site.failures) > _MOST_FAILURES * site.traits.shape[1]:
                raise InputError(
                    f"{self._failures([site])} Keep the --trait-priors to values that the program "
                    "can run or, if it needs more time, raise crop.timeout."
                )

    def _try_first(self, site: _Site, traits: Floats, job: Job) -> None:
        (runs,) = self.program.run_all([(site.season, traits)], job)
        if len(runs.failures) == traits.shape[1]:
            raise InputError(
                f"The first {len(runs.failures)} runs of {self.program.name} all failed, in "
                f"{site.name}. One was {runs.failures[0]}. Check that its program is installed, "
                f"with 'sowcast plugins check {self.program.name}', or raise crop.timeout."
            )

    def _failures(self, sites: Sequence[_Site]) -> str:
        """How many runs failed, the trait that sets them apart if one does, and an example."""
        failed = np.concatenate([np.isnan(site.outputs[0]) for site in sites])
        traits = np.hstack([site.traits for site in sites])
        site = next(site for site in sites if site.failures)
        text = f"{failed.sum():,} of {len(failed):,} runs of {self.program.name} failed"
        shifts = traits[:, failed].mean(axis=1) - traits.mean(axis=1)
        shifts /= np.where(self.space.sds > 0, traits.std(axis=1), np.inf)
        row = int(abs(shifts).argmax())
        if abs(shifts[row]) * np.sqrt(failed.sum()) > 3:
            side, share = ("above", 0.1) if shifts[row] > 0 else ("below", 0.9)
            limit = np.quantile(traits[row, failed], share)
            text += f", mostly with {self.program.traits[row].name} {side} {limit:.4g}"
        return f"{text}. One in {site.name} was {site.failures[0]}."

    def _surfaces(self, keys: Sequence[str], region: Region, job: Job) -> dict[str, Surface]:
        def fit(region: Region, site: _Site, job: Job) -> Surface:
            days, points = self.program.season_days(site.season), self.space.points(site.traits)
            return Surface.fit(site.name, days, points, site.outputs, region)

        fitted = job.child("surfaces").map(fit, region, [self._sites[key] for key in keys])
        return dict(zip(keys, fitted, strict=True))
