"""What a study file may say. Its keys are the flags of the commands that name its sections."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, get_origin

import attrs
import cattrs
from cattrs.errors import ForbiddenExtraKeysError
from cattrs.gen import make_dict_structure_fn

from sowcast.components.options import convert_option, fields_of, members_of
from sowcast.components.registry import DEFAULTS, find
from sowcast.data.filters import MAX_MISSING
from sowcast.data.terms import ModelTerms
from sowcast.errors import InputError, suggest
from sowcast.interfaces.study import Study
from sowcast.prediction.matching import MIN_OVERLAP
from sowcast.prediction.scoring import Coding
from sowcast.runtime.job import DEFAULT_SEED
from sowcast.selection.criteria import Criteria

SINGULAR = {"covariates": "covariate"}
"""The keys that are not spelt as their fields are."""
STUDIES = ("ancestry", "crosses", "training-set")
"""The sections whose keys are the options of the study of that name."""
_ONLY_FLAGS = ("out", "workers", "scheduler")


@attrs.frozen(kw_only=True)
class Validation:
    """``[cv]``."""

    scheme: tuple[str, ...] = ()
    by: tuple[str, ...] = ()
    test: Path | None = None
    within: str | None = None
    covariate_effect: bool = False
    known: tuple[str, ...] = ()


@attrs.frozen(kw_only=True)
class Scoring:
    """``[predict]``. Without genotypes or a pedigree of its own, it scores the study's lines."""

    genotypes: Path | None = None
    pedigree: Path | None = None
    lines: Path | None = None
    environments: Path | None = None
    weather: Path | None = None
    years: str | None = None
    sowings: str | None = None
    coding: Coding = "check"
    min_overlap: float = MIN_OVERLAP


@attrs.frozen(kw_only=True, slots=False)
class StudyFile(ModelTerms):
    """The data, traits and models, and a section for each step."""

    title: str = ""
    seed: int = DEFAULT_SEED
    genotypes: Path | None = None
    phenotypes: Path
    pedigree: Path | None = None
    lines: Path | None = None
    environments: Path | None = None
    weather: Path | None = None
    ploidy: int | None = None
    trait: tuple[str, ...]
    model: tuple[str, ...] = (DEFAULTS["model"],)
    crop: str | None = None
    prior: str | None = None
    sampler: str | None = None
    trait_priors: Path | None = None
    observe: tuple[str, ...] = ()
    min_maf: float = 0.0
    max_missing: float = MAX_MISSING
    set: dict[str, Any] = attrs.field(factory=dict)
    ancestry: dict[str, Any] | None = None
    cv: Validation | None = None
    predict: Scoring = Scoring()
    select: Criteria | None = None
    crosses: dict[str, Any] | None = None
    training_set: dict[str, Any] | None = None

    @property
    def measured(self) -> tuple[str, ...]:
        """The traits, and those that ``[cv]`` keeps known. A multi-trait model fits them all."""
        return tuple(dict.fromkeys([*self.trait, *(self.cv.known if self.cv else ())]))

    def __attrs_post_init__(self) -> None:
        if not (self.genotypes or self.pedigree):
            raise InputError("The key 'genotypes' is missing at the top. Add it, or a 'pedigree'.")
        if not (self.trait and self.model):
            raise InputError("Name at least one trait and one model.")
        if self.cv is None and len(self.model) > 1:
            raise InputError("Choosing among several models needs a section [cv] with a scheme.")
        if self.cv and not (self.cv.scheme or self.cv.test):
            raise InputError("[cv] needs a scheme to validate by, or a test.")


def read_study(path: Path) -> StudyFile:
    """Read a TOML file. The paths in it start from its own folder."""
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(
            f'{path} is not TOML in UTF-8: {error}. Text needs quotes, as in trait = "yield", '
            "and paths need / in place of \\."
        ) from None
    return parse_study(values, path)


