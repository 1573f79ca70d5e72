"""What a breeder asks of a selection."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping
from numbers import Integral
from typing import Any

import attrs

from sowcast.data.table import Table
from sowcast.data.terms import distinct_names
from sowcast.data.text.names import respelt
from sowcast.errors import InputError, suggest
from sowcast.prediction.scoring import COLUMNS, YEAR_COLUMNS
from sowcast.selection.window import CHANCE, MISS, Window

CULLING_COLUMNS = (*COLUMNS, *YEAR_COLUMNS, "instability", CHANCE, MISS)
WEIGHABLE = {"additive": "gblup", "instability": "factor-analytic"}
"""The columns that an index may weigh beside ``gebv``, each with a model that gives it."""


@attrs.frozen
class Quota:
    """How many lines each level of a column may give, or one ``level`` of it."""

    column: str
    level: str | None
    least: int
    most: float

    @classmethod
    def parse(cls, key: str, amount: Any) -> Quota:
        """Read ``COLUMN[:LEVEL]`` and ``MOST``, ``LEAST:MOST`` or ``LEAST:``."""
        found = re.fullmatch(r"(?:(\d*):)?(\d*)", str(amount).replace(" ", ""))
        if found and any(found.groups()):
            least, most = int(found[1] or 0), float(found[2] or math.inf)
            if least <= most:
                column, colon, level = key.partition(":")
                return cls(column, level if colon else None, least, most)
        raise InputError(
            f"The quota for {key} is {amount!r}. Give the most lines to take, such as 5, "
            "or the least and the most, such as 2:5."
        )


def _numbers(given: Mapping[str, Any]) -> dict[str, float]:
    def number(name: str) -> float:
        try:
            if math.isfinite(value := float(given[name])):
                return value
        except (TypeError, ValueError):
            pass
        raise InputError(f"The weight or culling level of {name} is {given[name]!r}: not a number.")

    return {name: number(name) for name in given}


@attrs.frozen(kw_only=True)
class Criteria:
    """The arguments of `select`, under their names on the command line and in a study file."""

    n: int
    weight: dict[str, float] = attrs.field(factory=dict, converter=_numbers)
    per_unit: bool = False
    min: dict[str, float] = attrs.field(factory=dict, converter=_numbers)
    max: dict[str, float] = attrs.field(factory=dict, converter=_numbers)
    window: Mapping[str, str] = attrs.field(factory=dict)
    environment: tuple[str, ...] = attrs.field(default=(), converter=distinct_names)
    untested: bool = False
    check: tuple[str, ...] = attrs.field(default=(), converter=distinct_names)
    quota: dict[str, Any] = attrs.field(factory=dict, converter=dict)
    max_relatedness: float | None = None
    keep_diversity: float | None = None

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.n, Integral) or self.n < 1:
            raise InputError(f"n is the number of lines to choose: 1 or more, not {self.n!r}.")
        if self.max_relatedness is not None and not 0 <= self.max_relatedness <= 1:
            raise InputError(
                f"The limit on relatedness is {self.max_relatedness}. It must lie between "
                "0 (unrelated) and 1 (identical)."
            )
        if self.keep_diversity is not None and not 0 <= self.keep_diversity <= 1:
            raise InputError(
                f"--keep-diversity is a share from 0 to 1, not {self.keep_diversity:g}."
            )
        if self.weight and not any(self.weight.values()):
            raise InputError("Every weight is 0, so no line is better than another.")
        if self.per_unit and not self.weight:
            raise InputError("Weights per unit were asked for, but no weight was given.")
        for key in self.min.keys() & self.max.keys():
            if self.min[key] > self.max[key]:
                raise InputError(f"The minimum of {key} is above its maximum. Swap them.")
        for key, amount in self.quota.items():
            Quota.parse(key, amount)
        for trait, text in self.window.items():
            Window.parse(trait, text)

    def spelt_as(self, traits: Collection[str]) -> Criteria:
        """With the predictions' own names of the traits, however they were typed."""
        by_trait = ("weight", "min", "max", "window")
        changes: dict[str, Any] = {name: respelt(getattr(self, name), traits) for name in by_trait}
        return attrs.evolve(self, **changes)

    @property
    def windows(self) -> dict[str, Window]:
        """By trait."""
        return {trait: Window.parse(trait, text) for trait, text in self.window.items()}

    @property
    def dated(self) -> bool:
        """Whether a window needs the predictions' dates."""
        return any(window.dates for window in self.windows.values())

    def ranked_by(self, trait: str) -> str:
        """The column of the index. A stage that has a window and no weight should fall within."""
        return CHANCE if trait in self.window and not self.weight else "gebv"

    @property
    def limits(self) -> str:
        """In words, the limit that needs genotypes. Without one, it is empty."""
        given = {"relatedness": self.max_relatedness, "the loss of diversity": self.keep_diversity}
        names = " and ".join(name for name, limit in given.items() if limit is not None)
        return names and f"limit on {names}"

    def weights(self, traits: Collection[str]) -> dict[str, float]:
        """The weights given, or else 1 for each trait that is not there only to cull by."""
        for name in self.weight:
            trait, _, column = name.rpartition(".")
            _require_trait(trait if column in WEIGHABLE and name not in traits else name, traits)
        if self.weight:
            return {trait: weight for trait, weight in self.weight.items() if weight}
        culled = {trait for trait, column, _, _ in self.levels(traits) if column == "predicted"}
        free = [trait for trait in traits if trait not in culled and trait not in self.window]
        return dict.fromkeys(free or self.window or traits, 1.0)

    def levels(self, traits: Collection[str]) -> list[tuple[str, str, float, float]]:
        """Each culling level's trait, column, minimum and maximum."""
        levels = []
        for trait in self.window:
            _require_trait(trait, traits)
            levels.append((trait, MISS, 0.0, 0.0))
        for key in self.min | self.max:
            trait, _, column = key.rpartition(".")
            if key in traits or column not in CULLING_COLUMNS:
                trait, column = key, "predicted"
            _require_trait(trait, traits)
            levels.append(
                (trait, column, self.min.get(key, -math.inf), self.max.get(key, math.inf))
            )
        return levels

    def require_checks(self, ids: Collection[str]) -> None:
        """Refuse a check that is not among the lines."""
        for check in self.check:
            if check not in ids:
                raise InputError(f"The check {check!r} has no predictions. {suggest(check, ids)}")

    def quotas(self, lines: Table | None) -> list[Quota]:
        """The quotas, with columns as ``lines`` spells them, and those of single levels last."""
        quotas = []
        for key, amount in self.quota.items():
            if lines is None:
                raise InputError(
                    f"The quota for {key} needs a table of lines with that column: --lines."
                )
            quota = Quota.parse(key, amount)
            column = lines.column(quota.column)
            if quota.level is not None and quota.level not in (levels := set(lines.labels(column))):
                hint = suggest(quota.level, sorted(levels))
                raise InputError(f"No line of {lines.source} has {column} {quota.level!r}. {hint}")
            quotas.append(attrs.evolve(quota, column=column))
        return sorted(quotas, key=lambda quota: quota.level is not None)


def _require_trait(trait: str, traits: Collection[str]) -> None:
    if trait not in traits:
        raise InputError(f"There are no predictions of {trait!r}. {suggest(trait, traits)}")
