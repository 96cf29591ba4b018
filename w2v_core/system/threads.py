"""Work on arrays, on all cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import ThreadpoolController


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
