"""Times whole commands beside their peers. `benches/run` puts the programs on PATH."""

import os
import sys
import tempfile
from pathlib import Path

import mcp_calls
from harness import PASSWORD, Cost, delayed, in_turns, life_cycle, measure, ours, postgres, psql, url

SCHEMAS = [f"s{index}" for index in range(20)]
COLUMNS = "id int PRIMARY KEY, status text, label text, total numeric, units int, weight float8, made date, seen timestamptz, open bool, batch bigint"
NAMES = ", ".join(column.split()[0] for column in COLUMNS.split(", "))
ROWS = "INSERT INTO s0.t0 SELECT n, 'open', 'row ' || n, n * 1.25, n, n / 3.0, current_date, now(), true, n FROM generate_series(1, 1000) n;"
PROBES = [
    "SELECT 1 FROM {} LIMIT 0",
    "INSERT INTO {} (id) SELECT 1 WHERE false",
    "UPDATE {} SET id = 1 WHERE false",
    "DELETE FROM {} WHERE false",
    "ALTER TABLE {} DROP COLUMN absent",
]
# Through the delay, psql needs a minute for each 1,000 tables.
MOST_DELAYED_PSQL = 100


def prepare(port: int, count: int) -> None:
    tables = [f"s{index // 10 % 20}.t{index}" for index in range(count)]
    exposed = tables[::10]
    psql(url("postgres", port, "postgres"), "CREATE DATABASE bench")
    schemas = [f"CREATE SCHEMA {schema};" for schema in SCHEMAS]
    functions = [f"CREATE FUNCTION {table}_f() RETURNS int LANGUAGE sql AS 'SELECT 1';" for table in exposed]
    definitions = [f"CREATE TABLE {table} ({COLUMNS});" for table in tables]
    psql(url("postgres", port), "\n".join([*schemas, *definitions, *functions, ROWS, "VACUUM ANALYZE"]))
    head = "engine: postgres\nrole: agent_reader\n"
    Path("grants.yaml").write_text(head + "tables:\n" + "".join(f"  {table}: all\n" for table in exposed))
    views = (f"  {table.split('.')[1]}: {{from: {table}, columns: [{NAMES}]}}\n" for table in exposed)
    Path("views.yaml").write_text(head + "views:\n" + "".join(views))
    objects = [f"type: schema, name: {schema}" for schema in SCHEMAS]
    objects += ["type: table, schema: {}, name: {}".format(*table.split(".")) for table in exposed]
    grants = (
        f"  - {{role: peer, privileges: [{'USAGE' if 'type: schema' in on else 'SELECT'}], object: {{{on}}}}}\n"
        for on in objects
    )
    Path("pgroles.yaml").write_text("roles:\n  - {name: peer, login: true}\ngrants:\n" + "".join(grants))
    # A read-only transaction would refuse the writes before the server looked at any right.
    probes = ["SET default_transaction_read_only = off", *(probe.format(table) for table in tables for probe in PROBES)]
    Path("probes.sql").write_text("".join(f"{probe};\n" for probe in probes))


def forget(port: int, role: str) -> None:
    drop = (
        f"DO $$ BEGIN IF to_regrole('{role}') IS NOT NULL THEN DROP OWNED BY {role}; DROP ROLE {role}; END IF; END $$;"
    )
    psql(url("postgres", port), drop + "VACUUM ANALYZE pg_class, pg_shdepend")


def beside_peers(port: int, route: int, count: int) -> None:
    admin, agent, where = url("postgres", route), url("agent_reader", route), "" if route == port else ", delayed"
    os.environ.update(GRANTPROOF_ADMIN_URL=admin, GRANTPROOF_AGENT_URL=agent, DATABASE_URL=admin)

    def row(name: str, our: Cost, their: Cost | None) -> None:
        comparison = f"{their} | {their.seconds / our.seconds:.1f}x" if their else "not run |"
        print(f"| `{name}`{where} | {count:,} | {our} | {comparison} |", flush=True)

    pgroles = ["-f", "pgroles.yaml", "--mode", "adopt"]
    forget(port, "agent_reader")
    peer_apply = measure(["pgroles", "apply", *pgroles], lambda: forget(port, "peer"))
    peer_diff = measure(["pgroles", "diff", "--exit-code", *pgroles])
    forget(port, "peer")
    row(
        "apply --no-verify",
        measure(ours("apply grants.yaml --yes --no-verify"), lambda: forget(port, "agent_reader")),
        peer_apply,
    )
    row("plan --check", measure(ours("plan grants.yaml --check")), peer_diff)
    by_hand = [["psql", "-Xq", "-f", "probes.sql", agent]] if route == port or count <= MOST_DELAYED_PSQL else []
    verify = "verify grants.yaml --no-wait"
    sampled, exhaustive, *theirs = in_turns([ours(verify), ours(f"{verify} --exhaustive"), *by_hand], 20)
    row("verify --no-wait", sampled, next(iter(theirs), None))
    row("verify --no-wait --exhaustive", exhaustive, next(iter(theirs), None))
    matrix = ["pgrls", "matrix", "--roles", "agent_reader", "--schemas", ",".join(SCHEMAS)]
    row("audit --no-wait", *in_turns([ours("audit --no-wait"), matrix], 20))


def formats(count: int) -> None:
    report = max(Path("reports").glob("*.json"), key=lambda path: path.stat().st_size)
    for form in ("table", "json", "markdown", "html", "junit", "sarif", "github"):
        print(f"| `report --format {form}` | {count:,} | {measure(ours(f'report {report} --format {form}'))} | | |")


def main() -> None:
    print("| Command | Tables | Ours | Peer | Ratio |\n|---|---|---|---|---|")
    os.environ["PGPASSWORD"] = PASSWORD
    for count in map(int, sys.argv[1:] or ["100", "2000", "20000"]):
        with postgres() as port, tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            prepare(port, count)
            beside_peers(port, delayed(port, 0.010), count)
            beside_peers(port, port, count)
            print(*mcp_calls.compare(port, count), sep="\n", flush=True)
            formats(count)
            for command, cost in life_cycle("views.yaml").items():
                print(f"| `{command}`, views | {count:,} | {cost} | | |", flush=True)
            os.chdir("/")


if __name__ == "__main__":
    main()
