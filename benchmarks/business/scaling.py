"""How the cost of training grows with the number of child tables."""

from benchmarks.business import sides
from benchmarks.generated import many_tables
from benchmarks.training import scratch

ITEMS, EVENTS, TABLES = 2000, 10, (2, 20)


def run() -> str:
    seconds = []
    with scratch() as directory, sides.fresh_server() as server:
        for tables in TABLES:
            data = many_tables(directory / f"tables{tables}", ITEMS, EVENTS, tables)
            server.upload(data)
            seconds.append(sides.timed_training(server, data)[1])
    return (
        f"On generated data of {ITEMS:,} examples, training takes {seconds[0]:.1f} s of CPU with {TABLES[0]} child "
        f"tables and {seconds[1]:.1f} s with {TABLES[1]}: {seconds[1] / seconds[0]:.1f} times as long."
    )
