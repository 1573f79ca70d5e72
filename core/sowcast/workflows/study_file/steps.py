"""The sections of a study file that plugins carry out, each given what the study already has."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from sowcast.components.options import Settings
from sowcast.data.dataset import Dataset
from sowcast.data.text.names import respelt
from sowcast.errors import InputError, suggest
from sowcast.interfaces.study import Study
from sowcast.loading.reading import Reading
from sowcast.prediction.fitted import FittedModel
from sowcast.selection.result import Selection
from sowcast.workflows.study_file.schema import StudyFile


def ancestry(file: StudyFile, reading: Mapping[str, Any]) -> Study | None:
    """``[ancestry]``."""
    return _build("ancestry", file.ancestry, reading, genotypes=file.genotypes, ploidy=file.ploidy)


def crosses(
    file: StudyFile,
    reading: Mapping[str, Any],
    models: Iterable[FittedModel | Path],
    selection: Selection | None = None,
) -> Study | None:
    """``[crosses]``: among the lines that ``[select]`` chose, and by its weights."""
    given: dict[str, Any] = {
        "models": tuple(models),
        "genotypes": file.predict.genotypes or file.genotypes,
        "pedigree": file.pedigree,
        "coding": file.predict.coding,
        "min_overlap": file.predict.min_overlap,
    }
    if file.select:
        given["parents"] = selection.chosen if selection else Path()
    if file.select and "weight" not in (file.crosses or {}):
        given |= {"weight": file.select.weights(file.trait), "per_unit": file.select.per_unit}
    return _build("crosses", file.crosses, reading, **given)


def training_set(
    file: StudyFile, reading: Mapping[str, Any], data: Dataset | None = None
) -> Study | None:
    """``[training-set]``: beside the lines that have records of the first trait."""
    given = {
        "genotypes": data.genotypes if data else file.genotypes,
        "phenotypes": file.phenotypes,
        "trait": file.trait[0],
        "ploidy": file.ploidy,
    }
    return _build("training-set", file.training_set, reading, **given)


def check(file: StudyFile, reading: Mapping[str, Any]) -> None:
    """Refuse what the last steps would refuse of their options, before any model is fitted."""
    study = crosses(file, reading, [Path()])
    training_set(file, reading)
    for value in [*(file.crosses or {}).values(), *(file.training_set or {}).values()]:
        if isinstance(value, Path):
            Reading(reading).path(value, "input")
    weights = getattr(study, "weight", None)
    if weights == {} and len(file.trait) > 1:
        raise InputError(f"[crosses] needs weights, as in weight = {{ {file.trait[0]} = 1 }}.")
    for trait in respelt(weights or {}, file.trait).keys() - set(file.trait):
        raise InputError(
            f"[crosses] weighs {trait!r}, which is no trait. {suggest(trait, file.trait)}"
        )


def _build(
    name: str, section: Mapping[str, Any] | None, reading: Mapping[str, Any], **given: Any
) -> Study | None:
    if section is None:
        return None
    if not (options := given | dict(section))["genotypes"]:
        raise InputError(f"[{name}] needs genotypes. Add them at the top.")
    settings = Settings(options | dict(reading))
    study: Study = settings.build(Study, name)
    settings.refuse_unused()
    return study
