"""Throwaway servers, a slow network, and a clock for whole commands."""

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


@contextmanager
def mysql(folder_of_programs: str) -> Iterator[tuple[int, Callable[[str], None]]]:
    """MySQL or MariaDB, and a way to run SQL on it as root."""
    programs, port = Path(folder_of_programs), free_port()
    is_mariadb, user = (programs / "mariadbd").exists(), "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        options = ["--no-defaults", f"--basedir={programs.parent}", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        install = [f"{programs}/../bin/mariadb-install-db", *options, "--skip-test-db"]
        quiet = subprocess.DEVNULL
        command = install if is_mariadb else [f"{programs}/mysqld", *options, "--initialize-insecure"]
        subprocess.run(command, user=user, check=True, stdout=quiet, stderr=quiet)
        Path(folder, "start.sql").write_text(f"ALTER USER root@localhost IDENTIFIED BY '{PASSWORD}';")
        options += [f"--port={port}", f"--socket={folder}/socket", f"--init-file={folder}/start.sql"]
        options += ["--bind-address=127.0.0.1", "--loose-mysqlx=0", "--skip-log-bin", "--innodb-file-per-table=0"]
        command = [f"{programs}/mysqld", *options, "--innodb-flush-log-at-trx-commit=0"]
        client = [f"{programs}/../bin/mysql", "--no-defaults", "-uroot", f"-S{folder}/socket"]

        def run(sql: str) -> None:
            subprocess.run(client, input=sql, text=True, check=True, env=os.environ | {"MYSQL_PWD": PASSWORD})

        with subprocess.Popen(command, user=user, stdout=quiet, stderr=subprocess.PIPE, text=True) as server:
            try:
                next(line for line in server.stderr or [] if ": ready for connections" in line)
                yield port, run
            finally:
                server.kill()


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


def ours(arguments: str) -> list[str]:
    return ["grantproof", *arguments.split()]


def quietly(arguments: str) -> None:
    subprocess.run(ours(arguments), check=True, capture_output=True)


def life_cycle(profile: str) -> dict[str, Cost]:
    """Each command on one profile, from `apply` to `retire`."""
    retire, apply = f"retire {profile} --yes", f"apply {profile} --yes --no-verify"
    costs = {"apply": measure(ours(apply), lambda: quietly(retire))}
    for command in ("plan --check", "verify --no-wait", "review --no-wait", "describe"):
        costs[command] = measure(ours(f"{command} {profile}"))
    costs |= {command: measure(ours(command)) for command in ("audit --no-wait", "init")}
    return costs | {"retire": measure(ours(retire), lambda: quietly(apply))}


def once(command: list[str]) -> Cost:
    with open("output", "wb") as output:
        started = time.perf_counter()
        # A child of Python would count Python's own memory in its peak.
        done = subprocess.run(["time", "-f", "%M", "-o", "peak", *command], stdout=output, stderr=output, check=False)
        seconds = time.perf_counter() - started
    if done.returncode != 0:
        raise RuntimeError(f"{command[:2]} exited {done.returncode}: {Path('output').read_text()[-2000:]}")
    return Cost(seconds, int(Path("peak").read_text()) / 1024)


def in_turns(commands: list[list[str]], seconds: float, before: Callable[[], object] = lambda: None) -> list[Cost]:
    """Medians of 21 rounds, or of as many as fit in `seconds`. Taking turns shares out the machine's slow spells."""
    rounds: list[list[Cost]] = []
    while len(rounds) < 21 and sum(cost.seconds for costs in rounds for cost in costs) < seconds:
        before()
        rounds.append([once(command) for command in commands])
    return [
        Cost(statistics.median(run.seconds for run in runs), max(run.mebibytes for run in runs))
        for runs in zip(*rounds, strict=True)
    ]


def measure(command: list[str], before: Callable[[], object] = lambda: None) -> Cost:
    return in_turns([command], 3, before)[0]
