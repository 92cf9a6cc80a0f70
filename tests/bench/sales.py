"""Writes a seeded sales file and, beside it, the right answers: sales.py ROWS REGIONS SHAPE FILE."""

import sys
from datetime import date
from pathlib import Path

import polars as pl

GIVEN = ["Alma", "Bruno", "Carys", "Dmitri", "Esi", "Femi", "Gita", "Hana", "Ivo", "Jude", "Kofi", "Lena"]
FAMILY = ["Abara", "Brandt", "Costa", "Dubois", "Eze", "Fischer", "Gray", "Horvat", "Iyer", "Kato", "Lind"]
PRODUCTS = ["awning", "bucket", "chisel", "duster", "funnel", "girder", "hammer", "ladder", "mallet", "rivet"]
COUPONS = [None] * 5 + ["WELCOME5", "WINTER20", "TRADE12"]
BAD_DOMAINS = ["example.org", "@example", "@@example.org"]
ROW = pl.col("row")


def draw(stream: int, below: int) -> pl.Expr:
    """A number for each row. The hash is stable within the pinned version of polars."""
    return ((ROW * 64 + stream).hash(1).hash(2) % below).cast(pl.Int64)


def pick(stream: int, choices: list[str] | list[str | None]) -> pl.Expr:
    return pl.lit(pl.Series(choices, dtype=pl.String)).gather(draw(stream, len(choices)))


def per_mille(stream: int, share: int) -> pl.Expr:
    return draw(stream, 1000) < share


def generate(rows: int, regions: int) -> pl.DataFrame:
    """Regions of equal size, shuffled. Faults: 2% of emails, 1% of customers and quantities, 0.1% of ids."""
    base = pl.select(row=pl.int_range(rows)).with_columns(region=(ROW % regions).sort_by(draw(0, 1 << 62)))
    given, family = pick(1, GIVEN), pick(2, FAMILY)
    earlier_id = (ROW + 1).shift().over("region").fill_null(ROW + 1)
    domain = pl.when(per_mille(3, 20)).then(pick(4, BAD_DOMAINS)).otherwise(pl.lit("@example.org"))
    return base.select(
        order_id=pl.when(per_mille(5, 1)).then(earlier_id).otherwise(ROW + 1),
        order_date=pl.lit(date(2026, 1, 1)) + pl.duration(days=draw(6, 365)),
        region=pl.format("area_{}", pl.col("region").cast(pl.String).str.zfill(7)),
        customer=pl.when(~per_mille(7, 10)).then(pl.format("{} {}", given, family)),
        email=pl.format("{}.{}{}{}", given, family, draw(8, 10_000), domain).str.to_lowercase(),
        product=pick(9, PRODUCTS),
        quantity=pl.when(per_mille(10, 10)).then(-draw(11, 3)).otherwise(draw(12, 100) + 1),
        unit_price=pl.format("{}.{}", draw(13, 500) + 1, draw(14, 100).cast(pl.String).str.zfill(2)),
        coupon=pick(15, COUPONS),
    )


def reshape(sales: pl.DataFrame, shape: str) -> pl.DataFrame:
    """`skewed` has 90% of its rows in one region, `wide` 300 columns, and `prose` a long note that needs quotes."""
    note = (
        pl.lit('Größe „geprüft“, 配送は "火曜日" です。\nДоставка во вторник. ')
        .repeat_by(draw(16, 20) + 1)
        .list.join("")
    )
    changes = {
        "plain": [],
        "skewed": [pl.when(per_mille(17, 900)).then(pl.lit("home")).otherwise("region").alias("region")],
        "wide": [draw(18 + n, 10 ** (n % 6 + 1)).alias(f"measure_{n}") for n in range(300 - sales.width)],
        "prose": [note.alias("note")],
    }
    return sales.with_row_index("row").with_columns(changes[shape]).drop("row")


def answers(sales: pl.DataFrame) -> pl.DataFrame:
    """For each region: its orders, its units, and the failures of each rule in projects/rules.yaml."""
    return sales.group_by("region").agg(
        orders=pl.len(),
        units=pl.col("quantity").sum(),
        email=(~pl.col("email").str.contains(r"^[^@\s]+@[^@\s]+\.[^@\s]+$")).sum(),
        customer=pl.col("customer").null_count(),
        quantity=(~pl.col("quantity").is_between(1, 1000)).sum(),
        order_id=pl.col("order_id").is_duplicated().sum(),
    )


def main(rows: int, regions: int, shape: str, path: Path) -> None:
    sales, partial = reshape(generate(rows, regions), shape), path.with_suffix(".partial")
    answers(sales).write_csv(path.with_suffix(".answers"))
    sales.write_csv(partial)
    partial.rename(path)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
