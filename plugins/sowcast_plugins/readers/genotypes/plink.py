"""PLINK's files. Lines are named by their IID, and the phenotype column is not read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import attrs
import numpy as np

from sowcast.interfaces import (
    Expected,
    InputError,
    Reader,
    Source,
    StoredGenotypes,
    log,
    marker_table,
    option,
)
from sowcast_plugins.readers.genotypes.bed import MAGIC, open_bed, read_bed
from sowcast_plugins.readers.genotypes.grid import Grid, Layout, TextReader
from sowcast_plugins.readers.genotypes.letters import from_calls
from sowcast_plugins.readers.genotypes.markers import genetic_positions, positions
from sowcast_plugins.readers.genotypes.numbers import from_numbers

_PEDIGREE = ("FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE")
_RAW_HEADER = re.compile(r"\W*" + r"\W+".join(_PEDIGREE), re.IGNORECASE)
_RAW_NAME = re.compile(r"(.*)_([^_(]+)(?:\(/(.*)\))?")
_NO_ALLELE = ("0", ".")


@attrs.frozen(kw_only=True, slots=False)
class _Plink(Reader):
    reads = "genotypes"

    plink_id: Literal["iid", "fid", "fid_iid"] = option("iid", "Which of PLINK's IDs names a line.")

    def _ids(self, families: Sequence[str], members: Sequence[str], source: Source) -> list[str]:
        if self.plink_id != "iid":
            pairs = zip(families, members, strict=True)
            return [fid if self.plink_id == "fid" else f"{fid}_{iid}" for fid, iid in pairs]
        family_of: dict[str, str] = {}
        for fid, iid in zip(families, members, strict=True):
            if family_of.setdefault(iid, fid) != fid:
                raise InputError(
                    f"{source}: the ID {iid!r} is duplicated, in the families {family_of[iid]!r} "
                    f"and {fid!r}. Rename one, or give --set reader.plink_id=fid_iid."
                )
        return list(members)


@attrs.frozen(kw_only=True)
class PlinkBed(_Plink):
    """PLINK 1 binary genotypes: a .bed file, with its .bim and .fam beside it."""

    name = "plink"
    implied_suffix = ".bed"

    def recognises(self, source: Source) -> bool:
        with source.open() as file:
            return _suffix(source) in (".bed", ".bim", ".fam", ".pgen") or file.read(3) == MAGIC

    def files(self, source: Source) -> list[Path]:
        return [part.path for part in _set_of(source)]

    def read(self, source: Source) -> StoredGenotypes:
        if _suffix(source) == ".pgen":
            raise InputError(f"{source} is in PLINK 2's format. Convert it with plink2 --make-bed.")
        bed, bim, fam = _set_of(source)
        chromosomes, names, cm, places, counted, other = _columns(bim, bed, (6,))
        families, members = _columns(fam, bed, (6,))[:2]
        markers = marker_table(
            names,
            chromosome=chromosomes,
            position=positions(places),
            counted=_alleles(counted),
            other=_alleles(other),
            **genetic_positions(cm),
        )
        calls = partial(read_bed, open_bed(bed, len(members), len(markers)), len(markers))
        ids = np.array(self._ids(families, members, fam), object)
        return _without_excluded(StoredGenotypes(ids, markers, calls, str(bed)), places)


@attrs.frozen(kw_only=True)
class PlinkRaw(_Plink, TextReader):
    """PLINK's additive text (.raw), from --recode A."""

    name = "plink-raw"

    def recognises(self, source: Source) -> bool:
        return bool(_RAW_HEADER.match(source.head))

    def read(self, source: Source) -> StoredGenotypes:
        options = self.options("0/1/2")
        source = attrs.evolve(source, expected=Expected())  # PLINK knows no ploidy but 2.
        grid = Grid(source, Layout.of(source), len(_PEDIGREE), options)
        parts = [_RAW_NAME.fullmatch(column) for column in grid.columns]
        for column, part in zip(grid.columns, parts, strict=True):
            if not part or part[2] == "HET":
                raise InputError(
                    f"{source}: the column {column!r} is not a marker with its counted allele, "
                    "like rs1_A. Write the file with --recode A."
                )
        names, counted, other = zip(*(part.groups("") for part in parts if part), strict=True)
        markers = marker_table(names, counted=_alleles(counted), other=_alleles(other))
        lines = self._ids(grid.label(0), grid.label(1), source)
        return from_numbers(grid, lines, markers, True, options)


