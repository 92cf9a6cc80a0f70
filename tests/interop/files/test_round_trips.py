"""What Eddy exports, it reads back equal. The tables are random, from fixed seeds."""

import csv
import io
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest
from file_steps import duck, run, source

PIECES = [*"abcXYZ019 ,;|\t\"'\\=+-@<>&éß東😀", "\n", "\r\n", '""', "NA", "null", "_x000D_", "sep=;"]
TABLES_A_SEED = 12


def text(chance):
    """The letter keeps a column of these from being all numbers."""
    pieces = [*chance.choices(PIECES, k=chance.randrange(6)), "q"]
    chance.shuffle(pieces)
    return "".join(pieces)


MAKERS = [
    text,
    text,
    lambda chance: f"0{chance.randrange(1000)}",
    lambda chance: str(chance.randrange(10**19, 10**20)),
    lambda chance: chance.choice([chance.randint(-999, 999), chance.randint(-(2**63), 2**63 - 1)]),
    lambda chance: Decimal(chance.randint(-(10**9), 10**9)).scaleb(-2),
    lambda chance: chance.choice([True, False]),
    lambda chance: date(1850, 1, 1) + timedelta(days=chance.randrange(100_000)),
    lambda chance: datetime(1990, 1, 1, 0, 0, 1) + timedelta(minutes=chance.randrange(30_000_000)),
]


def random_table(chance):
    """Names and rows. The first column has no nulls, since a row of nothing but nulls is a gap in CSV and XLSX."""
    makers = chance.choices(MAKERS, k=chance.randint(1, 7))
    names = [chance.choice(["name", "Größe", "unit price", 'the "id"', "a,b"]) + str(at) for at in range(len(makers))]
    rows = [
        tuple(None if at and chance.random() < 0.2 else make(chance) for at, make in enumerate(makers))
        for _ in range(chance.choice([1, 2, 5, 60]))
    ]
    return names, rows


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "extension, options",
    [
        ("csv", {"formulas": "keep"}),
        ("csv", {"formulas": "keep", "delimiter": ";", "bom": True}),
        ("csv.gz", {"formulas": "keep"}),
        ("tsv", {"formulas": "keep"}),
        ("xlsx", {}),
        ("json", {}),
        ("jsonl", {}),
        ("parquet", {}),
    ],
)
def test_exports_read_back_equal(project, seed, extension, options):
    chance = random.Random(f"{seed} {extension} {options}")
    originals, steps = [random_table(chance) for _ in range(TABLES_A_SEED)], []
    for at, (names, rows) in enumerate(originals):
        out = io.StringIO()
        csv.writer(out).writerows([names, *rows])
        steps += [
            source(project, out.getvalue(), f"{at}.csv", delimiter=",", skip_rows=0),
            {"export": {"path": f"out/{at}.{extension}", **options}},
            {"read": f"out/{at}.{extension}"},
            {"export": f"back/{at}.parquet"},
        ]
    run(project, steps)
    for at, (names, rows) in enumerate(originals):
        path = project.folder / f"back/{at}.parquet"
        assert [name for name, *_ in duck(f"DESCRIBE FROM '{path}'")] == names, path
        assert duck(f"FROM '{path}'") == rows, path


@pytest.mark.parametrize("extension", ["csv", "xlsx", "json", "jsonl", "parquet"])
def test_floats_read_back_equal(project, extension):
    chance = random.Random(extension)
    digits = 15 if extension == "xlsx" else 17
    floats = [float(f"{chance.uniform(-1, 1) * 10.0 ** chance.randint(-30, 30):.{digits}g}") for _ in range(300)]
    steps = [
        source(project, "value\n" + "".join(f"{value:.17e}\n" for value in floats)),
        {"derive": {"value": "value * 1"}},
        {"export": f"out.{extension}"},
        {"read": f"out.{extension}"},
        {"export": "back.parquet"},
    ]
    run(project, steps)
    assert [value for (value,) in duck(f"FROM '{project.folder}/back.parquet'")] == floats
