"""``sowcast training-set``."""

from pathlib import Path
from typing import Any

import attrs
import numpy as np

import sowcast
from sowcast.genetics import Relationship
from sowcast.interfaces import (
    Floats,
    Genotypes,
    Indices,
    InputError,
    Job,
    Outcome,
    Study,
    log,
    option,
    reader_options,
    require_memory,
    some_of,
)
from sowcast_plugins.breeding.lines import read_list, sorted_by_id
from sowcast_plugins.breeding.training_set.information import Trial
from sowcast_plugins.breeding.training_set.report import outcome_of
from sowcast_plugins.breeding.training_set.search import best_training_set, finalists_for

HERITABILITY = 0.5
_LEAST_HERITABILITY = 0.01


@attrs.frozen(kw_only=True)
class TrainingSet(Study):
    """Choose the lines whose phenotypes would teach most."""

    name = "training-set"
    command = "training-set"
    main_table = "chosen"

    genotypes: Path = option(attrs.NOTHING, "The marker calls of all the lines.")
    n: int = option(attrs.NOTHING, "The number of lines to choose.", at_least=1)
    targets: Path | None = option(
        None, "A table of the lines to predict, by id. By default, all that are not yet grown."
    )
    candidates: Path | None = option(
        None, "A table of the lines that can be grown. By default, all but those in --targets."
    )
    phenotypes: Path | None = option(None, "The records of the lines already grown.")
    trait: str | None = option(None, "Their column.")
    heritability: float | None = option(
        None,
        f"Of one record. By default that of the phenotypes, or else {HERITABILITY}.",
        at_least=_LEAST_HERITABILITY,
        at_most=0.99,
    )
    ploidy: int | None = option(None, "Dosages run from 0 to this. By default 2, or a VCF's own.")
    reader: dict[str, Any] = reader_options()

    def __attrs_post_init__(self) -> None:
        if (self.phenotypes is None) != (self.trait is None):
            raise InputError("--phenotypes and --trait go together. Give both, or neither.")

    def run(self, job: Job) -> Outcome:
        genotypes, records, heritability, lasting, basis = self._what_is_known(job)
        grown = np.flatnonzero(records)
        targets, candidates = self._lines(genotypes, grown)
        size = min(len(candidates), finalists_for(self.n)) + len(grown)
        what = f"Choosing {self.n:,} lines for {len(targets):,} targets"
        require_memory(16 * size * (size + len(targets)), what, "List fewer --targets.")
        relationship = Relationship.additive(genotypes)
        noise = relationship.diagonal.mean() * (1 - heritability) / heritability
        trial = Trial(
            relationship=relationship,
            targets=targets,
            noise=noise,
            grown=grown,
            grown_noise=noise * (lasting + (1 - lasting) / records[grown]),
            job=job,
        )
        with job.threaded_blas():
            chosen = best_training_set(trial, candidates, self.n)
            cdmean = trial.reliabilities.mean() + next(trial.learned(chosen)).mean(axis=0).sum()
            from_fit = self.phenotypes is not None and self.heritability is None
            return outcome_of(trial.at_the_genes(from_fit), candidates, chosen, cdmean, basis)

    def _what_is_known(self, job: Job) -> tuple[Genotypes, Floats, float, float, str]:
        """The genotypes, each line's records, the heritability, the share of a record's noise
        that all records of its line have in common, and a sentence on these."""
        heritability, lasting = self.heritability or HERITABILITY, 0.0
        basis = f"That is at a heritability of {heritability:g}, which --heritability sets."
        if self.phenotypes is None or self.trait is None:
            genotypes = sowcast.read_genotypes(self.genotypes, self.reader, ploidy=self.ploidy)
            return sorted_by_id(genotypes), np.zeros(len(genotypes.lines)), heritability, 0, basis
        files = self.genotypes, self.phenotypes
        data = sowcast.load(*files, options=self.reader, traits=self.trait, ploidy=self.ploidy)
        genotypes = sorted_by_id(data.genotypes)
        measured = data.records.ids[~np.isnan(data.records.numbers(self.trait))]
        records = np.bincount(genotypes.rows(measured), minlength=len(genotypes.lines))
        if self.heritability is None:
            estimates = sowcast.fit(data, self.trait, "gblup", job=job.child("fit")).estimates
            variances = estimates["variances"]
            heritability = float(np.clip(estimates["heritability"], _LEAST_HERITABILITY, 0.99))
            own = variances.get("line", 0) + variances.get("dominance", 0)
            lasting = own / (own + variances.get("line:environment", 0) + variances["residual"])
            basis = f"The records give {self.trait} a heritability of {heritability:.2f}."
        return genotypes, records.astype(float), heritability, lasting, basis

    def _lines(self, genotypes: Genotypes, grown: Indices) -> tuple[Indices, Indices]:
        """The targets and the candidates."""
        targets = candidates = np.setdiff1d(np.arange(len(genotypes.lines)), grown)
        if self.targets is not None:
            targets = self._rows(self.targets, "targets", genotypes)
            candidates = np.setdiff1d(candidates, targets)
        if self.candidates is not None:
            listed = self._rows(self.candidates, "candidates", genotypes)
            candidates = np.setdiff1d(listed, grown)
            if len(again := genotypes.lines[np.intersect1d(listed, grown)]):
                log.info(f"{len(again):,} candidates have been grown already: {some_of(again)}.")
        if len(candidates) < self.n:
            aside = " If targets may be grown too, list them in --candidates."
            raise InputError(
                f"--n is {self.n:,}, but only {len(candidates):,} lines are left to choose from. "
                f"Ask for fewer.{aside * (self.targets is not None and self.candidates is None)}"
            )
        return targets, candidates

    def _rows(self, given: Path, role: str, genotypes: Genotypes) -> Indices:
        table = read_list(given, role, genotypes, self.reader)
        return np.unique(genotypes.rows(table.labels("id")))
