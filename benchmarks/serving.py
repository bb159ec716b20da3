"""Load tests of `recsql serve` on a file of events, compared with one caller of the Python API."""

import asyncio
import itertools
import random
import shutil
import time
from functools import partial

import aiohttp
import duckdb
import harness
import numpy as np
import psutil

import recsql

CLIENT_COUNT = 32


class LoadTest:
    def __init__(self, directory, ratings, options):
        self.directory, self.options, self.rng = directory, options, random.Random(0)
        self.users, self.items = list(ratings.user_id.unique()), list(ratings.item_id)
        self.order_ids, self.acknowledged, self.rows = itertools.count(), [], []
        with recsql.connect(directory / "loaded.duckdb") as db:
            db.load(ratings, implicit=True)

    def copy_database(self):
        return shutil.copy(self.directory / "loaded.duckdb", self.directory / "copy.duckdb")

    def create_event(self):
        user, item = self.rng.choice(self.users), self.rng.choice(self.items)
        return {"user_id": user, "item_id": item, "order_id": str(next(self.order_ids))}

    async def get_list(self, session):
        async with session.get(
            "/recommend", params={"user": self.rng.choice(self.users)}
        ) as response:
            assert len(await response.json()) == 10

    async def post_event(self, session):
        async with session.post("/events", json=[event := self.create_event()]) as response:
            assert await response.json() == {"stored": 1}
        self.acknowledged.append(event["order_id"])

    async def run_clients(self, address, clients, should_continue):
        """Run `clients` while `should_continue(latencies)`. Return latencies by request type."""
        latencies = {request: [] for request in clients}

        async def run_client(request):
            while should_continue(latencies):
                start = time.perf_counter()
                await request(session)
                latencies[request].append(time.perf_counter() - start)

        async with aiohttp.ClientSession(address, raise_for_status=True) as session:
            await asyncio.gather(*map(run_client, clients))
        return latencies

    async def measure_latency(self, address, label, clients, should_continue=None):
        start = time.perf_counter()
        deadline = start + self.options.seconds
        latencies = await self.run_clients(
            address, clients, should_continue or (lambda _: time.perf_counter() < deadline)
        )
        elapsed = time.perf_counter() - start
        for request, seconds in latencies.items():
            median, percentile_99 = np.percentile(seconds, [50, 99]) * 1000
            metrics = {
                "requests/s": len(seconds) / elapsed,
                "median ms": median,
                "99% ms": percentile_99,
            }
            self.rows.append((f"{label}: {request.__name__}", metrics | {"s": elapsed}))


async def measure_throughput(load_test):
    with recsql.connect(load_test.copy_database()) as db:
        list_seconds = harness.measure_median_seconds(
            db.recommend, zip(load_test.rng.choices(load_test.users, k=50))
        )
        pairs = [[*load_test.create_event().values()][:2] for _ in range(30)]
        event_seconds = harness.measure_median_seconds(db.record, pairs)
    load_test.rows += [("one caller: get_list", {"requests/s": 1 / list_seconds})]
    load_test.rows += [("one caller: post_event", {"requests/s": 1 / event_seconds})]
    with harness.start_server(load_test.copy_database()) as (_, address):
        await load_test.measure_latency(address, "lists alone", [load_test.get_list] * CLIENT_COUNT)
        await load_test.measure_latency(
            address, "events alone", [load_test.post_event] * CLIENT_COUNT
        )
        await load_test.measure_latency(
            address, "both", [load_test.get_list, load_test.post_event] * CLIENT_COUNT
        )


async def measure_refit(load_test):
    """Measure reads during a full refit, triggered by adding over a tenth of the events."""

    async def wait_until_fitted(session):
        while True:
            async with session.get("/status") as response:
                if not (await response.json())[0]["changes_since_fit"]:
                    return
            await asyncio.sleep(1)

    with harness.start_server(load_test.copy_database()) as (_, address):
        async with aiohttp.ClientSession(address, raise_for_status=True) as session:
            for _ in range(12):
                events = [load_test.create_event() for _ in range(len(load_test.items) // 100)]
                await session.post("/events", json=events)
            start, fit_task = time.perf_counter(), asyncio.create_task(wait_until_fitted(session))
            deadline = start + 300
            await load_test.measure_latency(
                address,
                "through a refit",
                [load_test.get_list] * CLIENT_COUNT,
                lambda _: not fit_task.done() and time.perf_counter() < deadline,
            )
        assert fit_task.done()


async def check_crash_recovery(load_test):
    path, lost_count, failed_check_count = load_test.copy_database(), 0, 0
    load_test.acknowledged.clear()
    for _ in range(load_test.options.kills):
        with harness.start_server(path) as (process, address):
            clients = [load_test.get_list] * 4 + [load_test.post_event] * CLIENT_COUNT
            client_task = asyncio.create_task(
                load_test.run_clients(address, clients, lambda _: True)
            )
            initial_count = len(load_test.acknowledged)
            while len(load_test.acknowledged) == initial_count and not client_task.done():
                await asyncio.sleep(0.05)
            await asyncio.sleep(load_test.rng.uniform(0, 2))
            process.kill()
            [outcome] = await asyncio.gather(client_task, return_exceptions=True)
            assert isinstance(outcome, aiohttp.ClientError), outcome
        with duckdb.connect(path, read_only=True) as client:
            stored = {order for (order,) in client.sql("SELECT order_id FROM events").fetchall()}
        lost_count += len({*load_test.acknowledged} - stored)
        with recsql.connect(path, read_only=True) as db:
            failed_check_count += not db.check().empty
    counts = {
        "acknowledged": len(load_test.acknowledged),
        "lost": lost_count,
        "failed checks": failed_check_count,
    }
    load_test.rows.append((f"{load_test.options.kills} kills", counts))


async def measure_memory(load_test):
    step_size = load_test.options.requests // 10
    with harness.start_server(path := load_test.copy_database()) as (process, address):
        for step in range(1, 11):
            clients = [load_test.get_list] * 3 * CLIENT_COUNT
            clients += [load_test.post_event] * CLIENT_COUNT
            await load_test.run_clients(
                address, clients, lambda latencies: sum(map(len, latencies.values())) < step_size
            )
            megabytes = psutil.Process(process.pid).memory_info().rss / 1e6
            wal_megabytes = sum(file.stat().st_size for file in path.parent.glob("*.wal")) / 1e6
            load_test.rows.append(
                (f"{step * step_size:,} requests", {"MB": megabytes, "WAL MB": wal_megabytes})
            )


def run_benchmark(run_part, load_test):
    load_test.rows = []
    asyncio.run(run_part(load_test))
    return load_test.rows


PARTS = {
    "throughput": measure_throughput,
    "refit": measure_refit,
    "kills": check_crash_recovery,
    "memory": measure_memory,
}

if __name__ == "__main__":
    parser = harness.create_parser(__doc__, PARTS, runs=3)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--requests", type=int, default=100_000)
    options = parser.parse_args()
    with harness.open_workspace(options.ratings, implicit=True) as (directory, ratings):
        load_test = LoadTest(directory, ratings, options)
        for part in options.only or PARTS:
            harness.print_report(partial(run_benchmark, PARTS[part], load_test), options.runs)
