"""A fitted model of any method, as users hold it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

from sowcast.arrays import Floats
from sowcast.components.options import options_of, parts_of
from sowcast.components.registry import blame
from sowcast.data.dataset import Dataset
from sowcast.data.genotypes import Genotypes
from sowcast.data.source import Expected
from sowcast.data.terms import ModelTerms, Terms
from sowcast.errors import InputError
from sowcast.genetics.marker_effects import TraitEffects
from sowcast.interfaces.checks import checked_predictions
from sowcast.interfaces.marker_fit import scoring_job
from sowcast.interfaces.model import Fit, GPModel
from sowcast.loading.load import (
    EnvironmentInput,
    GenotypeInput,
    Options,
    TableInput,
    open_genotypes,
    read_lines,
)
from sowcast.loading.pedigree import PedigreeInput, read_pedigree
from sowcast.log import log
from sowcast.prediction.effects import effects_in
from sowcast.prediction.matching import MIN_OVERLAP
from sowcast.prediction.model_file import ModelFile, credit
from sowcast.prediction.offspring import Offspring, require_candidates
from sowcast.prediction.places import places_to_predict, without_interval
from sowcast.prediction.scoring import Batch, Coding, Scorer, aligned_blocks
from sowcast.prediction.sowings import Sowings, sown_on
from sowcast.prediction.training import Training
from sowcast.prediction.years import Years, list_years
from sowcast.reporting.formats import format_facts
from sowcast.reporting.sections import Outcome, Reported, Section
from sowcast.runtime.job import Job, start_job

if TYPE_CHECKING:
    from distributed import Client


@attrs.frozen(kw_only=True, eq=False, repr=False)
class FittedModel(Reported):
    """What `sowcast.fit` and `sowcast.load_model` return."""

    model: GPModel
    """The model, with its options."""
    fit: Fit
    """What the model learned, in its own terms."""
    terms: Terms
    """The traits and the non-genetic terms."""
    training: Training
    """What it remembers of its training data: markers, lines and environments."""
    data: Dataset | None
    """The training data. A loaded model has it only if it was refitted from it."""
    seed: int
    """What decided its random numbers."""
    key: tuple[str | int, ...] = ()
    """The `Job.key` that it was fitted under, which decided its random numbers with the seed."""
    filters: Mapping[str, float] = attrs.field(factory=dict)
    """The ``min_maf`` and ``max_missing`` that chose its markers."""
    version: str = attrs.field(factory=lambda: version("sowcast"))
    """The version of sowcast that fitted it."""

    def __repr__(self) -> str:
        alone = ", without its private file" * (self.training.counts is None)
        return f"<{self.model.name} for {', '.join(self.terms.traits)}: {self._size}{alone}>"

    @property
    def _size(self) -> str:
        return "{records:,} records of {lines:,} lines, at {markers:,} markers".format_map(
            self.estimates
        )

    @property
    def estimates(self) -> dict[str, Any]:
        """The size of the training data, and what the model estimated from it."""
        size = {
            "model": self.model.name,
            "trait": self.terms.trait,
            "records": self.training.records,
            "lines": self.training.tested,
            "markers": len(self.training.markers),
            "environments": len(self.training.environment_names) or None,
        }
        return _plain(size | {"residual_variance": None} | self.fit.summary() | size)

    @property
    def summary(self) -> dict[str, Any]:
        """What ``sowcast show --json`` prints: the estimates, how they were made, and doubts."""
        origin = {
            **{name: getattr(self.terms, name) for name in attrs.fields_dict(ModelTerms)},
            **self.filters,
            "ploidy": self.training.ploidy,
            "options": options_of(self.model),
            "seed": self.seed,
            "inputs": dict(self.training.checksums),
            "version": self.version,
            "doubts": self.doubts,
        }
        return self.estimates | _plain(origin)

    @property
    def doubts(self) -> list[str]:
        """Why the fit may not be trusted, if there is a reason."""
        return list(self.fit.doubts())

    @property
    def sections(self) -> list[Section]:
        """The model's own tables and plots, such as marker effects or trait posteriors."""
        return list(self.fit.sections())

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The model's full tables by name, such as every marker's effect."""
        return dict(self.fit.tables())

    @property
    def outcome(self) -> Outcome:
        """The fit as a report, which ``sowcast show --out`` writes."""
        return Outcome(
            title=f"{self.model.name} for {', '.join(self.terms.traits)}",
            answer=f"Fitted to {self._size}.",
            headline=pd.DataFrame(
                format_facts(self.estimates).items(), columns=["quantity", "value"]
            ),
            doubts=self.doubts,
            sections=self.sections,
            tables=self.tables,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that is safe to share, and the rest to ``PATH.private``.

        It replaces only a model that sowcast saved there. Any other file is kept, renamed.
        """
        self.training.refuse_as_output(Path(path))
        model, learned = self.model, self.fit.state()
        shareable = self._shareable()
        shared = None if shareable is None else shareable.state()
        has_state = learned is not None or shared is not None
        if has_state and type(model).restore is GPModel.restore:
            raise blame(model, "gives its fit's state, but has no method restore to take it back")
        data = self.data if learned is None else None
        saved = ModelFile(
            version=self.version,
            model=model.name,
            options=options_of(model),
            components=[credit(component) for component in parts_of(model)],
            terms=self.terms,
            filters=self.filters,
            seed=self.seed,
            key=self.key,
            training=self.training,
            fit=learned,
            fit_version=model.state_version,
            data=data and attrs.evolve(data, inputs=(), checksums={}, ungenotyped=None),
            sample=_sample(model, self.fit, data, self.terms) if data else None,
        )
        try:
            saved.write(Path(path), shared, shareable.doubts() if shareable else ())
        except TypeError as error:
            raise blame(model, f"has a state or option that cannot be saved ({error})") from None
        if shared is None:
            log.info(
                f"{Path(path).name} opens only beside its private file, which tells of the "
                f"training lines: {model.name} has no fit that is safe to share."
            )

    def _shareable(self) -> Fit | None:
        if self.training.counts is None:
            return self.fit
        # The seed is public, and draws whose random numbers are known give the genotypes away.
        with start_job(self.seed, scoring_job().workers) as job:
            shareable = self.fit.shareable(job.child(*self.key, self.training.secret))
        if not isinstance(shareable, Fit | None):
            raise blame(self.model, f"has a fit whose shareable gave a {type(shareable).__name__}")
        return shareable

    def predict(
        self,
        genotypes: GenotypeInput | None = None,
        environments: EnvironmentInput | None = None,
        weather: TableInput | None = None,
        years: Years | None = None,
        **how: Any,
    ) -> pd.DataFrame:
        """Score lines: one table with all the rows of `predict_blocks`, which has the arguments."""
        blocks = self.predict_blocks(genotypes, environments, weather, years, **how)
        return pd.concat(blocks, ignore_index=True)

    def predict_blocks(
        self,
        genotypes: GenotypeInput | None = None,
        environments: EnvironmentInput | None = None,
        weather: TableInput | None = None,
        years: Years | None = None,
        *,
        sowings: Sowings | None = None,
        traits: bool = False,
        pedigree: PedigreeInput | None = None,
        lines: TableInput | None = None,
        ploidy: int | None = None,
        coding: Coding = "check",
        min_overlap: float = MIN_OVERLAP,
        options: Options = None,
        workers: int | None = None,
        scheduler: str | Client | None = None,
        job: Job | None = None,
    ) -> Iterator[pd.DataFrame]:
        """Score lines a block at a time, with a row for each line, environment and trait.

        Parameters
        ----------
        genotypes
            The candidates. Their markers are matched to the model's by name or position.
        environments
            Where to predict. A model that uses weather defaults to its training environments.
        weather
            Daily weather for those environments.
        years
            Repeat each sowing in these years, as ``"2000:2017"`` or ``range(2000, 2018)``.
        sowings
            Sow each environment on each of these days, as ``"05-01,05-15"``.
        traits
            Give a row for each line, with its physiological traits and their standard errors.
        pedigree
            More candidates, by their parents: hybrids and other lines without genotypes.
        lines
            Columns for the predictions to inherit, in place of the training's lines table.
        ploidy
            It need not be given, since it must be the model's.
        coding
            For markers without allele names: "check" the coding by the frequencies, or take the
            file to count the "same" alleles as the training, or the "opposite" ones.
        min_overlap
            The least share of the model's marker variance that the candidates must have.
        options
            Options of the readers.
        scheduler
            A Dask scheduler's address, or a ``Client``, to run an external crop model's program on.
        """
        require_candidates(self.training, genotypes)
        where = {"environments": environments, "weather": weather}
        for flag, given in (where | {"years": years, "sowings": sowings}).items():
            if given is not None and traits:
                raise InputError(f"A line's --traits are the same everywhere: leave out --{flag}.")
            if given is not None and flag not in where and not self.model.needs_weather:
                raise InputError(
                    f"--{flag} needs a model that uses weather, not {self.model.name}."
                )
        expected = self._expected(ploidy)
        places = places_to_predict(self.model, self.training, environments, weather, options)
        scorer = Scorer(
            model=self.model,
            fit=self.fit,
            terms=self.terms,
            counts=self.training.counts,
            lines=self.training.lines if lines is None else read_lines(lines, options),
            environments=places if sowings is None else sown_on(places, sowings),
            unbounded=without_interval(self.model, self.training, places),
            traits=traits,
            years=() if years is None else list_years(years),
        )
        stored = None if genotypes is None else open_genotypes(genotypes, options, expected)
        how = self.training, coding, min_overlap, job is not None and job.quiet
        if stored and pedigree is None:
            batches: Iterator[Batch] = starmap(Batch, aligned_blocks(stored.blocks(), *how))
            count = len(stored.lines)
        else:
            known = stored.whole() if stored else Genotypes.none(self.training.ploidy)
            parents = None if pedigree is None else read_pedigree(pedigree, options)
            family = Offspring.of(known, parents, self.training, scorer)
            batches, count = family.batches(aligned_blocks(family.blocks(), *how)), len(family)
        with (job or Job()).progress("Scoring", count) as advance:
            for batch in batches:
                with start_job(None, workers, scheduler, job) as running:
                    scorer.prepare(running)
                    with running.threaded_blas():
                        tables = list(scorer.tables(batch))
                advance(len(batch.call_rate))
                yield from tables

    def read_genotypes(
        self, genotypes: GenotypeInput, options: Options = None, ploidy: int | None = None
    ) -> Genotypes:
        """Read candidates as `predict` does: the model settles what a plain table leaves open."""
        return open_genotypes(genotypes, options, self._expected(ploidy)).whole()

    def effects_in(
        self, genotypes: Genotypes, *, coding: Coding = "check", min_overlap: float = MIN_OVERLAP
    ) -> dict[str, TraitEffects]:
        """Each trait's marker effects, at the markers and counted alleles of some genotypes.

        The markers are matched and checked as in `predict_blocks`, which explains the arguments.
        """
        genotypes = self.read_genotypes(genotypes)
        learned = self.model, self.fit, self.terms, self.training
        return effects_in(genotypes, *learned, coding, min_overlap)

    def _expected(self, ploidy: int | None) -> Expected:
        if ploidy not in (None, self.training.ploidy):
            raise InputError(
                f"--ploidy is {ploidy}, but the model is of lines of ploidy {self.training.ploidy}."
            )
        names = self.training.markers["name"].tolist()
        return Expected(markers=names, coding=self.training.coding, ploidy=self.training.ploidy)


