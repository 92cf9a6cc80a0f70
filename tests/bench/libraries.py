"""Times a Python library at one job, without its import: libraries.py JOB INPUT [OUTPUT]. Prints JSON."""

import csv
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path


def polars_read(source: str, whole_columns: bool) -> tuple[float, int]:
    import polars as pl

    pl.read_csv(b"warm,up\n1,a\n")
    began = time.perf_counter()
    frame = pl.read_csv(source, infer_schema_length=None) if whole_columns else pl.read_csv(source)
    return time.perf_counter() - began, frame.height


def polars_split(source: str, streams: bool) -> tuple[float, int]:
    """A file for each region, with every column as text. Nothing is synced."""
    import polars as pl

    pl.read_csv(b"warm,up\n1,a\n")
    with tempfile.TemporaryDirectory(dir=Path(source).parent) as folder:
        began = time.perf_counter()
        if streams:
            files = pl.PartitionBy(folder, key="region", approximate_bytes_per_file=None)
            pl.scan_csv(source, infer_schema=False).sink_csv(files)
        else:
            with ThreadPoolExecutor(os.cpu_count()) as threads:
                for part in pl.read_csv(source, infer_schema=False).partition_by("region"):
                    threads.submit(part.write_csv, Path(folder, part["region"][0]))
        seconds = time.perf_counter() - began
        return seconds, sum(path.read_bytes().count(b"\n") - 1 for path in Path(folder).rglob("*") if path.is_file())


def polars_score(source: str) -> tuple[float, int]:
    """The rules of rules.yaml for each region, in one lazy query."""
    import polars as pl

    pl.read_csv(b"warm,up\n1,a\n")
    began = time.perf_counter()
    marked = pl.scan_csv(source).with_columns(
        email=pl.col("email").str.contains(r"^[^@\s]+@[^@\s]+\.[^@\s]+$"),
        customer=pl.col("customer").is_not_null(),
        quantity=pl.col("quantity").is_between(1, 1000),
    )
    passed = pl.col("email", "customer", "quantity").sum()
    scores = marked.group_by("region").agg(passed, pl.col("order_id").n_unique(), rows=pl.len()).collect()
    return time.perf_counter() - began, int(scores["rows"].sum())


def openpyxl_write(source: str, target: str) -> tuple[float, int]:
    import openpyxl

    with Path(source).open(newline="") as file:
        header, *lines = csv.reader(file)
    rows = [
        (int(order), date.fromisoformat(day), *(text or None for text in texts), int(units), float(price), code or None)
        for order, day, *texts, units, price, code in lines
    ]
    began = time.perf_counter()
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    sheet.append(header)
    for row in rows:
        sheet.append(row)
    workbook.save(target)
    return time.perf_counter() - began, len(rows)


def openpyxl_read(source: str) -> tuple[float, int]:
    import openpyxl

    began = time.perf_counter()
    rows = list(openpyxl.load_workbook(source, read_only=True).worksheets[0].iter_rows(values_only=True))
    return time.perf_counter() - began, len(rows) - 1


def smtplib_send(source: str, port: int) -> tuple[float, int]:
    """With the older MIME classes, which are faster than EmailMessage."""
    import smtplib
    from email.mime.application import MIMEApplication
    from email.mime.multipart import MIMEMultipart
    from email.mime.text import MIMEText

    with Path(source).open(newline="") as file:
        _, *rows = csv.reader(file)
    began = time.perf_counter()
    with smtplib.SMTP("127.0.0.1", port, local_hostname="localhost", timeout=30) as smtp:
        for number, address, statement in rows:
            body = MIMEText(f"Dear Customer {number},\n\nYour statement for order {number} is attached.\n")
            attachment = MIMEApplication(statement.encode())
            attachment.add_header("Content-Disposition", "attachment", filename=f"statement-{number}.csv")
            mail = MIMEMultipart(_subparts=[body, attachment])
            mail["From"], mail["To"], mail["Subject"] = "sales@example.test", address, f"Your statement {number}"
            smtp.send_message(mail)
    return time.perf_counter() - began, len(rows)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["polars-sample" | "polars-whole" as job, source]:
            seconds, rows = polars_read(source, job == "polars-whole")
        case ["polars-split" | "polars-sink" as job, source]:
            seconds, rows = polars_split(source, job == "polars-sink")
        case ["polars-score", source]:
            seconds, rows = polars_score(source)
        case ["openpyxl-write", source, target]:
            seconds, rows = openpyxl_write(source, target)
        case ["openpyxl-read", source]:
            seconds, rows = openpyxl_read(source)
        case ["smtplib", source, port]:
            seconds, rows = smtplib_send(source, int(port))
        case _:
            sys.exit(__doc__)
    print(json.dumps({"seconds": seconds, "rows": rows}))