@attrs.frozen(kw_only=True)
class PlinkPed(_Plink, TextReader):
    """PLINK's text genotypes: a .ped file, with its .map beside it."""

    name = "plink-ped"

    def recognises(self, source: Source) -> bool:
        return _suffix(source) in (".ped", ".map")

    def files(self, source: Source) -> list[Path]:
        return [source.beside(suffix).path for suffix in (".ped", ".map")]

    def read(self, source: Source) -> StoredGenotypes:
        ped = source if _suffix(source) == ".ped" else _needed(source.beside(".ped"), source)
        chromosomes, names, *cm, places = _columns(source.beside(".map"), ped, (4, 3))
        markers = marker_table(
            names,
            chromosome=chromosomes,
            position=positions(places),
            **genetic_positions(cm[0] if cm else ()),
        )
        first = next(filter(None, map(str.split, _uncommented(ped))), [])[len(_PEDIGREE) :]
        compound = len(first) == len(names) and {len(call) for call in first} == {2}
        header = [*_PEDIGREE, *(name for name in names for _ in range(1 if compound else 2))]
        layout = Layout(partial(_uncommented, ped), " ", header, 0)
        grid = Grid(ped, layout, len(_PEDIGREE), self.options())
        grid.refuse_numbers()

        def call(word: str) -> list[str] | None:
            alleles = list(word) if compound else [word]
            if compound and len(alleles) != 2:
                raise KeyError(word)
            return alleles if {"", "N", *_NO_ALLELE}.isdisjoint(alleles) else None

        calls = grid.meanings(call)
        if not any(calls):
            raise InputError(f"{ped} has only missing calls. Export it again.")
        lines = self._ids(grid.label(0), grid.label(1), ped)
        return _without_excluded(from_calls(grid, lines, markers, True, calls), places)


def _without_excluded(stored: StoredGenotypes, places: Sequence[str]) -> StoredGenotypes:
    """A negative position tells PLINK to leave a marker out. In a file of them, it is unknown."""
    kept = np.array([place[:1] != "-" for place in places])
    if kept.all() or not kept.any():
        return stored
    log.info(f"{stored.source}: left out {(~kept).sum():,} markers whose position is negative.")
    markers = stored.markers[kept].reset_index(drop=True)
    return attrs.evolve(stored, markers=markers, calls=lambda lines: stored.calls(lines)[kept])


def _uncommented(source: Source) -> Iterator[str]:
    return ("\n" if line.startswith("#") else line for line in source.lines())


def _suffix(source: Source) -> str:
    return Path(source.path.name.removesuffix(".gz")).suffix.lower()


def _set_of(source: Source) -> list[Source]:
    bed = source.beside(".bed") if _suffix(source) in (".bim", ".fam") else source
    return [_needed(bed, source), source.beside(".bim"), source.beside(".fam")]


def _needed(part: Source, whole: Source) -> Source:
    if not part.path.is_file():
        raise InputError(f"{whole} needs {part} beside it, which does not exist.")
    return part


def _columns(part: Source, whole: Source, widths: Sequence[int]) -> list[list[str]]:
    """The columns of a .bim, .fam or .map file."""
    lines = list(_uncommented(_needed(part, whole)))
    cells = " ".join(lines).split()
    if not cells:
        raise InputError(f"{part} is empty. Export or copy it again.")
    if len(cells) == widths[0] * len(lines) and "\n" not in lines:
        return [cells[column :: widths[0]] for column in range(widths[0])]
    # With tabs between the columns, IDs may hold spaces.
    rows = [line.split() for line in lines]
    rows = [
        row if len(row) in widths else line.strip().split("\t")
        for row, line in zip(rows, lines, strict=True)
    ]
    filled = [row for row in rows if row != [""]]
    for row in filled:
        if len(row) != len(filled[0]) or len(row) not in widths:
            raise InputError(
                f"{part}, row {rows.index(row) + 1} does not have {widths[0]} columns. The file "
                "may be truncated, or an ID may hold a space."
            )
    return [list(column) for column in zip(*filled, strict=True)]


def _alleles(cells: Sequence[str]) -> list[str]:
    return ["" if cell in _NO_ALLELE else cell for cell in cells]
