"""The ``cgm-wgp`` model: its options, its checks, and the choice of its sampler."""

from __future__ import annotations

from collections.abc import Sequence

import attrs
import numpy as np

from sowcast.interfaces import (
    CropModel,
    Dataset,
    Design,
    ExternalCropModel,
    GPModel,
    InputError,
    Job,
    Prior,
    Sampler,
    State,
    StochasticCropModel,
    Terms,
    Trait,
    TraitPrior,
    create,
    from_state,
    option,
    part,
    require_memory,
    sample_checked,
    suggest,
)
from sowcast_plugins.mixed.choice import Choice
from sowcast_plugins.models.cgm_wgp.builder import ProblemBuilder
from sowcast_plugins.models.cgm_wgp.emulated import EmulatedFit
from sowcast_plugins.models.cgm_wgp.fit import CropFit
from sowcast_plugins.models.cgm_wgp.line_effects import OUTSIDE
from sowcast_plugins.models.cgm_wgp.migration import from_version_1
from sowcast_plugins.models.cgm_wgp.observing import Observer
from sowcast_plugins.models.cgm_wgp.pilot import with_genetic_size, with_heavy_tails
from sowcast_plugins.models.cgm_wgp.trial import Trial
from sowcast_plugins.samplers.abc_smc import AbcSmc
from sowcast_plugins.samplers.laplace import Laplace
from sowcast_plugins.samplers.smc import Smc

SMC_LINES = 200
SMC_RECORDS = 500
"""Up to these sizes the exact sampler takes about a minute. Above, there are ample data."""
MANY_ENVIRONMENTS, ENVIRONMENTS_FOR_A_STAGE = 15, 4
SHAREABLE_MARKERS = 100_000
"""Each takes 256 bytes for each trait, with 128 draws."""
HEAVY_TAILS_WORK = 5e9
"""Lines² × markers, up to which weighting the markers takes a few seconds."""


