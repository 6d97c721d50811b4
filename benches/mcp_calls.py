"""`serve` beside MCP Toolbox, each over stdio with the agent's login."""

import json
import os
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from harness import PASSWORD

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
ONE_ROW, MANY_ROWS = "select * from s0.t0 where id = 7", "select * from s0.t0 order by id limit 100"


def session(command: list[str], tool: str, settings: dict[str, str]) -> list[float]:
    """Milliseconds to the first answer, for one row and for 100, and then the peak in MiB."""
    started, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=os.environ | settings
    ) as server:
        requests, replies = server.stdin, server.stdout
        assert requests and replies

        def send(**message: Any) -> None:
            requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            requests.flush()

        def query(sql: str) -> float:
            sent = time.perf_counter()
            send(id=2, method="tools/call", params={"name": tool, "arguments": {"sql": sql}})
            reply = replies.readline()
            elapsed = time.perf_counter() - sent
            if b"row 7" not in reply:
                raise RuntimeError(reply)
            return elapsed * 1000

        send(id=1, method="initialize", params=HELLO)
        replies.readline()
        send(method="notifications/initialized")
        query(ONE_ROW)
        first = (time.perf_counter() - started) * 1000
        medians = [statistics.median(query(sql) for _ in range(300)) for sql in (ONE_ROW, MANY_ROWS)]
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
    return [first, *medians, int(peak) / 1024]


def compare(port: int, tables: int) -> list[str]:
    login = {"HOST": "127.0.0.1", "PORT": str(port), "DATABASE": "bench", "USER": "agent_reader", "PASSWORD": PASSWORD}
    settings = {f"POSTGRES_{key}": value for key, value in login.items()}
    toolbox = ["toolbox", "--prebuilt", "postgres", "--stdio", "--disable-version-check"]
    ours, theirs = (
        map(statistics.median, zip(*(session(command, tool, settings) for _ in range(5)), strict=True))
        for command, tool in ((["grantproof", "serve", "grants.yaml"], "run_query"), (toolbox, "execute_sql"))
    )
    measures = [("first answer", "ms"), ("one row", "ms"), ("100 rows", "ms"), ("memory", "MiB")]
    return [
        f"| `serve`, {name} | {tables:,} | {float(f'{our:.3g}'):g} {unit} | {float(f'{their:.3g}'):g} {unit} | {their / our:.1f}x |"
        for (name, unit), our, their in zip(measures, ours, theirs, strict=True)
    ]
