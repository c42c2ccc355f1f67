"""A real scheduler and worker processes on loopback, each worker in an empty directory of its own."""

import logging
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

import ubpcfg
from tests.run.runs import assert_same_run, short_fit
from ubpcfg import InputError
from ubpcfg.fitting import defaults, worker
from ubpcfg.model.settings import Settings

distributed = pytest.importorskip("distributed")

WORKER = """
import asyncio, sys
from distributed import Worker

async def main():
    async with Worker(sys.argv[1], host="127.0.0.1", nthreads=2, dashboard_address="127.0.0.1:0") as worker:
        await worker.finished()

asyncio.run(main())
"""


BARE_CLUSTER = """
import asyncio, sys
from distributed import Scheduler, Worker

sys.modules["ubpcfg"] = None  # importing it now fails as if it were not installed
options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}

async def main():
    async with Scheduler(port=0, protocol="tcp", **options) as scheduler:
        worker = await Worker(scheduler.address, **options)
        print(scheduler.address, flush=True)
        await asyncio.to_thread(sys.stdin.readline)
        await worker.close()
        print("closed", flush=True)
        await scheduler.finished()

asyncio.run(main())
"""


@contextmanager
def start_python(code, *arguments):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code, *arguments], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def scheduler():
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, scheduler_port=0, silence_logs=logging.CRITICAL, **options) as cluster:
        yield cluster


@pytest.fixture
def workers(scheduler, tmp_path_factory):
    worker.compile_for_workers(Settings(), True)
    directories = [tmp_path_factory.mktemp("worker") for _ in range(2)]
    command = [sys.executable, "-c", WORKER, scheduler.scheduler_address]
    processes = [subprocess.Popen(command, cwd=directory, stderr=subprocess.DEVNULL) for directory in directories]
    try:
        scheduler.wait_for_workers(2, timeout=120)
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert not any(list(directory.iterdir()) for directory in directories)


def kill_when_busy(scheduler, worker_process, task_count):
    """Kill a worker process once it has been seen with so many tasks, while it has one."""

    def watch_and_kill():
        with distributed.Client(scheduler.scheduler_address, set_as_default=False) as client:
            (address,) = (address for address, pid in client.run(os.getpid).items() if pid == worker_process.pid)
            ready.set()
            seen = set()
            while len(seen) < task_count and worker_process.poll() is None:
                seen.update(client.processing([address])[address])
                time.sleep(0.005)  # the scheduler runs in this process too
            worker_process.kill()

    ready = threading.Event()
    threading.Thread(target=watch_and_kill, daemon=True).start()
    assert ready.wait(60)


@pytest.mark.slow
def test_a_cluster_gives_the_same_draws_though_its_workers_die(scheduler, workers, tmp_path, monkeypatch):
    options = {"chains": 4, "draws": 40}
    remote = options | {"scheduler": scheduler.scheduler_address}
    expected = short_fit(**options)
    with monkeypatch.context() as patch:
        patch.setattr(worker, "_load_job", None)  # nothing may be sampled in this process
        kill_when_busy(scheduler, workers[0], 6)
        assert_same_run(short_fit(**remote), expected)
    assert workers[0].poll() is not None and workers[1].poll() is None

    monkeypatch.setattr(defaults, "WORKER_WAIT_SECONDS", 1)
    kill_when_busy(scheduler, workers[1], 14)
    with pytest.raises(InputError, match="no workers"):
        short_fit(output=tmp_path / "run.nc", **remote)
    assert (tmp_path / "run.nc.checkpoint").exists()
    short_fit(output=tmp_path / "run.nc", resume=True, **options)
    assert_same_run(ubpcfg.load(tmp_path / "run.nc"), expected)


def test_a_scheduler_that_stops_gives_an_error(scheduler, monkeypatch):
    monkeypatch.setattr(defaults, "CONNECT_SECONDS", 1)
    stop = threading.Timer(1.5, scheduler.close)
    stop.start()
    with pytest.raises(InputError, match="scheduler"):
        short_fit(scheduler=scheduler.scheduler_address)
    stop.join()


def test_an_address_without_a_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(defaults, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(InputError, match=f"{address}: cannot reach"):
            short_fit(scheduler=address)


@pytest.mark.slow
def test_only_the_workers_need_the_package():
    expected = short_fit()
    with start_python(BARE_CLUSTER) as cluster:
        address = cluster.stdout.readline().strip()
        with pytest.raises(InputError, match="a worker cannot run the task .*; install ubpcfg"):
            short_fit(scheduler=address)
        print(file=cluster.stdin, flush=True)
        assert cluster.stdout.readline() == "closed\n"
        with start_python(WORKER, address):
            assert_same_run(short_fit(scheduler=address), expected)
