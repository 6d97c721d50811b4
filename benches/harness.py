"""A throwaway server, a slow network, and a clock for whole commands."""

import asyncio
import os
import secrets
import shutil
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PASSWORD = secrets.token_hex(16)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def url(user: str, port: int, database: str = "bench") -> str:
    return f"postgres://{user}:{PASSWORD}@127.0.0.1:{port}/{database}?sslmode=disable"


def psql(address: str, sql: str) -> None:
    subprocess.run(["psql", "-Xq", "-v", "ON_ERROR_STOP=1", address], input=sql, text=True, check=True)


@contextmanager
def postgres() -> Iterator[int]:
    """No fsync, so that the disk is not what is timed, and room for the locks of retiring 2,000 views."""
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def run(*command: str) -> None:
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-D", "data", "-U", "postgres", "-A", "scram-sha-256", "--pwfile=password", "--no-sync")
        run(
            "pg_ctl",
            "-D",
            "data",
            "-l",
            "log",
            "-o",
            f"-p {port} -h 127.0.0.1 -k {folder} -F -c max_locks_per_transaction=256",
            "start",
        )
        try:
            yield port
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


def delayed(port: int, round_trip: float) -> int:
    """A port that leads to `port`, with each direction late by half the round trip."""
    listener = socket.create_server(("127.0.0.1", 0))

    async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        loop = asyncio.get_running_loop()
        try:
            while data := await reader.read(1 << 18):
                loop.call_later(round_trip / 2, writer.write, data)
        except ConnectionError:
            pass
        loop.call_later(round_trip, writer.close)

    async def link(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(carry(reader, far_writer), carry(far_reader, writer))

    async def serve() -> None:
        await (await asyncio.start_server(link, sock=listener)).serve_forever()

    threading.Thread(target=asyncio.run, args=(serve(),), daemon=True).start()
    return int(listener.getsockname()[1])


@dataclass
class Cost:
    seconds: float
    mebibytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.mebibytes:.0f} MiB"


def measure(command: list[str], before: Callable[[], object] = lambda: None) -> Cost:
    """The median of five runs, or of as many as fit in three seconds."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 3:
        before()
        with open("output", "wb") as output:
            started = time.perf_counter()
            # A child of Python would count Python's own memory in its peak.
            done = subprocess.run(
                ["time", "-f", "%M", "-o", "peak", *command], stdout=output, stderr=output, check=False
            )
            times.append(time.perf_counter() - started)
        if done.returncode != 0:
            raise RuntimeError(f"{command[:2]} exited {done.returncode}: {Path('output').read_text()[-2000:]}")
    return Cost(statistics.median(times), int(Path("peak").read_text()) / 1024)
