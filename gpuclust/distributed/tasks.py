"""Dask tasks whose results are any Python objects, and whose errors travel as results.

An error that is raised in a task is logged as the worker's failure, and whichever comes first in
time wins. A `Fault` is quiet, and lets the caller raise the one that comes first in the input.
"""

import traceback
import uuid
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import dask.array as da
from dask.task_spec import DataNode, List, Task, TaskRef
from dask.utils import funcname

from gpuclust import progress


class WorkerTracebackError(Exception):
    """The cause of an error from a task. Its message is the traceback on the worker."""


@dataclass(frozen=True)
class Fault:
    error: Exception
    trace: str

    def throw(self) -> NoReturn:
        raise self.error from WorkerTracebackError(self.trace)


class _UniqueTask(Task):
    """Its key is its token. Dask would otherwise pickle and hash every array that it carries."""

    def __dask_tokenize__(self) -> Any:
        return self.key


class _UniqueData(DataNode):
    def __dask_tokenize__(self) -> Any:
        return self.key


@dataclass(frozen=True)
class Tasks:
    """A list of tasks, with a graph of all that they need."""

    graph: dict[Any, Any]
    keys: list[Any]

    @classmethod
    def of_chunks(cls, collection: Any) -> Self:
        """The chunks of an array with whole rows in each, or the partitions of a frame."""
        if isinstance(collection, da.Array):
            parts = collection.to_delayed().ravel()
        else:
            # A frame's full optimisation may join partitions.
            parts = collection.simplify().to_delayed(optimize_graph=False)
        return cls(dict(parts[0].dask), [part.key for part in parts])

    @classmethod
    def holding(cls, value: Any) -> Self:
        """One task that yields `value`, which is then sent to a worker once for all its tasks."""
        key = (_unique(type(value).__name__), 0)
        return cls({key: _UniqueData(key, value)}, [key])

    @classmethod
    def joined(cls, lists: Sequence["Tasks"]) -> Self:
        graph = {key: task for some in lists for key, task in some.graph.items()}
        return cls(graph, [key for some in lists for key in some.keys])

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, part: slice) -> "Tasks":
        return Tasks(self.graph, self.keys[part])

    def only(self, part: slice) -> "Tasks":
        """Some finished tasks, without keeping the others' results alive."""
        return Tasks.joined(self.one_by_one()[part])

    def one_by_one(self) -> list["Tasks"]:
        """For tasks that depend on no others, such as finished ones."""
        return [Tasks({key: self.graph[key]}, [key]) for key in self.keys]

    def as_array(self, chunks: tuple[tuple[int, ...], ...], meta: Any) -> da.Array:
        """A Dask array whose chunks of rows are the results. Computing it raises any fault."""
        name = _unique("gpuclust")
        keys = [(name, index, *[0] * (len(chunks) - 1)) for index in range(len(self))]
        layer = {
            key: Task(key, _unless_faulty, TaskRef(source))
            for key, source in zip(keys, self.keys, strict=True)
        }
        return da.Array(self.graph | layer, name, chunks, meta=meta)


def each(function: Callable[..., Any], *columns: Tasks | Sequence[Any]) -> Tasks:
    """Like `map`. A column is tasks or plain values, and one of length 1 serves every call."""
    sources = [column for column in columns if isinstance(column, Tasks)]
    values = [_references(column) if isinstance(column, Tasks) else column for column in columns]
    count = max(map(len, values))
    stretched = [list(column) * count if len(column) == 1 else column for column in values]
    return _layer(function, list(zip(*stretched, strict=True)), sources)


def combine(
    function: Callable[..., Any], parts: Tasks, *others: Tasks, group: int | None = None
) -> Tasks:
    """Call `function` on the list of the parts' results, or on each `group` of so many.

    `others` are single tasks, whose results are further arguments.
    """
    size = group or max(1, len(parts))
    further = [TaskRef(other.keys[0]) for other in others]
    calls = [
        (List(*_references(parts[start : start + size])), *further)
        for start in range(0, max(1, len(parts)), size)
    ]
    return _layer(function, calls, [parts, *others])


def _layer(function: Callable[..., Any], calls: list[tuple], sources: Sequence[Tasks]) -> Tasks:
    name = _unique(funcname(function))
    keys = [(name, index) for index in range(len(calls))]
    graph: dict[Any, Any] = {}
    for source in sources:
        graph |= source.graph
    for key, arguments in zip(keys, calls, strict=True):
        graph[key] = _UniqueTask(key, _guarded, function, *arguments)
    return Tasks(graph, keys)


def _guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    for argument in arguments:
        for part in argument if isinstance(argument, list) else [argument]:
            if isinstance(part, Fault):
                return part
    try:
        # The local scheduler's threads inherit the caller's progress bar, which counts tasks.
        with progress.listening(lambda name, total: nullcontext(lambda steps: None)):
            return function(*arguments)
    except Exception as error:
        trace = traceback.format_exc()
        return Fault(error.with_traceback(None), trace)  # Its frames hold the task's arrays.


def _unless_faulty(result: Any) -> Any:
    if isinstance(result, Fault):
        result.throw()
    return result


def _references(tasks: Tasks) -> list[TaskRef]:
    return [TaskRef(key) for key in tasks.keys]


def _unique(label: str) -> str:
    return f"{label.strip('_')}-{uuid.uuid4().hex}"
