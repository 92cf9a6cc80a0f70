import sqlite3

import late_fees


def test_fee_starts_after_the_grace_and_is_capped() -> None:
    conn = sqlite3.connect(":memory:")
    conn.execute("CREATE TABLE loans (member, title, days_late)")
    conn.executemany("INSERT INTO loans VALUES (1, 'Emma', ?)", [(2,), (3,), (400,)])

    late_fees.run({"conn": conn, "DAILY_FEE": "10"})

    assert conn.execute("SELECT cents FROM fees").fetchall() == [(10,), (300,)]
