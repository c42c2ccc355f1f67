"""Running tasks on a Dask cluster. Everything travels in messages, so the workers need no shared disk."""

import logging
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from ubpcfg.errors import InputError
from ubpcfg.fitting import defaults
from ubpcfg.fitting.pools import Pool

try:
    import distributed
except ImportError:
    raise InputError("--scheduler needs Dask: pip install 'ubpcfg[cluster]'") from None

_POLL_SECONDS = 1.0
_log = logging.getLogger(__name__)


@contextmanager
def open_cluster_pool(address: str) -> Iterator[Pool]:
    """Connect to a Dask scheduler. A task holds all its input, so Dask can repeat it if its worker dies.

    joblib's Dask backend would not do: it scatters large arguments, which are then lost with their worker.
    """
    if not address.strip():
        raise InputError("the scheduler's address is empty; give one such as tcp://10.0.0.1:8786")
    try:
        client = distributed.Client(address, timeout=defaults.CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{address}: cannot reach a Dask scheduler there: {error}") from None
    client_version = version("ubpcfg")

    def run_tasks(function: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[Any]:
        tasks = (_Task(client_version, pickle.dumps((function, arguments))) for arguments in calls)
        try:
            futures = [client.submit(pickle.loads, pickle.dumps(task), pure=False) for task in tasks]
            return _gather_results(client, futures, address)
        except ImportError as error:
            raise InputError(
                f"{address}: a worker cannot run the task ({error}); install ubpcfg {client_version} on every worker"
            ) from None
        except distributed.KilledWorker:
            raise InputError(f"{address}: one task killed several workers; they may need more memory") from None
        except (CancelledError, OSError, distributed.client.ClosedClientError) as error:
            raise InputError(f"{address}: the connection to the scheduler was lost") from error

    with client:
        yield run_tasks


@dataclass(frozen=True)
class _Task:
    """A call that runs when it is unpickled.

    A scheduler unpickles every task graph. Since it gets only `pickle.loads` and bytes, it does not need this package.
    """

    client_version: str
    pickled_call: bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_task, (self.client_version, self.pickled_call)


def _run_task(client_version: str, pickled_call: bytes) -> Any:
    worker_version = version("ubpcfg")
    if worker_version != client_version:
        raise InputError(
            f"a worker has ubpcfg {worker_version}, not {client_version}; install the same version everywhere"
        )
    function, arguments = pickle.loads(pickled_call)
    return function(*arguments)


def _gather_results(client: distributed.Client, futures: list[distributed.Future], address: str) -> list[Any]:
    """Wait for the results, with a timeout while the cluster has no workers. Dask itself would wait for ever."""
    timeout = defaults.WORKER_WAIT_SECONDS
    last_worker_time = time.monotonic()
    has_warned = False
    while True:
        try:
            return [future.result(_POLL_SECONDS) for future in futures]
        except TimeoutError:
            pass
        if client.nthreads():
            last_worker_time = time.monotonic()
            has_warned = False
        elif time.monotonic() - last_worker_time > timeout:
            raise InputError(f"{address}: the cluster has had no workers for {timeout:g} s")
        elif not has_warned:
            _log.warning(f"{address} has no workers; waiting up to {timeout:g} s for one.")
            has_warned = True