def parse_study(values: Mapping[str, Any], source: Path) -> StudyFile:
    """Check the keys and the types of all values."""
    converter = cattrs.Converter(forbid_extra_keys=True, detailed_validation=False)
    for part in _SECTIONS:
        converter.register_structure_hook(part, _section(part, source.absolute().parent, converter))
    try:
        file = converter.structure(values, StudyFile)
        return attrs.evolve(file, select=file.select and file.select.spelt_as(file.trait))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


_SECTIONS = {Validation: "cv.", Scoring: "predict.", Criteria: "select.", StudyFile: ""}


def _section(part: Any, folder: Path, converter: cattrs.Converter) -> Callable[[Any, Any], Any]:
    """Structures one section. Its keys may have - or _, and its values are read as ``--set``'s."""
    prefix, overrides = _SECTIONS[part], {}
    for key, field in _keys(part).items():
        leaf = members_of(field.type)[0] not in _SECTIONS
        hook = partial(_value, prefix + key, field.type, folder) if leaf else None
        hook = partial(_study_options, key, folder) if key in STUDIES else hook
        overrides[field.name] = cattrs.override(rename=key, struct_hook=hook)
    structure: Any = make_dict_structure_fn(part, converter, **overrides)  # type: ignore[arg-type]

    def with_messages(values: Any, _: Any) -> Any:
        dashed = {key.replace("_", "-"): its for key, its in _table(prefix[:-1], values).items()}
        if len(dashed) < len(values):
            raise InputError(f"A key is given twice {_where(part)}, with - and with _. Keep one.")
        try:
            return structure(dashed, part)
        except ForbiddenExtraKeysError as error:
            key = min(error.extra_fields)
            raise InputError(f"There is no key {prefix + key!r}. {_hint(key, part)}") from None
        except KeyError as error:
            raise InputError(f"The key {error} is missing {_where(part)}. Add it.") from None

    return with_messages


def _study_options(name: str, folder: Path, values: Any, _: Any) -> dict[str, Any] | None:
    if values is None:
        return None
    fields = fields_of(find(Study, name))
    types = {field.name: field.type for field in fields if field.name not in ("models", "reader")}
    options = {}
    for key, value in _table(name, values).items():
        if (option := key.replace("-", "_")) not in types:
            hint = suggest(key, [its.replace("_", "-") for its in types])
            raise InputError(f"There is no key '{name}.{key}'. {hint}")
        if option in options:
            raise InputError(f"A key is given twice under [{name}], with - and with _. Keep one.")
        options[option] = _value(f"{name}.{key}", types[option], folder, value, None)
    return options


def _value(key: str, declared: Any, folder: Path, value: Any, _: Any) -> Any:
    kind = get_origin(members_of(declared)[0])
    if kind is dict and value is not None:
        return dict(_flattened(_table(key, value)))
    # Where a list is wanted, text is one name, even if it has a comma.
    value = convert_option(
        key, [value] if kind is tuple and type(value) is str else value, declared
    )
    return folder / value.expanduser() if isinstance(value, Path) else value


def _table(key: str, value: Any) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{key!r} takes a table of NAME = VALUE, not {value!r}.")
    return value


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads ``sampler.particles = 400`` as a table inside a table."""
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _hint(key: str, part: Any) -> str:
    if key in _ONLY_FLAGS:
        return f"It is no part of the study: give it to the command, as --{key}."
    homes = [other for other in _SECTIONS if key in _keys(other)]
    return f"It belongs {_where(homes[-1])}." if homes else suggest(key, _keys(part))


def _where(part: Any) -> str:
    section = _SECTIONS[part][:-1]
    return f"under [{section}]" if section else "at the top, before the first [section]"


def _keys(part: Any) -> dict[str, attrs.Attribute[Any]]:
    fields = attrs.fields(attrs.resolve_types(part))
    return {SINGULAR.get(field.name, field.name).replace("_", "-"): field for field in fields}
