"""On the client: a dataset whose rows stay on the workers."""

import copy
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np

from gradwood._data.batched import MOST_CELLS_TO_GATHER
from gradwood._data.joining import NoRows, PerRow, check_alike, join, join_columns
from gradwood._data.rows import Rows
from gradwood._data.summary import BinningSummary
from gradwood._data.target_encoding import TargetEncoding
from gradwood._table.categories import Categories
from gradwood._table.column import Column
from gradwood._table.schema import Schema
from gradwood._types import Array
from gradwood.dask import _parts
from gradwood.dask._cluster import Cluster
from gradwood.dask._partitions import Partition
from gradwood.dask._parts import Homes, Part, Piece, Reading, Summary


@dataclass(frozen=True)
class Strays:
    """The rows that must move for each query to lie on one worker."""

    homes: Homes
    pieces: dict[int, list[Piece]]  # by the first row of their home
    kept: set[int]  # the first rows of the partitions that are home to any query


class Distributed(Rows):
    """Its labels and weights are a digest: each different label once, with its total weight."""

    is_in_parts = is_remote = True

    def __init__(
        self,
        cluster: Cluster,
        partitions: Sequence[Partition],
        reading: Reading,
        kept: dict[int, Array] | None = None,
    ) -> None:
        """`kept` has for each partition a bit a row."""
        self._kept = kept or {}
        self.cluster, self._partitions, self._reading = cluster, partitions, reading
        self._firsts = dict.fromkeys(range(len(partitions)), 0)  # of those that have rows
        summaries: dict[int, Summary] = self._ask(_parts.summary_of)
        if not summaries:
            raise ValueError("X is empty, or every weight is zero")
        every = list(summaries.values())
        *firsts, self._count = accumulate((each.rows for each in every), initial=0)
        self._firsts = dict(zip(summaries, firsts, strict=True))
        self.has_whole_weights = all(each.has_whole_weights for each in every)

        totals = np.concatenate([each.totals for each in every])
        self.mean_weight = float(totals.sum() / self._count)

        self.example = every[0].example
        for each in every:
            check_alike(self.example, each.example)
        examples = PerRow.joined([PerRow.of(each.example) for each in every])
        labels = join_columns([each.labels for each in every], "y")
        replace(examples, labels=labels, weights=totals).put_in(self)
        self.source, self.row_ids, self.derived = self.example.source, None, self.example.derived
        self._summaries: dict[Schema | TargetEncoding | None, BinningSummary] = {}
        self.unweighted_labels += tuple(x for one in every for x in one.example.unweighted_labels)

    def __len__(self) -> int:
        return self._count

    def parts(self) -> dict[str, list[Part]]:
        """For each worker that holds rows, in the order of their first rows."""
        holders = self.cluster.locate(x for i in self._firsts for x in self._partitions[i].values())
        parts: dict[str, list[Part]] = defaultdict(list)
        for index, first in self._firsts.items():
            held = holders[self._partitions[index]["X"].key]
            worker = min(held, key=lambda each: (len(parts.get(each, ())), each))
            parts[worker].append(Part(index, first, self._reading, self._kept.get(index)))
        return dict(parts)

    def fields_of(self, part: Part) -> Partition:
        return self._partitions[part.index]

    def binning_summary(self, start: Schema | TargetEncoding | None) -> BinningSummary:
        if start not in self._summaries:
            parts = self._ask(partial(BinningSummary.of, threads=1), len(self), start)
            self._summaries[start] = BinningSummary.joined(list(parts.values()))
        return self._summaries[start]

    @cached_property
    def strays(self) -> Strays | None:
        ids, counts, firsts = self._queries
        _, first_seen, seen = np.unique(ids.values, return_index=True, return_counts=True)
        if seen.max() == 1:
            return None
        moved = int(counts.sum() - counts[first_seen].sum())
        if moved * self.source.width > MOST_CELLS_TO_GATHER:
            raise ValueError(
                f"{moved:,} rows lie in another partition than the start of their query, which are "
                "too many to move; sort or shuffle the table on its group first"
            )
        divided = first_seen[seen > 1]
        homes = Homes(Categories.used_in(ids.take(divided)), firsts[divided])
        pieces = defaultdict(list)
        for of_partition in self._ask(_parts.strays_of, homes).values():
            for home, piece in of_partition.items():
                pieces[home].append(piece)
        return Strays(homes, dict(pieces), set(firsts[first_seen].tolist()))

    @cached_property
    def _queries(self) -> tuple[Column, Array, Array]:
        """For each query in each partition: its id, its rows, and the partition's first row."""
        found = self._ask(_parts.groups_of)
        ids, counts = zip(*found.values(), strict=True)
        firsts = np.repeat([self._firsts[index] for index in found], list(map(len, counts)))
        return join_columns(ids, "group", as_category=True), np.concatenate(counts), firsts

    def _ask(self, question: Callable[..., Any], *arguments: Any) -> dict[int, Any]:
        """By the partitions that have rows."""

        def attempt() -> dict[int, Any]:
            tasks = {}
            for worker, own in self.parts().items():
                for part in own:
                    call = (question, part, self.fields_of(part), *arguments)
                    tasks[part.index] = worker, self.cluster.submit(worker, _parts.ask, *call)
            return dict(zip(tasks, self.cluster.gather(tasks.values()), strict=True))

        answers = sorted(self.cluster.persevering(attempt).items())
        empty = [x for _, x in answers if isinstance(x, NoRows)]
        self.unweighted_labels += tuple(x for each in empty for x in each.unweighted_labels)
        return {index: x for index, x in answers if not isinstance(x, NoRows)}

    def schema(self) -> Schema:
        return self.binning_summary(None).schema

    def extended_schema(self, schema: Schema) -> Schema:
        return self.binning_summary(schema).schema

    def beyond(self, column: int, low: float, high: float) -> Rows | None:
        parts = [x for x in self._ask(_parts.beyond, column, low, high).values() if x is not None]
        return join(parts) if parts else None

    def of_parts(self, function: Callable[[Rows], Any]) -> list[Any]:
        return list(self._ask(_parts.result_of, function).values())

    def mapped(self, function: Callable[[Rows, int], Rows]) -> Rows:
        """Of a table that has all its rows."""
        reading = replace(self._reading, mapping=(function, self._firsts))
        return Distributed(self.cluster, self._partitions, reading)

    def subset(self, positions: Array) -> Rows:
        """Of a table that has all its rows, and in their order."""
        is_kept = np.zeros(len(self), bool)
        is_kept[positions] = True
        pieces = np.split(is_kept, list(self._firsts.values())[1:])
        kept = dict(zip(self._firsts, map(np.packbits, pieces), strict=True))
        return Distributed(self.cluster, self._partitions, self._reading, kept)

    def is_small(self) -> bool:
        return len(self) * self.source.width <= MOST_CELLS_TO_GATHER

    def in_memory(self) -> Rows:
        return self.drawn(1.0, False, 0)

    def drawn(self, share: float, by_group: bool, first: int) -> Rows:
        return join([x for x in self._ask(_parts.sample_of, share, by_group).values() if len(x)])

    def per_row(self) -> Rows:
        whole = copy.copy(self.example)
        PerRow.joined(self.of_parts(PerRow.of)).put_in(whole)
        return whole

    def to_score(self) -> Rows:
        return self

    def group_count(self) -> int:
        return 0 if self.groups is None else len(Categories.used_in(self._queries[0]))

    def some_weights(self) -> Array | None:
        return None if self.example.weights is None else self.binning_summary(None).weights

    def weighted(self, factors: Array) -> Rows:
        classes = Categories.used_in(self.labels)
        weights = np.zeros(len(classes))
        weights[classes.encode(self.labels)] = factors
        reading = replace(self._reading, class_weights=(classes, weights))
        return Distributed(self.cluster, self._partitions, reading, self._kept)
