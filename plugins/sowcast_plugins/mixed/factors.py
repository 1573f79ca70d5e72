"""The terms that come from columns of the records: factors, and the coordinates of a field."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import attrs
import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from sowcast.interfaces import Floats, Indices, InputError, Labels, Records, Terms
from sowcast_plugins.mixed.blocks import incidence
from sowcast_plugins.mixed.spatial import Surface
from sowcast_plugins.mixed.structures import Variances
from sowcast_plugins.mixed.terms import AcrossLines, Effects

LEAST_PLOTS = 12
"""A field with fewer has no spatial terms."""
_GUESS = 0.05


def labels_of(records: Records, columns: Sequence[str]) -> Labels:
    """Each record's level of some columns together. It is empty if the record lacks any of them."""
    joined, lacking = np.full(len(records), "\x1f", object), np.zeros(len(records), bool)
    for name in columns:
        part = records.labels(name) if records.find(name) else ""
        joined, lacking = joined + part + "\x1f", lacking | (part == "")
    return np.where(lacking, "", joined)


def shown(label: str) -> str:
    """A level as users write it."""
    return label.strip("\x1f").replace("\x1f", ":")


def numbered(labels: Labels) -> tuple[Indices, Labels]:
    """Each record's level, or −1 for an empty label, and the levels."""
    return pd.factorize(np.where(labels == "", np.array(None), labels), sort=True)


@attrs.frozen(kw_only=True, eq=False)
class Factor(AcrossLines):
    """A random factor."""

    columns: tuple[str, ...]
    levels: Labels


@attrs.frozen(eq=False)
class Field:
    """The plots of one trial that have coordinates."""

    label: str
    plots: Indices
    places: Floats
    surface: Surface

    def term(self, records: int, axes: Sequence[str]) -> FieldTrend:
        """Its smooth trend, as a term of so many records."""
        placed = csr_array(incidence(self.plots, records).T)
        effects = self.surface.effects(placed @ self.surface.basis(self.places))
        sides = zip(axes, (self.surface.rows, self.surface.columns), strict=True)
        labels = [(f"trend along {name}", shown(self.label)) for name, its in sides if its.segments]
        roughness = effects.penalties.sum(axis=0)
        guesses = np.full(len(labels), _GUESS / np.mean(1 / roughness[roughness > 0]))
        return FieldTrend(structure=Variances(guesses), labels=labels, effects=effects, field=self)


@attrs.frozen(kw_only=True, eq=False)
class FieldTrend(AcrossLines):
    """The surface of one field."""

    field: Field


def factor(
    name: str, columns: Sequence[str], labels: Labels, trial: Indices, by: Labels | None = None
) -> Factor:
    """With one variance, or one for each label in ``by``."""
    level, levels = numbered(labels)
    own, names = numbered(np.where(level >= 0, "\x1f" if by is None else by, ""))
    penalties = np.zeros((len(names), len(levels)))
    penalties[own[level >= 0], level[level >= 0]] = 1
    return Factor(
        structure=Variances(np.full(len(names), _GUESS)),
        labels=[(name, shown(label)) for label in names],
        effects=Effects.of(incidence(level), trial, penalties),
        columns=tuple(columns),
        levels=levels,
    )


def field_columns(records: Records, terms: Terms) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The columns that name a field, and the two that place a plot in it."""
    names = (terms.spatial or "").split(":")
    if len(names) < 2 or records.column(names[-2]) == records.column(names[-1]):
        raise InputError(f"--spatial takes two columns, as ROW:COLUMN, not {terms.spatial!r}.")
    return ("environment",) * bool(records.environments.any()) + tuple(names[:-2]), tuple(
        names[-2:]
    )


def places_of(records: Records, axes: Sequence[str]) -> Floats:
    """Records × 2 coordinates, with NaN where they are not known."""
    unknown = np.full(len(records), np.nan)
    return np.column_stack([records.numbers(x) if records.find(x) else unknown for x in axes])


def fields_of(records: Records, terms: Terms) -> list[Field]:
    """The fields with enough plots."""
    naming, axes = field_columns(records, terms)
    places = places_of(records, axes)
    field, labels = numbered(np.where(np.isnan(places).any(1), "", labels_of(records, naming)))
    members = {label: np.flatnonzero(field == number) for number, label in enumerate(labels)}
    fields = [
        Field(label, plots, places[plots], Surface.over(places[plots]))
        for label, plots in members.items()
        if len(np.unique(places[plots], axis=0)) >= LEAST_PLOTS
    ]
    if not fields:
        raise InputError(
            f"{records.source}: no trial has {LEAST_PLOTS} plots with both {' and '.join(axes)}. "
            "Leave out --spatial, or name the columns that hold the coordinates."
        )
    return fields


def row_and_column_effects(
    records: Records, terms: Terms, fields: Sequence[Field], trial: Indices
) -> Iterator[Factor]:
    """With variances of its own for each field."""
    naming, axes = field_columns(records, terms)
    for axis, name in enumerate(axes):
        field = np.full(len(records), "", object)
        for one in fields:
            # In a field one plot wide, a plot's row is its residual and its column the trial.
            if 1 < len(np.unique(one.places[:, axis])) < len(one.plots):
                field[one.plots] = one.label
        if field.any():
            labels = np.where(field == "", "", labels_of(records, (*naming, name)))
            yield factor(name, (*naming, name), labels, trial, field)


def spatial_warnings(records: Records, terms: Terms, fields: Sequence[Field]) -> Iterator[str]:
    """What is odd about the coordinates."""
    for field in fields:
        if repeats := len(field.plots) - len(np.unique(field.places, axis=0)):
            yield (
                f"In {shown(field.label) or records.source}, {repeats:,} plots repeat the "
                "coordinates of others, and are taken to lie in the same places. If they are of "
                f"another field, name its column first: --spatial FIELD:{terms.spatial}."
            )
    placed = ~np.isnan(places_of(records, field_columns(records, terms)[1])).any(axis=1)
    if left := placed.sum() - sum(len(field.plots) for field in fields):
        yield (
            f"{left:,} plots with coordinates have no spatial terms, because their field is not "
            f"named or has fewer than {LEAST_PLOTS} plots."
        )
