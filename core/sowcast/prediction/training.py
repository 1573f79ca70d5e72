"""What a fitted model remembers of its training data, whatever its method."""

from __future__ import annotations

import hashlib
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import attrs
import numpy as np
import pandas as pd

from sowcast.data.dataset import Dataset
from sowcast.data.environment import Environment
from sowcast.data.source import checksum
from sowcast.data.table import Table
from sowcast.errors import InputError
from sowcast.prediction.call_rate import usual_missing_fraction
from sowcast.prediction.frequencies import fingerprints, lowest_slope


@attrs.frozen(kw_only=True, eq=False)
class Training:
    """Enough to line up new genotypes with the old. It holds no genotype and no phenotype."""

    markers: Annotated[pd.DataFrame, "markers"]
    """The markers that the model uses, with the ``mean`` and ``variance`` of their dosages.

    Each has a ``name``, ``chromosome`` and ``position``, and a ``counted`` and an ``other`` allele.
    """
    genotyped: int
    """The number of lines that those means are of."""
    coding: str
    """How their file counted alleles, such as ``-1/0/1``."""
    ploidy: int
    has_twos: bool
    """Whether any dosage is above 1, for `check_coding`."""
    lowest_slope: float
    """How far the most unusual training line is from the common alleles, for `check_coding`."""
    uncalled: float
    """The share of the marker variance that ordinary training lines lacked, at most."""
    records: int
    tested: int
    """The number of lines that have them."""
    counts: pd.DataFrame | None
    """For each training line, by ID, its number of records of each observed column.

    ``None`` in a model that was opened without its private file.
    """
    fingerprints: pd.DataFrame
    """One number for each genotyped line, by ID, by which `check_coding` knows it again.

    It is as private as ``counts``. Without rows, no line is known again.
    """
    environment_names: tuple[str, ...]
    environments: Mapping[str, Environment]
    """The environments and their weather, if the model needs them to predict."""
    lines: Table | None
    """Private: the lines table."""
    checksums: Mapping[str, str]
    """Private: the SHA-256 of each input file, by path."""

    @classmethod
    def of(cls, data: Dataset, observed: Sequence[str], needs_weather: bool) -> Training:
        """Take note of the data that a model is given."""
        genotypes, records = data.genotypes, data.records
        measured = pd.DataFrame({name: ~np.isnan(records.numbers(name)) for name in observed})
        names = tuple(sorted(set(records.environments) - {""}))
        marked = bool(len(genotypes.lines))
        places = (names or data.environments) if needs_weather else ()
        return cls(
            markers=genotypes.markers.assign(mean=genotypes.means, variance=genotypes.variances),
            genotyped=len(genotypes.lines),
            coding=genotypes.coding,
            ploidy=genotypes.ploidy,
            fingerprints=fingerprints(genotypes),
            has_twos=genotypes.has_twos,
            lowest_slope=lowest_slope(genotypes) if marked else 1.0,
            uncalled=usual_missing_fraction(genotypes) if marked else 0.0,
            records=len(records),
            tested=len(set(records.ids)),
            counts=measured.groupby(records.ids).sum(),
            environment_names=names,
            environments={name: data.environment(name) for name in places},
            lines=None if data.lines is None else data.lines.drop(observed),
            checksums=data.checksums,
        )

    @property
    def ids(self) -> set[str]:
        """Every line that it knows by name."""
        tested = () if self.counts is None else self.counts.index
        listed = () if self.lines is None else self.lines.labels("id")
        return {*tested, *self.fingerprints.index, *listed}

    @property
    def secret(self) -> str:
        """Text that only whoever has the training genotypes can repeat. Without them, random."""
        values = self.fingerprints["fingerprint"].to_numpy(float)
        return hashlib.sha256(values.tobytes()).hexdigest() if len(values) else secrets.token_hex()

    @property
    def relatives(self) -> list[str]:
        """The training lines that had no genotypes."""
        tested = self.fingerprints.index if self.counts is None else self.counts.index
        return list(tested.difference(self.fingerprints.index))

    def refuse_as_output(self, path: Path) -> None:
        """Raise for a file that the model was trained on, under whatever name it is now."""
        if path.is_file() and checksum(path) in self.checksums.values():
            raise InputError(
                f"{path} is an input of the model, and would be overwritten. Choose another output."
            )

    def shareable(self) -> Training:
        """Without what tells of single lines. Each field is named, so that no new one slips in."""
        return Training(
            markers=self.markers,
            genotyped=self.genotyped,
            coding=self.coding,
            ploidy=self.ploidy,
            has_twos=self.has_twos,
            lowest_slope=self.lowest_slope,
            uncalled=self.uncalled,
            records=self.records,
            tested=self.tested,
            counts=None,
            fingerprints=self.fingerprints.iloc[:0].reset_index(drop=True),
            environment_names=self.environment_names,
            environments=self.environments,
            lines=None,
            checksums={},
        )
