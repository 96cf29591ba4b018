"""Work on all cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_ahead(
    pool: Executor, work: Callable[[Item], Result], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """`pool.map`, which would read all the items first, but only `ahead` of the next result."""
    pending = deque[Future[Result]]()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    yield from (future.result() for future in pending)


def run_in_threads(work: Callable[[int], None], parts: range) -> None:
    """Calls `work` on each part, in as many threads as BLAS would use.

    BLAS's own threads would speed up only the matrix products, and idle during the rest.
    """
    if len(parts) < 2:
        for part in parts:
            work(part)
        return
    blas = ThreadpoolController().select(user_api="blas")
    cores = min((library["num_threads"] for library in blas.info()), default=1)
    with blas.limit(limits=max(1, cores // len(parts))), ThreadPoolExecutor(cores) as pool:
        list(pool.map(work, parts))
