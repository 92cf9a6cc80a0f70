"""Seeded tables in the shape of TPC-H's, skewed so that a few thousand line items give every query rows."""

import datetime
import random
from decimal import Decimal

from sql_harness import Table

REGIONS = ["AFRICA", "AMERICA", "ASIA", "EUROPE", "MIDDLE EAST"]
NATIONS = {"KENYA": 0, "BRAZIL": 1, "CANADA": 1, "INDIA": 2, "JAPAN": 2, "FRANCE": 3, "GERMANY": 3, "SAUDI ARABIA": 4}
COLOURS = ["forest", "green", "ivory", "plum", "navy", "linen"]
TYPES = ["ECONOMY ANODIZED STEEL", "PROMO PLATED BRASS", "MEDIUM POLISHED TIN", "LARGE BRUSHED BRASS"]
BRANDS = ["Brand#12", "Brand#23", "Brand#34", "Brand#45"]
CONTAINERS = ["SM BOX", "MED BOX", "LG CASE", "JUMBO JAR"]
SEGMENTS = ["BUILDING", "MACHINERY", "HOUSEHOLD"]
PRIORITIES = ["1-URGENT", "2-HIGH", "3-MEDIUM", "4-NOT SPECIFIED", "5-LOW"]
MODES = ["AIR", "MAIL", "SHIP", "TRUCK"]
REMARKS = ["as agreed", "no hurry", "special packing requests", "Customer has Complaints", "call first"]
TODAY = datetime.date(1995, 6, 17)


def columns(prefix, text):
    """A column is text unless `name:type` says otherwise."""
    types = {"": "VARCHAR", "int": "BIGINT", "money": "DECIMAL(15,2)", "date": "DATE"}
    pairs = (column.partition(":") for column in text.split())
    return ", ".join(f"{prefix}_{name} {types[kind]}" for name, _, kind in pairs)


def tables(orders):
    """With about four line items for each order."""
    chance = random.Random(22)
    pick, between = chance.choice, chance.randint
    parts, suppliers, customers = orders // 7, max(40, orders // 100), orders // 8

    def cents(low, high):
        return Decimal(between(low, high)).scaleb(-2)

    def later(day, low, high):
        return day + datetime.timedelta(between(low, high))

    def party(kind, key):
        phone = f"{between(10, 34)}-{between(100, 999)}-{between(100, 999)}-{between(1000, 9999)}"
        address = f"{between(1, 99)} {pick(COLOURS)} road"
        return [key, f"{kind}#{key:09}", address, key % len(NATIONS), phone, cents(-99999, 999999), pick(REMARKS)]

    def part(key):
        name = " ".join(chance.sample(COLOURS, 2))
        size = pick([3, 9, 14, 15, 49])
        return [key, name, f"Manufacturer#{between(1, 5)}", pick(BRANDS), pick(TYPES), size, pick(CONTAINERS)]

    def line(order, day):
        part, quantity = between(1, parts), between(1, 50)
        shipped = later(day, 1, 121)
        received = later(shipped, 1, 30)
        amounts = [quantity, quantity * cents(90000, 200000), cents(0, 10), cents(0, 8)]
        flags = [pick("RA") if received <= TODAY else "N", "F" if shipped <= TODAY else "O"]
        delivery = [shipped, later(day, 30, 90), received, pick(["DELIVER IN PERSON", "COLLECT COD"]), pick(MODES)]
        return [order, part, pick(sources[part]), *amounts, *flags, *delivery]

    sources = {part: chance.sample(range(1, suppliers + 1), 4) for part in range(1, parts + 1)}
    offers = [[part, source, between(1, 9999), cents(100, 100000)] for part in sources for source in sources[part]]
    heads, lines = [], []
    for key in range(1, orders + 1):
        day = later(datetime.date(1992, 1, 1), 0, 2400)
        own = [line(key, day) for _ in range(14 if key % 200 == 0 else between(1, 7))]
        statuses = {item[8] for item in own}
        status = statuses.pop() if len(statuses) == 1 else "P"
        # A third of the customers never order.
        customer, total = between(1, customers * 2 // 3), sum(item[4] for item in own)
        heads.append([key, customer, status, total, day, pick(PRIORITIES), 0, pick(REMARKS)])
        lines += own

    contact = "name address nationkey:int phone acctbal:money comment"
    head = "orderkey:int custkey:int orderstatus totalprice:money orderdate:date orderpriority shippriority:int comment"
    item = (
        "orderkey:int partkey:int suppkey:int quantity:int extendedprice:money discount:money tax:money "
        "returnflag linestatus shipdate:date commitdate:date receiptdate:date shipinstruct shipmode"
    )
    return {
        "region": Table(columns("r", "regionkey:int name"), list(enumerate(REGIONS))),
        "nation": Table(
            columns("n", "nationkey:int name regionkey:int"),
            [(key, *nation) for key, nation in enumerate(NATIONS.items())],
        ),
        "supplier": Table(
            columns("s", f"suppkey:int {contact}"), [party("Supplier", key + 1) for key in range(suppliers)]
        ),
        "customer": Table(
            columns("c", f"custkey:int {contact} mktsegment"),
            [[*party("Customer", key + 1), pick(SEGMENTS)] for key in range(customers)],
        ),
        "part": Table(columns("p", "partkey:int name mfgr brand type size:int container"), list(map(part, sources))),
        "partsupp": Table(columns("ps", "partkey:int suppkey:int availqty:int supplycost:money"), offers),
        "orders": Table(columns("o", head), heads),
        "lineitem": Table(columns("l", item), lines),
    }
