"""From a file or a DataFrame to a `Pedigree`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import attrs
import numpy as np
import pandas as pd

from sowcast.arrays import Labels
from sowcast.data.dataset import Input
from sowcast.data.genotypes import Genotypes
from sowcast.data.pedigree import Pedigree
from sowcast.data.table import Table
from sowcast.data.text.names import as_text, clean, clean_all, is_named, means_missing
from sowcast.errors import InputError, some_of
from sowcast.genetics.hybrids import with_f1s
from sowcast.interfaces.tidying import id_columns
from sowcast.loading.joining import near_matches
from sowcast.loading.reading import Options, Reading, TableInput
from sowcast.log import log

PedigreeInput: TypeAlias = TableInput | Pedigree

_PARENTS = {
    "parent1": ("p1", "par1", "female", "female_parent", "mother", "dam", "seed_parent"),
    "parent2": ("p2", "par2", "male", "male_parent", "father", "sire", "pollen_parent"),
}
_CHILDREN = ("progeny", "progeny_name", "offspring", "child", "clone", "name")
_UNKNOWN = ("0", "-9", "-1", "unknown", "unk", "none", "op")


def read_pedigree(pedigree: PedigreeInput, options: Options = None) -> Pedigree:
    """A pedigree, checked for loops and put in order.

    Parameters
    ----------
    pedigree
        A path or a DataFrame with ``id``, ``parent1`` and ``parent2``, in any order of rows. An
        unknown parent is empty, ``NA`` or ``0``.
    options
        Settle what a file leaves open, as in ``{"reader.id_column": "clone"}``.

    Examples
    --------
    >>> import pandas as pd, sowcast
    >>> crosses = pd.DataFrame({"id": ["C", "A"], "parent1": ["A", "0"], "parent2": ["B", "0"]})
    >>> sowcast.read_pedigree(crosses).ids.tolist()
    ['A', 'B', 'C']
    """
    return pedigree_of(Reading(options), pedigree)


def pedigree_of(reading: Reading, given: PedigreeInput) -> Pedigree:
    """The pedigree, which joins the ``reading``'s inputs. Its cells are names, never numbers."""
    if isinstance(given, Pedigree):
        return given
    table, kind, notes = reading.as_written(given, "pedigree")
    table = _names(table, reading.options.id_column, reading.options.missing_value)
    ids, first, second = (table.cells[name].to_numpy() for name in ("id", *_PARENTS))
    pedigree = Pedigree.of(ids, first, second, table.source)
    content = f"{len(pedigree):,} lines in {pedigree.generations[-1] + 1:,} generations"
    reading.inputs.append(Input("pedigree", table.source, kind, content, notes))
    return pedigree


def completed(genotypes: Genotypes, pedigree: Pedigree) -> Genotypes:
    """The genotypes with those of the pedigree's F1s, and a word to the user on what was found."""
    doubt_spellings(genotypes.lines, pedigree)
    whole = with_f1s(genotypes, pedigree)
    say_f1s(whole.lines[len(genotypes.lines) :], pedigree)
    return whole


def say_f1s(ids: Labels, pedigree: Pedigree) -> None:
    """Tell the user which lines have their parents' genotypes."""
    if len(ids):
        log.info(
            f"{pedigree.source}: {len(ids):,} lines are taken as F1 hybrids of genotyped inbreds, "
            f"and have the genotypes that follow from them ({some_of(ids, 3)})."
        )


def doubt_spellings(genotyped: Labels, pedigree: Pedigree) -> None:
    """A parent that is spelt in two ways would pass for two unrelated lines."""
    if len(genotyped) and (pedigree.rows(genotyped) < 0).all():
        log.warning(
            f"No line of {pedigree.source} ({some_of(pedigree.ids, 3)}) has genotypes "
            f"({some_of(genotyped, 3)}). IDs must be spelt alike in both."
        )
    if near := misspelt(genotyped, pedigree):
        pairs = some_of((f"{ours!r} and {theirs!r}" for ours, theirs in near.items()), 3)
        log.warning(
            f"{pedigree.source}: {len(near):,} names nearly match another line's, and count as "
            f"lines of their own: {pairs}. If they are the same, spell them alike."
        )


def misspelt(genotyped: Labels, pedigree: Pedigree) -> dict[str, str]:
    """Ungenotyped lines that nearly match a genotyped one, or a parent that has a row."""
    rows = pedigree.rows(genotyped)
    others = ~np.isin(np.arange(len(pedigree)), rows)
    near = near_matches(pedigree.ids[others], genotyped) if len(genotyped) else {}
    if len(unlisted := pedigree.ids[others & ~pedigree.listed]):
        near |= near_matches(unlisted, pedigree.ids[pedigree.listed])
    return near


def _names(table: Table, id_column: str | None, missing: Sequence[str]) -> Table:
    """The three columns as clean text, with a row for each line."""
    table = attrs.evolve(table, cells=table.cells.rename(columns=lambda name: clean(str(name))))
    header = list(table.cells.columns)
    found = {
        "id": id_columns(table, id_column) or [its for its in header if is_named(its, _CHILDREN)]
    }
    for name, others in _PARENTS.items():
        found[name] = [its for its in header if is_named(its, (name,))]
        found[name] = found[name] or [its for its in header if is_named(its, others)]
    for name, columns in found.items():
        if len(columns) != 1 or header.count(columns[0]) > 1:
            raise InputError(
                f"{table.source} needs one column {name!r}, and has {some_of(header, 8)}. A "
                "pedigree starts with the header id, parent1, parent2."
            )
    cells = table.cells[[columns[0] for columns in found.values()]].to_numpy(object)
    codes, distinct = pd.factorize(cells.ravel())
    words = np.array([*clean_all(list(map(as_text, distinct.tolist()))), ""], object)
    codes = codes.reshape(cells.shape)
    blank = [means_missing(its) or its.casefold() in _UNKNOWN or its in missing for its in words]
    unknown = np.array(blank)
    # 0 or NA is a name after all if it has a row, and never stands for both parents of a line.
    listed, twice = np.zeros((2, len(words)), bool)
    listed[codes[:, 0]], twice[codes[codes[:, 1] == codes[:, 2], 1]] = True, True
    unknown &= twice | ~listed | ~pd.Index(words).isin(["0", "NA"])
    cells = np.where(unknown, "", words)[codes]
    rows = (cells != "").any(axis=1)
    if not rows.any():
        raise InputError(f"{table.source} has a header ({some_of(header)}) but no rows.")
    frame = pd.DataFrame(cells[rows], table.cells.index[rows], list(found), object)
    named, plain = Table(frame, table.source), frame["id"].is_unique and cells[rows, 0].all()
    return named if plain else named.one_row_each("id")
