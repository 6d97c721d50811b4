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
OTHER_TOOLS: list[tuple[str, dict[str, str], bytes]] = [
    ("list_databases", {}, b"postgres"),
    ("list_tables", {"search": "s0 status"}, b"s0.t0"),
    ("describe_table", {"table": "t0"}, b"numeric"),
    ("explain_query", {"sql": ONE_ROW}, b"Scan"),
]


def session(command: list[str], tool: str, settings: dict[str, str]) -> list[float]:
    """Milliseconds to the first answer, for one row and for 100, the peak in MiB, and the times of our other tools."""
    started, pipe = time.perf_counter(), subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=os.environ | settings
    ) as server:
        requests, replies = server.stdin, server.stdout
        assert requests and replies

        def send(**message: Any) -> None:
            requests.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            requests.flush()

        def call(name: str, arguments: dict[str, str], expected: bytes) -> float:
            sent = time.perf_counter()
            send(id=2, method="tools/call", params={"name": name, "arguments": arguments})
            reply = replies.readline()
            elapsed = time.perf_counter() - sent
            if expected not in reply:
                raise RuntimeError(reply)
            return elapsed * 1000

        def median(name: str, arguments: dict[str, str], expected: bytes) -> float:
            return statistics.median(call(name, arguments, expected) for _ in range(300))

        send(id=1, method="initialize", params=HELLO)
        replies.readline()
        send(method="notifications/initialized")
        call(tool, {"sql": ONE_ROW}, b"row 7")
        first = (time.perf_counter() - started) * 1000
        others = [median(*other) for other in OTHER_TOOLS if command[0] == "grantproof"]
        medians = [median(tool, {"sql": sql}, b"row 7") for sql in (ONE_ROW, MANY_ROWS)]
        peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0]
    return [first, *medians, int(peak) / 1024, *others]


def compare(port: int, tables: int) -> list[str]:
    login = {"HOST": "127.0.0.1", "PORT": str(port), "DATABASE": "bench", "USER": "agent_reader", "PASSWORD": PASSWORD}
    settings = {f"POSTGRES_{key}": value for key, value in login.items()}
    options = ["--prebuilt", "postgres", "--stdio", "--disable-version-check"]
    # PyPI's command is a Python launcher around the binary, and adds only to the start.
    servers = [
        (["grantproof", "serve", "grants.yaml"], "run_query"),
        (["toolbox", *options], "execute_sql"),
        (["toolbox-server", *options], "execute_sql"),
    ]
    rounds = [[session(command, tool, settings) for command, tool in servers] for _ in range(11)]
    ours, bare, launched = (
        [statistics.median(figures) for figures in zip(*sessions, strict=True)]
        for sessions in zip(*rounds, strict=True)
    )
    rows = [
        ("first answer, beside PyPI's command", "ms", ours[0], launched[0]),
        *zip(
            ("first answer, beside the bare binary", "one row", "100 rows", "memory"),
            ("ms", "ms", "ms", "MiB"),
            ours,
            bare,
            strict=False,
        ),
    ]
    lines = [
        f"| `serve`, {name} | {tables:,} | {our:.3g} {unit} | {their:.3g} {unit} | {their / our:.2f}x |"
        for name, unit, our, their in rows
    ]
    return lines + [
        f"| `serve`, {other[0]} | {tables:,} | {our:.3g} ms | | |"
        for other, our in zip(OTHER_TOOLS, ours[4:], strict=True)
    ]
