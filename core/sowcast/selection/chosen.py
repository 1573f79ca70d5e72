"""A list of chosen lines, with what it gains and what keeping it diverse costs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import attrs
import numpy as np
import pandas as pd

from sowcast.arrays import Floats, Indices
from sowcast.data.table import Table
from sowcast.genetics import Coancestry
from sowcast.prediction.scoring import YEAR_COLUMNS
from sowcast.selection.candidates import Candidates, most_records
from sowcast.selection.criteria import Criteria
from sowcast.selection.relatedness import relatedness
from sowcast.selection.window import CHANCE, MISS

_LISTED = ("predicted", "gebv", "reliability", *YEAR_COLUMNS, CHANCE)


@attrs.frozen(kw_only=True, eq=False, repr=False)
class ChosenLines:
    """The list, and the tables that follow from it."""

    criteria: Criteria
    """What was asked for."""
    weights: Mapping[str, float]
    """Each trait's weight in the index, be it given or the default."""
    environments: Sequence[str]
    """Those that the predictions were averaged over, if they name any."""
    main_effects: Sequence[str] = ()
    """The traits for which the environments that were asked for made no visible difference."""
    doubts: Sequence[str]
    """Why the list may not be what was wanted."""
    _candidates: Candidates
    _index: pd.Series[float]
    _ids: list[str]
    _ids_without_limit: list[str]
    _lines: Table | None
    _coancestry: Coancestry | None

    @cached_property
    def chosen(self) -> pd.DataFrame:
        """The lines, best first, with their predictions and the columns that they inherit."""
        ids = self._ids
        first = {
            "rank": np.arange(1, len(ids) + 1),
            "id": ids,
            "index": self._index[ids].to_numpy(),
        }
        last = self._predictions() | self._relatives()
        inherited: dict[str, Any] = {}
        if self._lines is not None:
            for name, cells in self._lines.cells.set_index("id").reindex(ids).items():
                inherited[f"line_{name}" if name in first | last else str(name)] = cells.to_numpy()
        return pd.DataFrame({**first, **inherited, **last})

    @cached_property
    def gains(self) -> pd.DataFrame:
        """For each trait, how far the chosen lines' mean ``gebv`` lies above all candidates'."""
        rows = []
        for trait, table in self._candidates.items():
            pool, chosen = table.loc[self._index.index], table.loc[self._ids]
            gain, spread = self._gain(trait, self._ids), table["gebv"].std()
            rows.append(
                {
                    "trait": trait,
                    "weight": self.weights.get(trait, 0.0),
                    "candidates_mean": pool["predicted"].mean(),
                    "chosen_mean": chosen["predicted"].mean(),
                    "gain": gain,
                    "gain_in_sd": gain / spread if spread > 0 else np.nan,
                    "reliability": chosen["reliability"].mean(),
                }
            )
        return pd.DataFrame(rows).dropna(axis=1, how="all")

    @cached_property
    def diversity(self) -> pd.DataFrame | None:
        """Given genotypes, the list's diversity and gains, beside those without the limit."""
        if self._coancestry is None:
            return None
        rows, genotyped = [], self._coancestry.relationship.dosages.genotypes.lines
        candidates = self._rows(self._index.index.intersection(list(genotyped)))
        whole = self._coancestry.gene_diversity(candidates)
        for name, (ids, related) in self._lists.items():
            diversity = self._coancestry.gene_diversity(self._rows(ids))
            pairs = pd.Series(related[np.triu_indices(len(ids), 1)])
            rows.append(
                {
                    "list": name,
                    "lines": len(ids),
                    "mean_relatedness": pairs.mean(),
                    "max_relatedness": pairs.max(),
                    "gene_diversity": diversity,
                    "diversity_kept": diversity / whole if whole else np.nan,
                    **{f"{trait}_gain": self._gain(trait, ids) for trait in self._candidates},
                }
            )
        return pd.DataFrame(rows)

    def _predictions(self) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        culled = {(trait, column) for trait, column, _, _ in self.criteria.levels(self._candidates)}
        for trait, table in self._candidates.items():
            for column, values in table.loc[self._ids].dropna(axis=1, how="all").items():
                if column in _LISTED or ((trait, column) in culled and column != MISS):
                    columns[f"{trait}_{column}"] = values.to_numpy()
            for check in self.criteria.check:
                difference = table["gebv"][self._ids] - table["gebv"][check]
                columns[f"{trait}_vs_{check}"] = difference.to_numpy()
        if (most := most_records(self._candidates)[self._ids]).notna().any():
            columns["records"] = most.round().astype("Int64").array
        return columns

    def _relatives(self) -> dict[str, Any]:
        if self._coancestry is None or len(self._ids) == 1:
            return {}
        ids, related = self._lists["chosen"]
        others = related - 3 * np.eye(len(ids))
        return {
            "closest": np.take(ids, others.argmax(axis=1)),
            "relatedness": others.max(axis=1).round(4),
        }

    @cached_property
    def _lists(self) -> dict[str, tuple[list[str], Floats]]:
        """The list, and the one that there would be without the limit, with their relatedness."""
        lists = {"chosen": self._ids}
        if self.criteria.limits:
            lists["without the limit"] = self._ids_without_limit
        assert self._coancestry is not None
        among = partial(relatedness, self._coancestry.relationship)
        return {name: (ids, among(self._rows(ids))) for name, ids in lists.items()}

    def _rows(self, ids: Iterable[str]) -> Indices:
        assert self._coancestry is not None
        return self._coancestry.relationship.dosages.genotypes.rows(np.array(list(ids), object))

    def _gain(self, trait: str, ids: list[str]) -> float:
        gebv = self._candidates[trait]["gebv"]
        return float(gebv[ids].mean() - gebv[self._index.index].mean())
