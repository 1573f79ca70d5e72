"""Reads all that a study file names and checks it, so that no fault shows only after the work."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from sowcast.data.dataset import Dataset
from sowcast.data.genotypes import Genotypes
from sowcast.data.pedigree import Pedigree
from sowcast.data.source import Expected
from sowcast.data.table import Table
from sowcast.data.terms import Terms
from sowcast.errors import InputError, suggest
from sowcast.interfaces.grouping import Grouping
from sowcast.interfaces.model import GPModel
from sowcast.interfaces.scheme import CVScheme
from sowcast.interfaces.study import Study
from sowcast.loading.joining import inherit
from sowcast.loading.load import load, open_genotypes, read_environments, read_lines, read_records
from sowcast.loading.pedigree import read_pedigree
from sowcast.log import log
from sowcast.prediction.settings import model_settings, split_options
from sowcast.prediction.sowings import sown_on
from sowcast.prediction.specification import require_genotypes, require_support, together
from sowcast.prediction.years import list_years, sown_in
from sowcast.validation.choices import build_all, build_groupings
from sowcast.workflows.study_file import steps
from sowcast.workflows.study_file.schema import StudyFile

CLUSTER = "cluster"
"""The column that ``[ancestry]`` gives the lines."""


@attrs.frozen(kw_only=True, eq=False)
class StudyPlan:
    """A study file with its data read and its components built."""

    file: StudyFile
    data: Dataset
    reader_options: Mapping[str, Any]
    ancestry: Study | None
    models: Mapping[str, GPModel]
    schemes: list[CVScheme]
    groupings: list[Grouping | str]
    candidates: Genotypes
    candidate_pedigree: Pedigree | None
    candidate_lines: Table | None
    """The lines table of ``[predict]``, if it has its own."""

    def terms(self, trait: str) -> Terms:
        """The terms of one trait's model."""
        return Terms.of(trait, **self.file.given())


def plan_study(file: StudyFile) -> StudyPlan:
    """Refuse whatever can be known to fail without fitting anything."""
    reading, options = split_options(file.set)
    settings = model_settings(
        options,
        crop=file.crop,
        prior=file.prior,
        sampler=file.sampler,
        trait_priors=file.trait_priors,
        observe=file.observe,
    )
    models: dict[str, GPModel] = build_all(settings, GPModel, file.model)
    for model in models.values():
        require_support(model, Terms.of("", **file.given()))
    schemes: list[CVScheme] = list(
        build_all(settings, CVScheme, file.cv.scheme if file.cv else (), "scheme.").values()
    )
    ancestry = steps.ancestry(file, reading)
    steps.check(file, reading)
    files = file.genotypes, file.phenotypes, file.lines, file.environments, file.weather
    groups = [*file.cv.by, file.cv.within or "id"] if file.cv else []
    data = load(
        *files,
        reading,
        traits=file.measured,
        groups=groups,
        ploidy=file.ploidy,
        pedigree=file.pedigree,
    )
    # Until they are estimated, stand-in clusters let the rest be checked.
    ids = data.line_ids
    stand_ins = pd.Series(np.arange(len(ids)) % 2 + 1, ids)
    trial = with_clusters(data, stand_ins) if ancestry else data
    groupings = build_groupings(settings, file.cv.by if file.cv else (), schemes, trial)
    settings.refuse_unused()
    predict, candidates = file.predict, data.genotypes
    if predict.genotypes:
        markers = candidates.markers["name"].tolist()
        expected = Expected(markers=markers, coding=candidates.coding, ploidy=candidates.ploidy)
        candidates = open_genotypes(predict.genotypes, reading, expected).whole()
    pedigree = None if predict.genotypes else data.pedigree
    plan = StudyPlan(
        file=file,
        data=data,
        reader_options=reading,
        ancestry=ancestry,
        models=models,
        schemes=schemes,
        groupings=list(groupings.values()),
        candidates=candidates,
        candidate_pedigree=read_pedigree(predict.pedigree, reading)
        if predict.pedigree
        else pedigree,
        candidate_lines=read_lines(predict.lines, reading) if predict.lines else None,
    )
    _check_fits(plan, trial)
    environments = _check_prediction(plan)
    _check_selection(plan, trial.lines, environments)
    return plan


def with_clusters(data: Dataset, clusters: pd.Series[Any]) -> Dataset:
    """Give the lines and their records a column of clusters, unless they have one."""
    if data.records.find(CLUSTER):
        log.warning(f"The data's own column {CLUSTER!r} stands. The ancestry is only reported.")
        return data
    found = Table(pd.DataFrame({"id": clusters.index, CLUSTER: clusters.to_numpy(str)}), "ancestry")
    lines = found
    if data.lines is not None:
        merged = data.lines.cells.merge(found.cells, how="outer", on="id")
        lines = attrs.evolve(data.lines, cells=merged)
    return attrs.evolve(data, lines=lines, records=inherit(data.records, found, {}))


def _check_fits(plan: StudyPlan, data: Dataset) -> None:
    file = plan.file
    filtered = data.filter_markers(file.min_maf, file.max_missing)
    for terms in map(plan.terms, file.measured):
        data.records.column(terms.trait)
    for model in plan.models.values():
        for terms in dict.fromkeys(lead_terms(plan, model, trait) for trait in file.trait):
            training = filtered.for_training(terms, model.observed(terms), 0, 1)
            require_genotypes(model, training)
            model.check(training, terms)
    if file.cv:
        data.records.column(file.cv.within or "id")
        if file.cv.test:
            read_records(file.cv.test, plan.reader_options)


def lead_terms(plan: StudyPlan, model: GPModel, trait: str) -> Terms:
    """The terms of the first fit that predicts a trait: a model may fit several together."""
    column = plan.data.records.column
    earlier = (together(model, plan.terms(its), plan.file.measured) for its in plan.file.trait)
    fitting = (terms for terms in earlier if column(trait) in map(column, model.observed(terms)))
    return next(fitting, plan.terms(trait))


def _check_prediction(plan: StudyPlan) -> list[str]:
    """Give the names of the environments that some model will predict in."""
    predict, own = plan.file.predict, plan.data.environments
    if not any(model.needs_weather for model in plan.models.values()):
        for key in (key for key in ("years", "weather", "sowings") if getattr(predict, key)):
            raise InputError(f"No model of this study uses the {key} under [predict].")
        own = {}
    places = read_environments(predict.environments or own, predict.weather, plan.reader_options)
    if predict.sowings:
        places = sown_on(places, predict.sowings)
    for year in list_years(predict.years) if predict.years else ():
        for place in places.values():
            if place.weather is not None:
                sown_in(place, year)
    return list(places)


def _check_selection(plan: StudyPlan, lines: Table | None, environments: list[str]) -> None:
    if (criteria := plan.file.select) is None:
        return
    criteria.weights(plan.file.trait)
    criteria.levels(plan.file.trait)
    estimated = f"{CLUSTER}:" if plan.ancestry else ()
    known = {key: amount for key, amount in criteria.quota.items() if not key.startswith(estimated)}
    attrs.evolve(criteria, quota=known).quotas(plan.candidate_lines or lines)
    others = plan.candidate_pedigree.ids if plan.candidate_pedigree else plan.candidates.lines
    criteria.require_checks(np.append(plan.candidates.lines, others))
    for name in criteria.environment:
        if name not in environments:
            hint = suggest(name, environments)
            raise InputError(
                f"[select] names {name!r}, which is not a predicted environment. {hint}"
            )
