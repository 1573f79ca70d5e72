"""Hands each input to the reader that recognises it, and keeps account of what was read."""

from __future__ import annotations

import csv
import gzip
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from sowcast.components.options import Settings
from sowcast.components.registry import blame, usable_names
from sowcast.data.dataset import Input
from sowcast.data.genotypes import Genotypes
from sowcast.data.source import Source
from sowcast.data.stored import StoredGenotypes
from sowcast.data.table import Table
from sowcast.errors import InputError
from sowcast.interfaces.reader import Reader, ReadingOptions
from sowcast.interfaces.tidying import tidy
from sowcast.loading.frames import table_of
from sowcast.loading.long_tables import widened
from sowcast.log import log

PathInput: TypeAlias = str | os.PathLike[str]
TableInput: TypeAlias = PathInput | pd.DataFrame | Table
"""A path, a DataFrame, or a `Table` that was already read."""
Options: TypeAlias = Mapping[str, Any] | None

_PREFIX = "reader."
_KINDS = {"genotypes": ("genotypes",), "weather": ("weather", "table")}
"""The readers that may take each role. Any other role is a table."""


class Reading:
    """The readers with the user's options, and the `inputs` that they have read so far."""

    def __init__(self, options: Options = None) -> None:
        self._given = {key.removeprefix(_PREFIX): value for key, value in (options or {}).items()}
        settings = Settings({_PREFIX + key: value for key, value in self._given.items()})
        readers: list[Reader] = [
            settings.build(Reader, name, _PREFIX) for name in usable_names(Reader)
        ]
        self._readers = sorted(readers, key=lambda reader: reader.general)
        self.options = settings.build(ReadingOptions, ReadingOptions(), _PREFIX)
        settings.refuse_unused()
        self.inputs: list[Input] = []

    def table(self, given: TableInput, role: str) -> Table:
        """A tidy table."""
        read, kind, notes = self.as_written(given, role)
        read = widened(read, notes) if role == "phenotypes" else read
        table = tidy(read, self.options, notes, records=role == "phenotypes")
        content = f"{len(table):,} rows × {len(table.cells.columns):,} columns"
        self.inputs.append(Input(role, table.source, kind, content, notes))
        return table

    def as_written(self, given: TableInput, role: str) -> tuple[Table, str, list[str]]:
        """A table before it is tidied, the name of its format, and the reader's notes."""
        if isinstance(given, Table):
            return given, "in memory", []
        if isinstance(given, pd.DataFrame):
            return table_of(given, f"the {role} DataFrame"), "DataFrame", []
        table, kind = self.read(source := Source(self.path(given, role), role))
        assert isinstance(table, Table)
        return table, kind, source.notes

    def files(self, path: Path) -> list[Path]:
        """Every file that is read for a path: the file and its companions, or a folder's files."""
        if path.is_dir():
            return sorted(file for file in path.glob("[!.]*") if file.is_file())
        try:
            source = Source(self.path(path, "input"))
            with _plain_errors(source):
                of_sets = (one for one in self._readers if type(one).files is not Reader.files)
                reader = next((one for one in of_sets if _recognises(one, source)), None)
                files = reader.files(source) if reader else [source.path]
                return [file for file in files if file.is_file()]
        except InputError:
            return [path] if path.is_file() else []

    def path(self, given: PathInput, role: str) -> Path:
        """The file at a path, or at that path with a reader's implied suffix."""
        if not isinstance(given, str | os.PathLike):
            kind = type(given).__name__
            raise InputError(f"Give the {role} as a path or a DataFrame, not a {kind}.")
        path = Path(given).expanduser()
        for suffix in sorted({"", *(reader.implied_suffix for reader in self._readers)}):
            if (file := Path(f"{path}{suffix}")).is_file():
                return file
        if path.exists():
            raise InputError(f"{path} is a folder or a pipe. Give the {role} as a file.")
        near = get_close_matches(path.name, [file.name for file in path.parent.glob("*")], n=1)
        hint = f" Did you mean {near[0]!r}?" if near else ""
        raise InputError(f"The {role} file {path} does not exist.{hint}")

    def read(self, source: Source) -> tuple[object, str]:
        """What the file holds, and the name of its format."""
        with _plain_errors(source):
            reader = self._reader_of(source)
        return read_with(reader, source), reader.name

    def _reader_of(self, source: Source) -> Reader:
        if not source.start.strip():
            raise InputError(f"{source} is empty. Export or copy it again.")
        kinds = _KINDS.get(source.role, ("table",))
        able = [reader for reader in self._readers if reader.reads in kinds]
        marked = [reader for reader in self._readers if not reader.general]
        reader = next((one for one in marked + able if _recognises(one, source)), None)
        if reader is None:
            raise InputError(f"{source} is in no format that sowcast reads {source.role} from.")
        if reader.reads not in kinds:
            held = "a table of records" if reader.reads == "table" else reader.reads
            raise InputError(
                f"{source} was given as {source.role}, but it is a {reader.name} file, which "
                f"holds {held}. Check the order of the files."
            )
        for key in self._given:
            if not hasattr(reader, key) and any(hasattr(other, key) for other in able):
                log.warning(f"{_PREFIX}{key} does not apply to {source}, a {reader.name} file.")
        return reader


def read_with(reader: Reader, source: Source) -> Genotypes | StoredGenotypes | Table:
    """What a file holds, once it is seen to be of the type that the reader declares."""
    with _plain_errors(source):
        read = reader.read(source)
    types = (Genotypes, StoredGenotypes) if reader.reads == "genotypes" else (Table,)
    if not isinstance(read, types):
        raise blame(reader, f"gave a {type(read).__name__}, not a {types[0].__name__}")
    return read


def _recognises(reader: Reader, source: Source) -> bool:
    """Every reader is asked about every file, so a faulty one must not stop the others."""
    try:
        with _plain_errors(source):
            return reader.recognises(source)
    except InputError:
        raise
    except Exception as error:
        log.warning(str(blame(reader, f"failed on {source} with {error!r}, and is passed over")))
        return False


@contextmanager
def _plain_errors(source: Source) -> Iterator[None]:
    """Word what any reader may meet below the level of its format."""
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{source} is truncated or damaged ({error}). Copy it again.") from None
    except UnicodeError:
        raise InputError(f"{source} is not readable as text. Save it as UTF-8.") from None
    except csv.Error as error:
        raise InputError(f"{source} is not a table ({error}). Look for a stray quote.") from None
    except OSError as error:
        raise InputError(f"{error.filename or source} cannot be read: {error.strerror}.") from None