def load_model(path: str | os.PathLike[str]) -> FittedModel:
    """Open a saved model, with its private file if that is beside it.

    Without that file, training lines are scored as new ones. No code in a model runs, and nothing
    that it names is imported.
    """
    saved, model, fit = ModelFile.read(Path(path))
    if fit is None:
        assert saved.data and saved.sample is not None
        log.info(f"Fitting {model.name} again, from the training data saved with {path}.")
        with start_job(saved.seed) as job:
            fit = model.fit(saved.data, saved.terms, job.child(*saved.key))
        again = _sample(model, fit, saved.data, saved.terms)
        if not np.allclose(again, saved.sample, atol=1e-6 * np.std(saved.sample)):
            log.warning(
                f"Fitted again, {model.name} does not predict as it did when {path} was saved. "
                "Its code has changed, or it draws random numbers that do not come from its job."
            )
    shared = "terms", "training", "data", "seed", "key", "filters", "version"
    return FittedModel(model=model, fit=fit, **{name: getattr(saved, name) for name in shared})


def _sample(model: GPModel, fit: Fit, data: Dataset, terms: Terms) -> Floats:
    """A few predictions, by which to know the same fit again."""
    cases = data.take(np.arange(0, len(data.records), 1 + len(data.records) // 20))
    predictions = checked_predictions(model, fit, cases, terms).values()
    return np.concatenate([prediction.predicted for prediction in predictions])


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """Values as strict JSON holds them: lists for arrays, and ``None`` for NaN."""
    text = json.dumps(values, default=lambda value: getattr(value, "tolist", value.__str__)())
    return dict(json.loads(text, parse_constant=lambda _: None))
