"""The same work on Ray Data (the `ray` extra). Every node needs daylit, and the same view of the files."""

import logging
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from daylit.errors import DaylitError, FileError, needs_extra
from daylit.jobs.outcome import Outcome, Task
from daylit.jobs.running.workers import Workers

#: Files in one Ray task: enough to hide its overhead, and few enough that a lost node costs little.
FILES_PER_BLOCK = 8
#: Files handed to Ray at a time, which bounds the driver's memory.
FILES_PER_WAVE = 100_000


def _absolute(task: Task) -> Task:
    paths = {name: getattr(task, name).absolute() for name in ("source", "destination", "fallback")}
    return replace(task, **paths, still=task.still and _absolute(task.still))


@cache
def _helper(work: bytes) -> Workers:
    return Workers(pickle.loads(work), 1)


def _isolated(work: Callable[[Task], Outcome], task: Task) -> Any:
    """Run a task in a child that this Ray worker keeps. Ray would retry a file that crashes its decoder for ever."""
    [(_, outcome)] = _helper(pickle.dumps(work)).map([task])
    if isinstance(outcome, Outcome) and outcome.draft:
        # Ray may lose this result, and another machine may see the draft late, so it is published from here.
        try:
            outcome.draft.publish()
        except FileError as error:
            return task.failed(error)
        return replace(outcome, draft=None)
    return outcome


def on_cluster(work: Callable[[Task], Outcome], tasks: Iterable[Task], address: str) -> Iterator[tuple[Task, Any]]:
    """Yield each task with its outcome. Ray retries the blocks of a worker or a node that dies."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with needs_extra("ray", "running on a cluster"):
        import ray
        import ray.data
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise DaylitError(f"no Ray cluster at {address}; start one with `ray start --head`") from error
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)

    def block(batch: dict[str, Any]) -> dict[str, Any]:
        outcomes = [pickle.dumps(_isolated(work, pickle.loads(task))) for task in batch["task"]]
        return {"index": batch["index"], "outcome": outcomes}

    try:
        pending = iter(tasks)
        while wave := list(islice(pending, FILES_PER_WAVE)):
            rows = [{"index": index, "task": pickle.dumps(_absolute(task))} for index, task in enumerate(wave)]
            blocks = max(len(wave) // FILES_PER_BLOCK, min(len(wave), int(ray.cluster_resources().get("CPU", 1)) * 2))
            results = ray.data.from_items(rows, override_num_blocks=blocks).map_batches(
                block, batch_size=None, num_cpus=1
            )
            for row in results.iter_rows():
                task, outcome = wave[row["index"]], pickle.loads(row["outcome"])
                if isinstance(outcome, Outcome):
                    written = outcome.destination and task.destination.with_name(outcome.destination.name)
                    outcome = replace(outcome, source=task.source, destination=written)
                yield task, outcome
    except ray.exceptions.RayError as error:
        raise DaylitError(f"the cluster failed: {str(error).strip().splitlines()[-1]}") from error
    finally:
        ray.shutdown()