@attrs.frozen(kw_only=True)
class CgmWgp(GPModel):
    """A crop growth model inside whole-genome prediction (Technow et al. 2015).

    Markers set each line's physiological traits, and the crop model turns traits and weather into
    what was measured. So it predicts lines in environments that it has not seen.
    """

    name = "cgm-wgp"
    needs_weather = True
    supports = GPModel.supports | {"random"}
    state_version = 2

    crop: CropModel = part(CropModel, "The crop model.")
    prior: Prior = part(Prior, "The law of the marker effects on each physiological trait.")
    sampler: Sampler | None = part(
        Sampler,
        f"By default smc, or laplace above {SMC_LINES} lines or {SMC_RECORDS} records, "
        "or abc-smc for a stochastic crop model.",
        optional=True,
    )
    trait_priors: tuple[TraitPrior, ...] = option(
        (), "What is known of the crop model's traits, in place of its defaults."
    )
    observe: tuple[str, ...] = option(
        (), "What each column measures: COLUMN=OUTPUT[:UNIT[@MOISTURE]]. By default, dry grain."
    )
    residual_variance: float | None = option(
        None, "The trait's residual variance. By default it is estimated.", above=0
    )
    environment_effects: bool = option(
        True, "Let every environment deviate from the crop model, by a random amount."
    )
    genomic_residual: bool | None = option(
        None,
        "Let markers also act on each measure directly, as in GBLUP. "
        "By default they do when there are environment effects.",
    )
    learn_genetic_sd: bool | None = option(
        None,
        "Estimate each trait's genetic_sd. By default it is done, unless trait_priors are given "
        f"for {SMC_LINES} lines or fewer.",
    )
    correlated_traits: bool | None = option(
        None,
        "Estimate the traits' genetic correlations. It needs laplace, and is then the default "
        "for the day of a stage.",
    )
    line_effects: bool | None = option(
        None,
        "Let a part of each line's traits lie outside the markers. By default it does with "
        "laplace or for the day of a stage, if there are environment effects and lines often have "
        "several records.",
    )
    heavy_tails: bool | None = option(
        None,
        "Let a few markers have large effects. It needs laplace, and is then the default for "
        "the day of a stage.",
    )
    shareable: bool | None = option(
        None,
        "Keep draws of every marker's effects, so that the model file can do without the training "
        f"genotypes. By default it is done up to {SHAREABLE_MARKERS:,} markers.",
    )
    calibrate: bool | None = option(
        None,
        "Settle the population's mean traits on the environments' means alone. By default it is "
        f"done if the environments have effects: from {ENVIRONMENTS_FOR_A_STAGE} of them for the "
        f"day of a stage, and otherwise with laplace or from {MANY_ENVIRONMENTS}.",
    )

    def observed(self, terms: Terms) -> tuple[str, ...]:
        return tuple(measure.column for measure in self._observer(terms.trait).measures)

    def check(self, data: Dataset, terms: Terms) -> None:
        trial = self._trial(data, terms)
        self._refuse_too_large(trial, self._sampler(trial))
        if terms.covariates:
            Design.of(data.records, terms, environment=False).refuse_aliased_covariates()
        traits = self._traits()
        if not isinstance(self.crop, ExternalCropModel):  # That waits for its emulator.
            trial.refuse_wrong_units(traits)
        if self.residual_variance:
            trial.refuse_vanishing_noise(self.residual_variance)

    def fit(self, data: Dataset, terms: Terms, job: Job) -> CropFit:
        trial = self._trial(data, terms)
        if isinstance(self.crop, ExternalCropModel):
            return self._fit_by_emulation(trial, data, job)
        sampler = self._sampler(trial)
        builder = self._builder(trial, sampler, job.child("set-up"))
        lines, markers = len(trial.lines), data.genotypes.shape[1]
        stage = trial.observer.measures[0].stage

        doubts: Sequence[str] = ()
        if self._calibrates(trial):
            builder, doubts = builder.calibrated(self._calibrator(trial))
            if self.sampler is None and isinstance(sampler, Laplace):
                sampler = Laplace(starts=1)

        quick = lines**2 * markers < HEAVY_TAILS_WORK
        if not isinstance(sampler, Laplace):
            if builder.learn_genetic_sd or builder.outside:
                builder = with_genetic_size(builder)
        elif _or(self.heavy_tails, stage and quick and builder.learn_genetic_sd):
            builder, sampler = with_heavy_tails(builder, sampler), attrs.evolve(sampler, starts=1)

        posterior = sample_checked(sampler, builder.problem, job.child("sampler"))
        posterior = attrs.evolve(posterior, doubts=[*doubts, *posterior.doubts])
        shareable = _or(self.shareable, markers <= SHAREABLE_MARKERS)
        with job.threaded_blas():
            return CropFit.of(builder, posterior, sampler.name, job, shareable=shareable)

    def restore(self, state: State) -> CropFit:
        observer = self._observer(state["trait"])
        if isinstance(self.crop, ExternalCropModel):
            return EmulatedFit.restore(state, observer)
        return from_state(state | {"observer": observer}, CropFit)

    def migrate(self, state: State, version: int) -> State:
        return from_version_1(state)

    def _fit_by_emulation(self, trial: Trial, data: Dataset, job: Job) -> EmulatedFit:
        def pilot(crop: CropModel, job: Job) -> CropFit:
            # It has only to find where the traits lie, so it learns no genetic variance.
            quick = attrs.evolve(
                self,
                crop=crop,
                prior=create(Prior, "normal"),
                sampler=Laplace(draws=32, iterations=10),
                learn_genetic_sd=False,
                correlated_traits=False,
                line_effects=False,
                heavy_tails=False,
                shareable=False,
                calibrate=self._calibrates(trial),
            )
            quick.check(data, trial.terms)
            return quick.fit(data, trial.terms, job)

        def fit(crop: CropModel, job: Job) -> CropFit:
            return attrs.evolve(self, crop=crop).fit(data, trial.terms, job)

        return EmulatedFit.by_emulation(trial, self._traits(), pilot, fit, job)

    def _calibrates(self, trial: Trial) -> bool:
        """Left to `Laplace`, means that the records hardly settle drift far along a ridge."""
        least = 1 if isinstance(self._sampler(trial), Laplace) else MANY_ENVIRONMENTS
        if trial.observer.measures[0].stage:
            least = ENVIRONMENTS_FOR_A_STAGE
        return _or(self.calibrate, len(trial.seasons) >= least and self.environment_effects)

    def _calibrator(self, trial: Trial) -> Sampler:
        """The means are few, so a small population samples them exactly."""
        if self._stochastic:
            return AbcSmc(particles=64)
        if trial.observer.measures[0].stage:
            return Smc(particles=48, steps=4)
        # A mass rests on more traits, which make up for each other, so it takes longer moves. Few
        # environments leave them loose, and the average of few particles would vary with the seed.
        return Smc(particles=min(256, max(64, 64 * MANY_ENVIRONMENTS // len(trial.seasons))))

    def _observer(self, trait: str) -> Observer:
        return Observer.parse(self.crop, trait, self.observe)

    def _trial(self, data: Dataset, terms: Terms) -> Trial:
        return Trial.of(data, terms, self._observer(terms.trait))

    def _traits(self) -> list[Trait]:
        """The crop model's traits, with the user's priors in place of the defaults."""
        traits = {trait.name.casefold(): trait for trait in self.crop.traits}
        names = [given.trait.casefold() for given in self.trait_priors]
        for name, given in zip(names, self.trait_priors, strict=True):
            if name not in traits:
                hint = suggest(given.trait, (trait.name for trait in self.crop.traits))
                raise InputError(f"Trait priors: {self.crop.name} has no {given.trait!r}. {hint}")
            if names.count(name) > 1:
                raise InputError(f"Trait priors: {given.trait} is given twice. Keep one row.")
            trait, spreads = traits[name], np.array([given.mean_sd, given.genetic_sd])
            trait.check(given.mean, "Trait priors, mean")
            if not ((spreads >= 0) & (spreads < np.ptp(trait.plausible))).all():
                raise InputError(
                    f"Trait priors: {trait.name} has mean_sd {given.mean_sd:g} and genetic_sd "
                    f"{given.genetic_sd:g}. Give values of 0 or more, in {trait.unit}."
                )
            traits[name] = attrs.evolve(
                trait, mean=given.mean, mean_sd=given.mean_sd, genetic_sd=given.genetic_sd
            )
        if not any(trait.genetic_sd for trait in traits.values()):
            raise InputError("Trait priors: every genetic_sd is 0, so no line could differ.")
        return list(traits.values())

    def _builder(self, trial: Trial, sampler: Sampler, job: Job) -> ProblemBuilder:
        ample = len(trial.lines) > SMC_LINES or bool(self.correlated_traits)
        learn = _or(self.learn_genetic_sd, ample or not self.trait_priors)
        possible = self.prior.gaussian and "subsets" not in sampler.needs
        repeated = "line" in Choice.of(trial.data).terms
        stage = trial.observer.measures[0].stage
        worthwhile = (stage or isinstance(sampler, Laplace)) and self.environment_effects
        own = _or(self.line_effects, worthwhile and possible and repeated)
        many = len(trial.seasons) >= MANY_ENVIRONMENTS
        return ProblemBuilder(
            trial=trial.hardest_first() if "subsets" in sampler.needs else trial,
            traits=self._traits(),
            prior=self.prior,
            needs=sampler.needs,
            residual_variance=self.residual_variance,
            environment_effects=self.environment_effects,
            genomic_residual=_or(self.genomic_residual, self.environment_effects),
            learn_genetic_sd=learn,
            follow_trends=self.environment_effects and many and not stage,
            correlated=_or(
                self.correlated_traits, stage and learn and isinstance(sampler, Laplace)
            ),
            outside=OUTSIDE if own else 0.0,
            job=job,
        )

    @property
    def _stochastic(self) -> bool:
        return isinstance(self.crop, StochasticCropModel)

    def _sampler(self, trial: Trial) -> Sampler:
        large = len(trial.lines) > SMC_LINES or len(trial.data.records) > SMC_RECORDS
        wanted = large or self.correlated_traits or self.heavy_tails
        exact = AbcSmc() if self._stochastic else Smc()
        gaussian = wanted and self.prior.gaussian and not self._stochastic
        sampler = self.sampler or (Laplace() if gaussian else exact)
        self._refuse_pairing(sampler)
        return sampler

    def _refuse_pairing(self, sampler: Sampler) -> None:
        if self._stochastic and "smooth outputs" in sampler.needs:
            raise InputError(
                f"The sampler {sampler.name} needs a likelihood, and the crop model "
                f"{self.crop.name} is stochastic. Use --sampler abc-smc or rejection."
            )
        if not self.prior.gaussian and "normal effects" in sampler.needs:
            raise InputError(
                f"The sampler {sampler.name} needs normal marker effects, which the prior "
                f"{self.prior.name} does not have. Use --sampler smc, or --prior normal with "
                "--set heavy_tails=true."
            )
        if self.learn_genetic_sd and "variance updates" not in sampler.needs:
            raise InputError(
                f"The sampler {sampler.name} keeps its variances fixed, so it cannot do "
                "learn_genetic_sd. Use --sampler smc or laplace."
            )
        for name in ("correlated_traits", "heavy_tails"):
            if getattr(self, name) and not isinstance(sampler, Laplace):
                raise InputError(f"The option {name} needs --sampler laplace and --prior normal.")
        if self.correlated_traits and self.learn_genetic_sd is False:
            raise InputError("The option correlated_traits needs learn_genetic_sd.")
        if self.line_effects and ("subsets" in sampler.needs or not self.prior.gaussian):
            raise InputError("The option line_effects needs --prior normal, and smc or laplace.")

    def _refuse_too_large(self, trial: Trial, sampler: Sampler) -> None:
        lines, markers = len(trial.lines), trial.data.genotypes.shape[1]
        coordinates = min(lines, markers) if self.prior.gaussian else markers
        latents = coordinates * sum(trait.genetic_sd > 0 for trait in self._traits())
        if latents > sampler.most_latents:
            raise InputError(
                f"{sampler.name} takes {sampler.most_latents:,} genetic effects at most, and this "
                f"fit has {latents:,}. Use --sampler laplace with --prior normal, or fewer markers."
            )
        require_memory(
            64 * lines * max(lines, coordinates), f"cgm-wgp on {lines:,} lines", "Use fewer lines."
        )


def _or(choice: bool | None, default: bool) -> bool:
    return default if choice is None else choice
