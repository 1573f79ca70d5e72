"""Joins genotypes, records, lines and environments by ID."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping

import attrs
import numpy as np
import pandas as pd

from sowcast.arrays import Labels
from sowcast.data.dataset import Dataset
from sowcast.data.environment import Environment
from sowcast.data.genotypes import Genotypes
from sowcast.data.pedigree import Pedigree
from sowcast.data.records import Records
from sowcast.data.table import Table
from sowcast.data.text.names import means_missing, normalise_id
from sowcast.data.text.numerals import plain_numbers
from sowcast.errors import InputError, some_of
from sowcast.loading.trials import as_listed, spelt_alike
from sowcast.log import log


def join(
    genotypes: Genotypes,
    records: Records,
    lines: Table | None,
    environments: Mapping[str, Environment],
    pedigree: Pedigree | None = None,
) -> Dataset:
    """The sorted `Dataset` of the records whose lines have genotypes, or are in the pedigree."""
    known, where, relatives = genotypes.lines, genotypes.source, genotypes.lines[:0]
    if pedigree:
        pedigree = pedigree if len(known) else _with_all_tested(pedigree, records)
        relatives = pedigree.ids[~pd.Index(pedigree.ids).isin(known)]
        where = f"{where} or {pedigree.source}" if len(known) else pedigree.source
        known = np.append(known, relatives)
    genotyped = pd.Index(records.ids).isin(known)
    left_out = records.take(np.flatnonzero(~genotyped))
    if not genotyped.any():
        raise InputError(
            f"No ID of {records.source} ({some_of(pd.unique(records.ids), 3)}) is in "
            f"{where} ({some_of(known, 3)}). "
            f"{_near_hint(records.ids, known)}IDs must be spelt alike in both. "
            "If another column holds them, give --set reader.id_column=NAME."
        )
    if len(left_out):
        ids = np.unique(left_out.ids)
        log.warning(
            f"Left out {len(left_out):,} of the {len(records):,} records in {records.source}: "
            f"{len(ids):,} lines are not in {where} ({some_of(ids)}). "
            f"{_near_hint(ids, known)}".strip()
        )
    records = records.take(np.flatnonzero(genotyped))
    records = _with_checked_environments(records, environments)
    return Dataset(
        genotypes.take_lines(np.argsort(genotypes.lines)),
        inherit(records, lines, environments).sorted(),
        environments,
        lines,
        ungenotyped=left_out,
        relatives=relatives,
        pedigree=pedigree,
    )


def _with_all_tested(pedigree: Pedigree, records: Records) -> Pedigree:
    """Without markers, a line that the pedigree lacks is as good as one of unknown parents."""
    ids = np.unique(records.ids[records.ids != ""])
    if len(absent := ids[pedigree.rows(ids) < 0]) in (0, len(ids)):
        return pedigree
    log.warning(
        f"{len(absent):,} lines of {records.source} are not in {pedigree.source}, and count as "
        f"unrelated to all others ({some_of(absent)}). {_near_hint(absent, pedigree.ids)}".strip()
    )
    return pedigree.with_founders(absent)


def log_overview(data: Dataset) -> None:
    """The short form of `sowcast check`, for data that came from files."""
    if not (data.checksums and log.isEnabledFor(logging.INFO)):
        return
    for read in data.inputs:
        log.info(f"Read {read.name} ({'; '.join([read.format, *read.notes])}): {read.content}.")
    log.info(overview(data))


def overview(data: Dataset) -> str:
    """What the joined data hold, in a sentence or two."""
    lines, tested = len(data.genotypes.lines), len(set(data.records.ids))
    places = len(set(data.records.environments) - {""})
    where = f" in {places:,} environments" if places > 1 else ""
    if relatives := len(set(data.records.ids[data.of_relatives])):
        return (
            f"{len(data.records):,} records{where} match {tested:,} lines, of which "
            f"{'all' if relatives == tested else f'{relatives:,}'} have only a pedigree."
        )
    return (
        f"{len(data.records):,} records{where} match {tested:,} of the {lines:,} genotyped lines. "
        f"{data.genotypes.missing.mean():.1%} of the calls are missing."
    )


def inherit(
    records: Records, lines: Table | None, environments: Mapping[str, Environment]
) -> Records:
    """Give records the columns of their lines and environments. A record's own value stands."""
    if lines is not None:
        by_line = Table(lines.cells.set_index("id"), lines.source)
        records = _inherit(records, records.ids, by_line)
    rows = {name: dict(environment.columns) for name, environment in environments.items()}
    cells = pd.DataFrame.from_dict(rows, orient="index")
    by_environment = Table(cells.mask(cells == ""), "the environments table")
    return _inherit(records, records.environments, by_environment)


def _inherit(records: Records, keys: Labels, parent: Table) -> Records:
    """Add the columns of a table whose index holds the keys.

    Where the records have the column too, labels fill its gaps. Numbers do not: they may be means
    under a trait's name, which would pass for phenotypes.
    """
    offered = Table(parent.cells.reindex(keys).set_axis(records.cells.index), parent.source)
    columns, inherited = {}, dict(records.inherited)
    for name in map(str, offered.drop(["id", "environment", ""]).cells):
        if (own := records.find(name)) is None or records.cells[own].isna().all():
            columns[own or name], inherited[own or name] = offered.cells[name], parent.source
            continue
        ours, theirs = records.labels(own), offered.labels(name)
        numbers = plain_numbers(offered.cells[name])
        equal = (ours == theirs) | (plain_numbers(records.cells[own]) == numbers)
        if (differ := ~equal & (ours != "") & (theirs != "")).any():
            first = int(differ.argmax())
            log.warning(
                f"{records.place(first)}: {own} is {ours[first]!r}, but {theirs[first]!r} in "
                f"{parent.source}. The record's own value stands, in {differ.sum():,} such rows."
            )
        if (gaps := (ours == "") & (theirs != "") & np.isnan(numbers)).any():
            filled = pd.Series(np.where(gaps, theirs, ours), records.cells.index, "str")
            columns[own] = filled.mask(filled == "")
    return attrs.evolve(records.assign(columns), inherited=inherited)


def _with_checked_environments(
    records: Records, environments: Mapping[str, Environment]
) -> Records:
    """``NA`` is a missing environment unless the table has one so named. Others it may lack."""
    records = records.assign({"environment": as_listed(records, environments)})
    blank = [name for name in set(records.environments) - set(environments) if means_missing(name)]
    names = np.where(pd.Index(records.environments).isin(blank), "", records.environments)
    names = spelt_alike(names, environments, records.source)
    records = records.assign({"environment": names})
    if environments and (unknown := sorted(set(names) - {"", *environments})):
        log.warning(
            f"{records.source} names environments that the environments table lacks, so their "
            f"records have no weather and inherit nothing from it: {some_of(map(repr, unknown))}. "
            f"{_near_hint(unknown, environments)}".strip()
        )
    return records


def near_matches(unmatched: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """IDs that differ from a known one only in case, spaces, punctuation or leading zeros."""
    by_key = {normalise_id(name): name for name in known}
    return {name: by_key[key] for name in unmatched if (key := normalise_id(name)) in by_key}


def _near_hint(unmatched: Iterable[str], known: Iterable[str]) -> str:
    near = near_matches(unmatched, known)
    pairs = (f"{ours!r} and {theirs!r}" for ours, theirs in near.items())
    return f"{len(near):,} nearly match: {some_of(pairs, 3)}. " if near else ""
