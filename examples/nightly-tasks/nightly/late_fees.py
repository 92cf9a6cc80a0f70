"""
type: python
description: Works out the fee for each late loan, in cents.
inputs: [loans.sql]
parameters: [DATABASE_URL, DAILY_FEE]
outputs:
  - type: table
    name: fees
    validation_queries:
      - SELECT * FROM fees WHERE cents > 5000
"""

from typing import Any

DAYS_OF_GRACE = 2
MOST_DAYS = 30


def run(context: dict[str, Any]) -> None:
    conn, daily_fee = context["conn"], int(context["DAILY_FEE"])
    conn.execute("DROP TABLE IF EXISTS fees")
    # Only numbers are put into the text. Bind other values, with ? for sqlite3 and %s for psycopg.
    days = f"CASE WHEN days_late - {DAYS_OF_GRACE} > {MOST_DAYS} THEN {MOST_DAYS} ELSE days_late - {DAYS_OF_GRACE} END"
    late = f"loans WHERE days_late > {DAYS_OF_GRACE}"
    conn.execute(f"CREATE TABLE fees AS SELECT member, title, {daily_fee} * {days} AS cents FROM {late}")
