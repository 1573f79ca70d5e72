"""What people call columns, and how they write that a value is missing.

``ID_NAMES``, ``ENVIRONMENT_NAMES`` and ``MARKER_NAMES`` are the usual headers of those columns.

Examples
--------
>>> is_named("Line ID", ID_NAMES), means_missing("#N/A"), split_unit("tmax (°F)")
(True, True, ('tmax', '°F'))
"""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import cache, lru_cache
from typing import TypeVar

from sowcast.data.text.formulas import unguard_formula
from sowcast.data.text.numerals import is_number as is_number
from sowcast.errors import InputError

T = TypeVar("T")

ID_NAMES = (
    *("id", "taxa", "taxon", "line", "lines", "line_id", "line_code", "line_name", "gid", "iid"),
    *("genotype", "genotype_id", "accession", "hybrid", "variety", "cultivar", "germplasm_name"),
    *("strain", "sample", "sample_id", "sample_name", "individual", "ind"),
)
WHOLE_ENVIRONMENT_NAMES = (
    *("environment", "env", "env_code", "env_id", "env_name"),
    *("environment_code", "environment_id", "environment_name"),
)
ENVIRONMENT_NAMES = (*WHOLE_ENVIRONMENT_NAMES, "trial", "trial_name", "study_name")
TRIAL_NAMES = (
    *("trial", "trial_name", "study_name", "trial_code", "trial_id", "trial_no", "trial_number"),
    *("study", "study_id", "study_db_id", "experiment", "experiment_name", "experiment_id"),
    *("experiment_code", "site_year", "location_year", "loc_year", "year_loc", "trial_instance"),
)
YEAR_NAMES = ("year", "yr", "study_year", "trial_year", "harvest_year", "crop_year", "season")
PLOT_NAMES = (
    *("plot", "plot_id", "plot_no", "plot_number", "plot_name", "observation_unit_name"),
    *("observation_unit_db_id", "rep", "rep_no", "replicate", "replication", "block"),
    *("block_number", "row", "row_number", "column", "col", "col_number", "range"),
)
SITE_NAMES = (
    *("site", "site_name", "site_code", "site_id", "location", "location_name", "location_code"),
    *("location_id", "loc", "loc_name", "loc_code", "loc_id", "field_location", "locality"),
)
MARKER_NAMES = (
    *("marker", "markers", "marker_id", "marker_name"),
    *("snp", "snp_id", "snp_name", "rs", "locus", "probeset_id"),
)

_MISSING = re.compile(
    r"|\.|[-–—]+|\?|\*|na|n/a|n\.a\.|nan|<na>|null|missing|#(n/a|div/0!|value!|num!|ref!|name\?|null!)",
    re.IGNORECASE,
)
_UNIT = re.compile(r"(.+?)\s*[(\[](.*)[)\]]")


def as_text(cell: object) -> str:
    """A cell of a workbook or DataFrame as it would be typed: ``7``, not ``7.0``."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def clean(text: str) -> str:
    """A cell or name without the differences that nobody can see."""
    return unguard_formula(unicodedata.normalize("NFC", text).replace("\xa0", " ").strip())


def clean_all(texts: list[str]) -> list[str]:
    """`clean` for many texts, of which usually none needs it."""
    return list(map(clean, texts)) if re.search(r"[^!-&(-~]", "".join(texts)) else texts


def means_missing(text: str) -> bool:
    """Whether text is one of the usual ways to say that there is no value."""
    return bool(_MISSING.fullmatch(text))


@lru_cache(maxsize=1024)
def name_key(name: str) -> str:
    """A column's name without case, spaces or punctuation: ``Sowing Date`` is ``sowingdate``."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def normalise_id(name: str) -> str:
    """An ID or label without case, spaces, punctuation or leading zeros, to find near matches."""
    # R puts an X before a name that starts with a digit, spreadsheets add ".0", and Axiom ".CEL".
    name = re.sub(r"^x(?=\d)|(?<=\d)\.0$|\.cel$|(?<!\d)0+(?=\d)", "", name.casefold())
    return name_key(name)


def level_key(name: str) -> str:
    """A trial's name however it is typed: ``Ames 2024`` is ``AMES_2024``.

    Signs count, as in ``N+`` and ``N-``, and so does a break between numbers, as in ``1-11``.
    """
    name = unicodedata.normalize("NFKC", name).casefold().rstrip(" .,_") or name
    name = re.sub(r"(?<!\d)(?<!\d[.,])0+(?=\d)|(?<=\d{4})\.0(?!\d)", "", name)
    name = re.sub(r"[\s_.,:/–—-]+(?=[^\W_])", " ", name)
    return re.sub(r"(?<!\d) | (?!\d)", "", name)


def one_spelling(names: Iterable[str]) -> dict[str, str]:
    """For each of some levels, the first that has its `level_key`."""
    first: dict[str, str] = {}
    return {name: first.setdefault(level_key(name), name) for name in names}


def is_named(name: str, spellings: tuple[str, ...]) -> bool:
    """Whether a column's name is one of these, by `name_key`."""
    return name_key(name) in _keys(spellings)


@cache
def _keys(spellings: tuple[str, ...]) -> set[str]:
    return set(map(name_key, spellings))


def split_unit(name: str) -> tuple[str, str]:
    """``tmax (°F)`` as ``tmax`` and ``°F``. The unit is empty where there is none."""
    match = _UNIT.fullmatch(unicodedata.normalize("NFKC", name))
    return (match[1], match[2]) if match else (name, "")


def called(name: str, among: Collection[str]) -> list[str]:
    """The columns or traits that a typed name fits best.

    Case, punctuation, a unit and an ontology's ID do not count, unless they tell them apart.
    """
    if name in among:
        return [name]
    return (
        [its for its in among if its.casefold() == name.casefold()]
        or [its for its in among if name_key(its) == name_key(name)]
        or [its for its in among if name_key(name) in _short_keys(its)]
    )


def respelt(given: Mapping[str, T], traits: Collection[str]) -> dict[str, T]:
    """Values by ``TRAIT`` or ``TRAIT.COLUMN``, with each trait spelt as it is in ``traits``.

    A name that is `called` none of them, or several, stays as it was typed.
    """
    typed: dict[str, str] = {}
    for key in given:
        trait, dot, column = (key, "", "") if called(key, traits) else key.rpartition(".")
        found = called(trait, traits) if trait else []
        name = found[0] + dot + column.lower() if len(found) == 1 else key
        if typed.setdefault(name, key) != key:
            raise InputError(f"{typed[name]!r} and {key!r} are the same trait. Keep one.")
    return {name: given[key] for name, key in typed.items()}


@lru_cache(maxsize=1024)
def _short_keys(column: str) -> set[str]:
    """What else a column may be called: its name without a unit, and the parts of an ontology term.

    Breedbase and T3 write a trait as ``Grain yield - kg/ha|CO_321:0001218``.
    """
    name, *terms = column.split("|")
    shorter = [name, re.sub(r"(.*) [–-] .*", r"\1", name), terms[-1]] if terms else []
    return set(map(name_key, [split_unit(name)[0], *filter(None, shorter)]))
