"""``sowcast crosses``."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
import pandas as pd

import sowcast
from sowcast.genetics import inbred
from sowcast.interfaces import (
    Genotypes,
    Indices,
    InputError,
    Job,
    Mask,
    Outcome,
    Study,
    log,
    option,
    reader_options,
    require_memory,
    some_of,
)
from sowcast_plugins.breeding.crosses.candidates import Candidates
from sowcast_plugins.breeding.crosses.genetic_map import map_of
from sowcast_plugins.breeding.crosses.index import Index
from sowcast_plugins.breeding.crosses.plan import KEEP_DIVERSITY, Plan
from sowcast_plugins.breeding.crosses.progeny import Progeny
from sowcast_plugins.breeding.crosses.report import outcome_of
from sowcast_plugins.breeding.lines import read_list, sorted_by_id


@attrs.frozen(kw_only=True)
class Crosses(Study):
    """Choose which crosses to make, or which hybrids to test."""

    name = "crosses"
    command = "crosses"
    main_table = "crosses"

    genotypes: Path = option(attrs.NOTHING, "The parents' marker calls.")
    n: int = option(attrs.NOTHING, "The number of crosses to choose.", at_least=1)
    map: Path | None = option(
        None, "marker, chromosome, cM. By default, the genetic map in the genotype file."
    )
    parents: Path | None = option(None, "A table of the lines to cross, by id. By default, all.")
    between: str | None = option(
        None, "A column of --parents, such as the heterotic group. Only unlike ones are crossed."
    )
    pedigree: Path | None = option(
        None, "id, parent1, parent2. A cross whose offspring has training records is left out."
    )
    progeny: Progeny = option(
        "dh", "Doubled haploids (dh), recombinant inbred lines (ril), f2, or the f1 itself."
    )
    selected: float = option(
        0.1, "The share of each cross's progeny that you will keep.", above=0, at_most=1
    )
    weight: dict[str, float] = option(
        attrs.Factory(dict),
        "TRAIT=WEIGHT, for each standard deviation of breeding value; negative if less is better.",
    )
    per_unit: bool = option(False, "Take the weights as being for each unit of the trait.")
    max_uses: int | None = option(None, "The most crosses that one parent is in.", at_least=1)
    keep_diversity: float | None = option(
        None,
        f"Keep at least this share of the parents' gene diversity. By default {KEEP_DIVERSITY}, or "
        "less for under ten crosses, and no limit for hybrids of inbreds. 0 is no limit.",
        at_least=0,
        at_most=1,
    )
    ploidy: int | None = option(None, "It need not be given, since it must be the models'.")
    coding: Literal["check", "same", "opposite"] = option("check", "As for 'sowcast predict'.")
    min_overlap: float = option(0.5, "As for 'sowcast predict'.", at_least=0, at_most=1)
    reader: dict[str, Any] = reader_options()
    models: tuple[Path, ...] = option(attrs.NOTHING, "Files from 'sowcast fit'.", positional=True)

    def __attrs_post_init__(self) -> None:
        if not self.models:
            raise InputError(
                "Name a model from 'sowcast fit', as in: sowcast crosses yield.sowcast"
            )
        if self.weight and not any(self.weight.values()):
            raise InputError("Every weight is 0, so no cross is better than another.")
        if self.per_unit and not self.weight:
            raise InputError("Weights per unit were asked for, but no weight was given.")
        if self.between and self.parents is None:
            raise InputError(f"--between needs --parents, with the column {self.between!r}.")

    def run(self, job: Job) -> Outcome:
        models = [_opened(model) for model in self.models]
        genotypes = sorted_by_id(models[0].read_genotypes(self.genotypes, self.reader, self.ploidy))
        if genotypes.ploidy > 2 and self.progeny != "f1":
            raise InputError(
                f"The parents have ploidy {genotypes.ploidy}, and {self.progeny} progeny are "
                "predicted only for diploids. Give --progeny f1."
            )
        if genotypes.coding == "0/1/2" and not (
            genotypes.has_twos or "reader.coding" in self.reader
        ):
            raise InputError(
                f"{genotypes.source} has no dosage above 1, so 1 could mean two things. If it is "
                "presence or a homozygote, fit the model again with --set reader.coding=0/1. If it "
                "is a heterozygote, as in a backcross, give --set reader.coding=0/1/2."
            )
        rows, possible = self._parents(genotypes)
        outbred = ~inbred(genotypes.take_lines(rows))
        segregate = self.progeny != "f1" or outbred.any()
        if self.map is not None and not segregate:
            log.warning("--map has no effect: the F1s of inbreds do not segregate.")
        how: dict[str, Any] = {"coding": self.coding, "min_overlap": self.min_overlap}
        effects = [model.effects_in(genotypes, **how) for model in models]
        candidates = Candidates(
            genotypes=genotypes,
            rows=rows,
            possible=possible,
            tested=possible & self._tested(models, pd.Index(genotypes.lines[rows])),
            index=Index.of(effects, self.weight, self.per_unit, genotypes),
            progeny=self.progeny,
            outbred=outbred,
            genetic_map=map_of(genotypes, self.map, self.reader) if segregate else None,
            selected=self.selected,
            job=job,
        )
        unplaced, segregating = candidates.unplaced, candidates.segregating.sum()
        if candidates.genetic_map and len(unplaced) > segregating / 2:
            raise InputError(
                f"{candidates.genetic_map.source} has no cM for {len(unplaced):,} of the "
                f"{segregating:,} segregating markers ({some_of(unplaced, 3)}). Give a --map that "
                "places most of them, under the names that the genotypes have."
            )
        if (candidates.tested == possible).all():
            raise InputError("Every possible cross has been tested. Leave --pedigree out.")
        plan = Plan(
            candidates=candidates,
            n=self.n,
            max_uses=self.max_uses,
            keep_diversity=self.keep_diversity,
        )
        with job.threaded_blas():
            if candidates.diversity < 1e-9:
                raise InputError(
                    f"The parents are identical at every marker of {genotypes.source}."
                )
            return outcome_of(plan)

    def _parents(self, genotypes: Genotypes) -> tuple[Indices, Mask]:
        """Their rows, and the pairs of them that may be crossed."""
        rows = groups = np.arange(len(genotypes.lines))
        if self.parents is not None:
            table = read_list(self.parents, "parents", genotypes, self.reader)
            if self.between:
                blank = table.labels(self.between) == ""
                table.refuse(blank, self.between, "is empty. Give every parent its group")
                table = attrs.evolve(table, cells=table.cells[["id", table.column(self.between)]])
                table = table.one_row_each("id")
            rows, first = np.unique(genotypes.rows(table.labels("id")), return_index=True)
            groups = pd.factorize(table.labels(self.between or "id")[first])[0]
        what = f"Comparing all crosses of {len(rows):,} parents"
        require_memory(110 * len(rows) ** 2, what, "List the best of them in --parents.")
        if groups.max() == 0:
            unlike = f" that differ in {self.between}" if self.between else ""
            raise InputError(f"A cross needs two parents{unlike}. Give more lines.")
        return rows, np.triu(groups[:, None] != groups)

    def _tested(self, models: list[sowcast.FittedModel], parents: pd.Index[str]) -> Mask:
        """Parents × parents: whether any model was trained on their offspring."""
        tested = np.zeros((len(parents), len(parents)), bool)
        if self.pedigree is None:
            return tested
        pedigree = sowcast.read_pedigree(self.pedigree, self.reader)
        offspring = pd.Index(pedigree.ids)
        counts = [model.training.counts for model in models]
        if any(its is None for its in counts):
            log.warning(
                "A model without its private file does not know which lines were tested, so every "
                f"cross of {pedigree.source} is left out."
            )
            grown = np.ones(len(offspring), bool)
        else:
            grown = offspring.isin(pd.concat(counts).index)
        one, other = (parents.get_indexer(pd.Index(ids)) for ids in pedigree.parent_ids[grown].T)
        known = (one >= 0) & (other >= 0)
        tested[one[known], other[known]] = True
        return tested | tested.T


def _opened(model: Path | sowcast.FittedModel) -> sowcast.FittedModel:
    return model if isinstance(model, sowcast.FittedModel) else sowcast.load_model(model)
