"""Schemes that the groups decide: Figure 1 of Jarquin et al. (2016), and CV0.

A record without a group is in the pool of every scheme that trains on all records.
"""

from collections.abc import Iterator

import attrs
import numpy as np

from sowcast.interfaces import (
    CVScheme,
    Dataset,
    Fold,
    Indices,
    Labels,
    log,
    require_memory,
    some_of,
)
from sowcast_plugins.schemes.members import members, shares_line, split_by


@attrs.frozen(kw_only=True)
class OneGroup(CVScheme):
    """Predicts each line from the other lines' records in its group."""

    name = "one-group"
    holds_out = ("line",)

    def split(self, data: Dataset, groups: Labels, rng: np.random.Generator) -> Iterator[Fold]:
        for pool in members(groups).values():
            yield from _each_line(data, pool)


@attrs.frozen(kw_only=True)
class OneAll(CVScheme):
    """Predicts each line from all other lines' records."""

    name = "one-all"
    holds_out = ("line",)
    needs_groups = False

    def split(self, data: Dataset, groups: Labels, rng: np.random.Generator) -> Iterator[Fold]:
        return _each_line(data, np.arange(len(data.records)))


@attrs.frozen(kw_only=True)
class GroupAll(CVScheme):
    """Predicts each group from the other groups, without any record of the predicted lines."""

    name = "group-all"
    holds_out = ("line", "group")

    def split(self, data: Dataset, groups: Labels, rng: np.random.Generator) -> Iterator[Fold]:
        pool = np.arange(len(data.records))
        for group in members(groups).values():
            yield Fold(pool, np.flatnonzero(shares_line(data, group)), group)


@attrs.frozen(kw_only=True)
class GroupGroup(CVScheme):
    """Predicts each group from each other group in turn, without the lines that they share."""

    name = "group-group"
    holds_out = ("line", "group")

    def split(self, data: Dataset, groups: Labels, rng: np.random.Generator) -> Iterator[Fold]:
        pools = members(groups)
        what = f"{self.name} for every pair of {len(pools):,} groups"
        size = len(pools) * (1000 * len(pools) + 50 * len(groups))
        require_memory(size, what, "Choose a grouping with fewer groups.")
        for group in pools.values():
            predicted = shares_line(data, group)
            for train_group, pool in pools.items():
                if pool is not group:
                    yield Fold(pool, pool[predicted[pool]], group, train_group)


@attrs.frozen(kw_only=True)
class CV0(CVScheme):
    """Predicts each group of environments from the others, where its lines may have been tested."""

    name = "cv0"
    holds_out = ("group",)

    def split(self, data: Dataset, groups: Labels, rng: np.random.Generator) -> Iterator[Fold]:
        warn_of_split_environments(self.name, data, groups)
        pool = np.arange(len(data.records))
        for group in members(groups).values():
            yield Fold(pool, group, group)


def warn_of_split_environments(scheme: str, data: Dataset, groups: Labels) -> None:
    """Say so if holding out a group does not hold out its environments."""
    split = [
        environment
        for environment, records in members(data.records.environments).items()
        if len(set(groups[records]) - {""}) > 1
    ]
    if split:
        log.warning(
            f"{scheme} is meant for groups of whole environments, but the groups divide "
            f"{some_of(split)}. Its scores are not those of new environments."
        )


def _each_line(data: Dataset, pool: Indices) -> Iterator[Fold]:
    return (Fold(pool, line, line) for line in split_by(data.line_of_record, pool))
