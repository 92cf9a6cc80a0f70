"""Small seeded tables with nulls, ties, negative numbers, decimals of mixed scale and non-ASCII text."""

import random

from sql_harness import Table

COLUMNS = (
    "id BIGINT, k BIGINT, n BIGINT, price DECIMAL(18,2), rate DECIMAL(18,3), "
    "word VARCHAR, tag VARCHAR, d DATE, ts TIMESTAMP, ok BOOLEAN"
)
WORDS = [
    "apple",
    "Apple",
    "Zoë",
    "émigré",
    "a b c",
    "O'Brien",
    "50%",
    "a_b",
    "東京",
    "Łódź",
    "x,y,z",
    "banana",
    "Ωμέγα",
]
TAGS = ["red", "green", "blue", "Ärger"]
PRICES = ["0", "1.5", "1.50", "-1.5", "2.5", "-2.5", "0.05", "10.10", "-0.25", "99.99", "3", "1234.55"]
RATES = ["0.125", "-0.125", "1.005", "2.675", "1.5", "0.5", "-0.005", "3", "12.345"]
DAYS = [
    *["2020-12-31", "2021-01-03", "2023-12-31", "2024-01-01", "2024-01-31", "2024-02-01", "2024-02-28"],
    *["2024-02-29", "2024-03-01", "2024-03-31", "2024-12-30", "1969-12-31"],
]
TIMES = ["00:00:00", "23:59:59", "12:30:45", "06:05:00"]


def tables(seed):
    """`t` and `u` are ordinary, `one` has one row, `nil` has nothing but ids, and `blank` has no rows."""
    chance = random.Random(seed)

    def row(number, nulls):
        values = [
            chance.randint(0, 4),
            chance.randint(-9, 9),
            *map(chance.choice, [PRICES, RATES, WORDS, TAGS, DAYS]),
            f"{chance.choice(DAYS)} {chance.choice(TIMES)}",
            chance.choice(["true", "false"]),
        ]
        return [number, *(None if chance.random() < nulls else value for value in values)]

    def table(height, nulls):
        return Table(COLUMNS, [row(number, nulls) for number in chance.sample(range(1, height + 1), height)])

    return {"t": table(30, 0.15), "u": table(12, 0.2), "one": table(1, 0), "nil": table(3, 1), "blank": table(0, 0)}
