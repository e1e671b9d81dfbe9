"""Running a function on whole sequences of a Dask frame."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayesnet.data.frames import Table, table_of

# A shuffle keeps no order, so each row takes along where it was.
_PARTITION, _POSITION = "bayesnet partition", "bayesnet position"
_MARKS = {_PARTITION: np.int64(0), _POSITION: np.int64(0)}

Task = Callable[[Table], Any]


def by_sequence(frame: Any, by: Sequence[int], task: Task, empty: Any, keeps_rows: bool) -> Any:
    """The task's results, with each sequence brought into one partition for it. They look like `empty`.

    If it `keeps_rows`, they then go back to their places.
    """
    from dask import delayed

    # As a task of its own, it reaches each worker once and keeps its plan between partitions.
    shared, options = delayed(task, traverse=False), {"enforce_metadata": False}
    keys = [frame.columns[column] for column in by if column < len(frame.columns)]
    if frame.npartitions == 1 or not keys:
        whole = frame.repartition(npartitions=1)
        whole = whole if keeps_rows else whole.clear_divisions()
        return whole.map_partitions(_whole, shared, meta=empty, **options)
    gathered = frame.map_partitions(_marked, meta=frame._meta.assign(**_MARKS)).shuffle(on=keys)
    meta = empty.assign(**_MARKS) if keeps_rows else empty
    found = gathered.map_partitions(_gathered, shared, keeps_rows, meta=meta, **options)
    if not keeps_rows:
        return found
    # With an index of the old partitions' numbers, Dask sends each row to the partition of that number.
    names, divisions = [*frame._meta.index.names], [*range(frame.npartitions), frame.npartitions - 1]
    indexed = found.map_partitions(_index_as_column, meta=_index_as_column(meta), **options)
    back = indexed.set_index(_PARTITION, divisions=divisions).clear_divisions()
    return back.map_partitions(_unmarked, names, meta=empty, **options)


def _whole(partition: Any, task: Task) -> Any:
    return task(table_of(partition))


def _marked(partition: Any, partition_info: Any = None) -> Any:
    return partition.assign(**{_PARTITION: partition_info["number"], _POSITION: np.arange(len(partition))})


def _gathered(partition: Any, task: Task, keeps_rows: bool) -> Any:
    ordered = partition.sort_values([*_MARKS])
    found = task(table_of(ordered.drop(columns=[*_MARKS])))
    return found.assign(**{name: ordered[name].to_numpy() for name in _MARKS}) if keeps_rows else found


def _levels(count: int) -> list[str]:
    return [f"bayesnet index {level}" for level in range(count)]


def _index_as_column(partition: Any) -> Any:
    return partition.reset_index(names=_levels(partition.index.nlevels))


def _unmarked(partition: Any, names: list[Any]) -> Any:
    ordered = partition.sort_values(_POSITION).drop(columns=_POSITION)
    return ordered.set_index(_levels(len(names))).rename_axis(names)
