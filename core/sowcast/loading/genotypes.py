"""From a file or a DataFrame to checked genotypes."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from sowcast.data.calls import MAX_PLOIDY
from sowcast.data.dataset import Input
from sowcast.data.genotypes import Genotypes
from sowcast.data.source import Expected, Source
from sowcast.data.stored import StoredGenotypes
from sowcast.errors import InputError, some_of
from sowcast.loading import frames
from sowcast.loading.reading import Options, PathInput, Reading

GenotypeInput: TypeAlias = PathInput | pd.DataFrame | Genotypes
"""A file in any genotype format, a DataFrame of dosages or letters, or genotypes already read."""


def read_genotypes(
    genotypes: GenotypeInput, options: Options = None, *, ploidy: int | None = None
) -> Genotypes:
    """All lines of a genotype file or DataFrame, in its order.

    Parameters
    ----------
    genotypes
        A file in any genotype format, or a DataFrame of dosages or letters with IDs.
    options
        Settle what a file leaves open, as in ``{"reader.dates": "day-first"}``.
    ploidy
        Dosages run from 0 to this. By default 2, or what a VCF states.

    Returns
    -------
    Genotypes
        Lines × markers copies of the counted allele, from 0 to the ploidy.

    Examples
    --------
    >>> import pandas as pd, sowcast
    >>> calls = pd.DataFrame({"id": ["L1", "L2"], "m1": ["AA", "AG"], "m2": ["TT", "CC"]})
    >>> sowcast.read_genotypes(calls).dosages().tolist()
    [[0.0, 2.0], [1.0, 0.0]]
    """
    return open_genotypes(genotypes, options, Expected(ploidy=ploidy)).whole()


def open_genotypes(
    genotypes: GenotypeInput, options: Options = None, expected: Expected | None = None
) -> StoredGenotypes:
    """A file's lines and markers. Its calls are fetched in `StoredGenotypes.blocks`.

    Parameters
    ----------
    genotypes
        As for `read_genotypes`.
    options
        Settle what a file leaves open, as in ``{"reader.dates": "day-first"}``.
    expected
        Lines, markers, coding and ploidy known from elsewhere, which settle those of a plain table.

    Returns
    -------
    StoredGenotypes
        With clean IDs and unique marker names.
    """
    return stored_genotypes(Reading(options), genotypes, expected or Expected())


def require_ploidy(ploidy: int | None) -> None:
    """Refuse one that cannot be."""
    if ploidy not in (None, *range(2, MAX_PLOIDY + 1)):
        raise InputError(
            f"--ploidy is a whole number from 2 to {MAX_PLOIDY}, not {ploidy!r}. Haploids "
            "are read as homozygous diploids."
        )


def stored_genotypes(reading: Reading, given: GenotypeInput, expected: Expected) -> StoredGenotypes:
    """Checked genotypes, whose calls may still be on disk. They join the ``reading``'s inputs."""
    require_ploidy(expected.ploidy)
    read: object = given
    kind, notes = "in memory", []
    if isinstance(given, pd.DataFrame):
        read, kind = _from_frame(reading, given, expected), "DataFrame"
    elif not isinstance(given, Genotypes):
        source = Source(reading.path(given, "genotypes"), "genotypes", expected)
        (read, kind), notes = reading.read(source), source.notes
    if isinstance(read, Genotypes):
        read = StoredGenotypes.of(read)
    assert isinstance(read, StoredGenotypes)
    stored = read.checked()
    if expected.ploidy not in (None, stored.ploidy):
        raise InputError(
            f"{stored.source} has calls of ploidy {stored.ploidy}, but the model or --ploidy says "
            f"{expected.ploidy}. Give calls of that ploidy, or leave out a wrong --ploidy."
        )
    if stored.ploidy > 2:
        notes.append(f"ploidy {stored.ploidy}")
    if len(repeated := stored.repeated()):
        notes.append(f"duplicated with the same calls, and counted once: {some_of(repeated)}")
    content = f"{len(set(stored.lines)):,} lines × {len(stored.markers):,} markers"
    reading.inputs.append(Input("genotypes", stored.source, kind, content, notes))
    return stored


def _from_frame(reading: Reading, frame: pd.DataFrame, expected: Expected) -> object:
    frame = frames.with_named_rows(frame)
    if frame.empty or frames.is_numeric(frame):
        return frames.from_numbers(frame, reading.options, expected)
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "genotypes.csv"))
        return reading.read(Source(path, "genotypes", expected, frames.NAME))[0]
