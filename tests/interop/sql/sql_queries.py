"""Generates queries over the tables of `sql_data`. One that ends in an ORDER BY has a total order."""

from sql_expressions import COMPARE, FORMS, PLAIN_TYPES, expand

DIRECTION = "<| ASC| DESC><| NULLS FIRST| NULLS LAST>"
AGGREGATES = [
    "COUNT(*)",
    *(f"<COUNT|MIN|MAX>(<{kind}>)" for kind in PLAIN_TYPES),
    "<SUM|AVG>(<int>)",
    "<SUM|AVG>(<dec>)",
    "<SUM|AVG|MIN|MAX>(<float>)",
    "<SUM|COUNT|MAX>(<dec>) FILTER (WHERE <bool>)",
    "COUNT(*) FILTER (WHERE <bool>)",
    "«COUNT_IF(@ok)¦COUNT(*) FILTER (WHERE @ok)»",
    "<BOOL_AND|BOOL_OR>(<bool>)",
    "«EVERY¦BOOL_AND»(<bool>)",
    "<STDDEV|STDDEV_SAMP|STDDEV_POP|VARIANCE|VAR_SAMP|VAR_POP>(@<n|price>)",
    "MEDIAN(<int>)",
    "QUANTILE_CONT(CAST(<dec> AS DOUBLE), 0.25)",
]
GROUP_AGGREGATES = [
    *AGGREGATES,
    *(f"COUNT(DISTINCT <{kind}>)" for kind in PLAIN_TYPES),
    "<SUM|AVG>(DISTINCT <dec>)",
    "STRING_AGG(<text>, ', ' ORDER BY id<| DESC>)",
    "STRING_AGG(DISTINCT tag, '/' ORDER BY tag)",
    "<FIRST|LAST|ANY_VALUE>(<text> ORDER BY id<| DESC>)",
    "PERCENTILE_CONT(<0.1|0.5|1>) WITHIN GROUP (ORDER BY <int><| DESC>)",
    "ROUND(SUM(<dec>), 1) - MIN(<int>)",
    "SUM(<dec>) / NULLIF(COUNT(<int>), 0)",
    "COALESCE(SUM(<int>), 0)",
]
ROWS = [
    "UNBOUNDED PRECEDING",
    "<1|3> PRECEDING",
    "BETWEEN <UNBOUNDED|2|0> PRECEDING AND <CURRENT ROW|1 FOLLOWING|UNBOUNDED FOLLOWING>",
    "BETWEEN <UNBOUNDED|3> PRECEDING AND 1 PRECEDING",
    "BETWEEN <CURRENT ROW|1 FOLLOWING> AND <2|UNBOUNDED> FOLLOWING",
]


class Generator:
    def __init__(self, chance):
        self.chance, self.pick = chance, chance.choice

    def fill(self, form, *aliases, depth=1):
        return expand(form, self.chance, depth, aliases or ("",))

    def table(self):
        return self.pick(["t"] * 5 + ["u"] * 3 + ["one", "nil", "blank"])

    def value(self):
        return f"<{self.pick(PLAIN_TYPES)}>"

    def column(self):
        return self.pick(["k", "n", "price", "rate", "word", "tag", "d", "ts", "ok"])

    def every_form(self):
        """Each form on plain columns, and over no rows, only nulls or one row."""
        for form in (form for forms in FORMS.values() for form in forms):
            several = ", ".join([form] * 4)
            yield self.fill(f"SELECT id, {several} FROM t", depth=0)
            yield self.fill(f"SELECT id, {several} FROM <one|nil|blank>", depth=0)

    def every_aggregate(self):
        for form in GROUP_AGGREGATES:
            yield self.fill(f"SELECT k, {form}, {form}, {form} FROM t GROUP BY k", depth=0)
            yield self.fill(f"SELECT {form}, {form} FROM <nil|blank|t WHERE id = -1>", depth=0)

    def expression(self):
        shown = ", ".join(self.pick(FORMS[self.pick(list(FORMS))]) for _ in range(3))
        where = self.pick(["", " WHERE <bool>"])
        return self.fill(f"SELECT id, {shown} FROM {self.table()}{where}", depth=2)

    def link(self, a, b):
        """A condition between two tables."""
        column = self.column()
        forms = [
            f"{a}.{column} = {b}.{column}",
            f"{a}.{column} {COMPARE} {b}.{column}",
            f"{a}.k = {b}.k AND {a}.{column} {COMPARE} {b}.{column}",
            f"{b}.k + 1 = {a}.n",
            f"{a}.price = {b}.<rate|n>",
            f"{a}.d = {b}.ts",
            f"{a}.{column} IS NOT DISTINCT FROM {b}.{column}",
            f"{a}.n BETWEEN {b}.k AND {b}.k + 2",
            f"({a}.k = {b}.k OR {a}.tag = {b}.tag)",
            f"{a}.k = {b}.k AND <bool>",
        ]
        return self.fill(self.pick(forms), f"{a}.", f"{b}.")

    def join(self):
        kind, (a, b, c) = "<INNER|LEFT|LEFT OUTER|RIGHT|FULL|FULL OUTER> JOIN", (self.table() for _ in range(3))
        using = self.pick(["k", "tag", "k, ok", "price", "d"])
        starts = [
            f"SELECT a.id, b.id, {self.value()} FROM {a} a {kind} {b} b ON $ab",
            f"SELECT a.id, b.id FROM {a} a {kind} {b} b ON $ab WHERE <bool>",
            f"SELECT a.id, b.id, c.id FROM {a} a {kind} {b} b ON $ab {kind} {c} c ON $bc",
            f"SELECT a.id, b.id, c.id FROM {a} a {kind} ({b} b {kind} {c} c ON $bc) ON $ab",
            f"SELECT a.id, b.id, c.id FROM {a} a, {c} c, {b} b WHERE $ab AND $bc",
            f"SELECT a.id, b.id FROM {a} a CROSS JOIN {b} b WHERE $ab",
            f"SELECT {using}, a.id, b.id, a.k, b.k FROM {a} a {kind} {b} b USING ({using})",
            f"SELECT k, a.id, b.id, c.id FROM {a} a {kind} {b} b USING (k) {kind} {c} c USING (k)",
            f"SELECT k, tag, n, d FROM (SELECT k, tag, n FROM {a}) a NATURAL {kind} (SELECT d, tag, k FROM {b}) b",
            f"SELECT a.tag, COUNT(b.id), SUM(b.price) FROM {a} a {kind} {b} b ON $ab GROUP BY a.tag",
        ]
        query = self.fill(self.pick(starts), "a.", "b.")
        return query.replace("$ab", self.link("a", "b")).replace("$bc", self.link("b", "c"))

    def group(self):
        key = self.fill(self.pick([self.column(), "COALESCE(<text>, tag)", "(<int> + k)", "DATE_TRUNC('month', d)"]))
        shown = ", ".join(self.fill(self.pick(GROUP_AGGREGATES)) for _ in range(3))
        source = self.fill(f"FROM {self.table()}" + self.pick(["", " WHERE <bool>"]))
        having = self.fill(self.pick(["", f" HAVING <COUNT(*)|SUM(n)|MAX(price)> {COMPARE} 2"]))
        return self.pick(
            [
                f"SELECT {shown} {source}{having}",
                f"SELECT {key} AS g, {shown} {source} GROUP BY {self.pick([key, '1', 'g', 'ALL'])}{having}",
                f"SELECT ok, {shown} {source} GROUP BY {key}, ok{having}",
                f"SELECT DISTINCT {key}, ok {source}",
                f"SELECT tag, SUM(SUM(n)) OVER (ORDER BY tag), RANK() OVER (ORDER BY COUNT(*)) {source} GROUP BY tag",
            ]
        )

    def window_call(self):
        partition = self.pick(["", "PARTITION BY k ", "PARTITION BY tag, ok ", "PARTITION BY n % 2 "])
        tied = f"{partition}ORDER BY {self.column()}{DIRECTION}"
        total, aggregate, frame = f"{tied}, id", self.pick(AGGREGATES), self.pick(ROWS)
        key, step = self.pick([("n", "2"), ("price", "1.5"), ("d", "INTERVAL '30 days'"), ("ts", "INTERVAL '1 day'")])
        start = self.pick([f"{step} PRECEDING", "UNBOUNDED PRECEDING", "CURRENT ROW"])
        end = self.pick([f"{step} FOLLOWING", "UNBOUNDED FOLLOWING", "CURRENT ROW"])
        column = self.column()
        return self.pick(
            [
                f"<RANK|DENSE_RANK|PERCENT_RANK|CUME_DIST>() OVER ({tied})",
                f"<ROW_NUMBER()|NTILE(3)|NTILE(50)> OVER ({total})",
                f"<LAG|LEAD>({column}<|, 0|, 2|, 1, {column}>) OVER ({total})",
                f"<LAG|LEAD>(<dec>, 1, 0) OVER ({total})",
                f"<FIRST_VALUE|LAST_VALUE>({self.value()}) OVER ({total}{self.pick(['', ' ROWS ' + frame])})",
                f"NTH_VALUE({column}, 2) OVER ({total} ROWS {frame})",
                f"{aggregate} OVER ({partition})",
                f"{aggregate} OVER ({tied})",
                f"{aggregate} OVER ({total} ROWS {frame})",
                f"{aggregate} OVER ({partition}ORDER BY {key}{DIRECTION} RANGE BETWEEN {start} AND {end})",
            ]
        )

    def window(self):
        table = self.table()
        forms = [
            *[f"SELECT id, {self.window_call()}, {self.window_call()} FROM {table}"] * 5,
            f"SELECT id, {self.window_call()} FROM {table} WHERE <bool>",
            f"SELECT id FROM {table} QUALIFY RANK() OVER (PARTITION BY k ORDER BY {self.column()}{DIRECTION}) = 1",
            f"SELECT id, SUM(<dec>) OVER w, COUNT(*) OVER (w ORDER BY n) FROM {table} WINDOW w AS (PARTITION BY tag)",
        ]
        return self.fill(self.pick(forms))

    def subquery(self):
        column, inner = self.column(), f"FROM {self.table()} b"
        where = self.pick(["$ab", "$ab", self.fill("<bool>", "b.")])
        test = self.pick(
            [
                f"<NOT |>EXISTS (SELECT <1|*> {inner} WHERE {where})",
                f"a.{column} <NOT |>IN (SELECT b.{column} {inner} WHERE {where})",
                f"a.n <NOT |>IN (SELECT b.<price|k> {inner})",
                f"a.{column} {COMPARE} (SELECT <MIN|MAX>(b.{column}) {inner} WHERE {where})",
                f"EXISTS (SELECT 1 {inner} WHERE {where} AND b.k <NOT |>IN (SELECT c.k FROM u c WHERE c.tag = a.tag))",
            ]
        )
        value = self.pick(
            [
                f"(SELECT <COUNT(*)|SUM(b.price)|AVG(b.n)|MAX(b.word)|MIN(b.d)|SUM(b.n) + a.k> {inner} WHERE {where})",
                f"(SELECT b.{column} {inner} WHERE {where} ORDER BY b.id<| DESC> LIMIT 1)",
                f"(SELECT b.{column} {inner} WHERE b.id = a.k)",
            ]
        )
        outer = f"FROM {self.table()} a"
        query = self.pick([f"SELECT id, {test}, {value} {outer}", f"SELECT id, {value} {outer} WHERE {test}"])
        return self.fill(query).replace("$ab", self.link("a", "b"))

    def reused(self):
        """Subqueries of which a part is the same for every outer row, or only seems to be."""
        b, c, fixed = self.table(), self.table(), self.fill("<bool>", "b.")
        sources = [
            f"{b} b WHERE $ab AND {fixed}",
            f"kept b WHERE {fixed} AND $ab",
            f"(SELECT * FROM {b} b WHERE {fixed}) b WHERE $ab",
            f"(SELECT * FROM {b} b WHERE $ab) b WHERE {fixed}",
            f"(SELECT * FROM {b} UNION ALL SELECT * FROM {c}) b WHERE $ab",
            f"(WITH own AS (SELECT * FROM {b} b WHERE <$ab|true>) SELECT * FROM own b WHERE {fixed}) b",
            f"{b} b <INNER|LEFT> JOIN {c} c ON $bc WHERE $ab",
            f"{b} b JOIN {c} c ON $bc AND $ac WHERE $ab",
            f"{b} b, {c} c WHERE $ab AND $ac",
            f"{b} b, t c, t e WHERE $ab AND c.id = a.id AND e.id = a.k",
            "kept b WHERE LOWER(b.word) = LOWER(a.word) AND b.id <!=|LT=> a.id",
            "kept b WHERE b.n + b.k <=|IS NOT DISTINCT FROM> a.<k|price> AND a.tag = b.tag",
            "kept b WHERE CAST(b.n AS DOUBLE) = a.k * -1",
            f"kept b WHERE $ab AND b.n {COMPARE} a.k + (SELECT MIN(c.n) FROM {c} c WHERE <true|$bc|$ac>)",
            "kept b WHERE $ab AND <NOT |>EXISTS (SELECT 1 FROM kept c WHERE $bc AND <true|$ac>)",
        ]
        value = f"(SELECT <COUNT(*)|SUM(b.id)|SUM(b.id) + a.k> FROM {self.pick(sources)})"
        shown = self.pick([f"id, {value}, {value}", f"SUM({value}), MAX({value})"])
        query = self.fill(f"WITH kept AS (SELECT * FROM t WHERE id % 5 != 0) SELECT {shown} FROM t a")
        for first, second in ("ab", "bc", "ac"):
            query = query.replace(f"${first}{second}", self.link(first, second))
        return query

    def combination(self):
        shown = f"{self.value()} AS x, {self.column()} AS y"
        a, b, c = (f"SELECT {shown} FROM {self.table()}" for _ in range(3))
        operator = "<UNION|INTERSECT|EXCEPT><| ALL>"
        forms = [
            f"{a} {operator} {b}",
            f"{a} {operator} {b} {operator} {c}",
            f"({a} ORDER BY id LIMIT 5) {operator} ({b} {operator} {c})",
            f"{a} {operator} {b} ORDER BY x{DIRECTION}, 2{DIRECTION} LIMIT 7",
            f"SELECT price FROM {self.table()} {operator} SELECT <rate|n|NULL> FROM {self.table()}",
            f"WITH p AS ({a}), q (x, z) AS (SELECT x, COUNT(y) FROM p GROUP BY x) SELECT * FROM p JOIN q USING (x)",
            f"WITH p AS ({a} UNION ALL {b}) SELECT y, COUNT(DISTINCT x), MAX(x) FROM p GROUP BY y",
            f"SELECT * FROM (VALUES (1, 'a'), (2.5, NULL), (NULL, 'é')) v (n, s) LEFT JOIN ({a}) p ON p.x IS NULL",
        ]
        return self.fill(self.pick(forms), depth=0)

    def order(self):
        column, table = self.column(), self.table()
        limit = "<| LIMIT 5| LIMIT 0| LIMIT 4 OFFSET 3| OFFSET 10| FETCH FIRST 3 ROWS ONLY>"
        forms = [
            f"SELECT * FROM {table} ORDER BY {column}{DIRECTION}, {self.column()}{DIRECTION}, id{limit}",
            f"SELECT id, {self.value()} AS x FROM {table} ORDER BY <x|2>{DIRECTION}, id DESC{limit}",
            f"SELECT id FROM {table} ORDER BY COALESCE(<dec>, price){DIRECTION}, 1{limit}",
            f"SELECT DISTINCT {column} FROM {table} ORDER BY 1{DIRECTION}{limit}",
            f"SELECT DISTINCT ON ({column}) {column}, id FROM {table} ORDER BY {column}, n{DIRECTION}, id",
            f"SELECT {column}, COUNT(*) FROM {table} GROUP BY 1 ORDER BY SUM(n){DIRECTION}, 1{limit}",
        ]
        return self.fill(self.pick(forms))


def is_ordered(query):
    """Whether an ORDER BY stands outside all brackets."""
    before, found, _ = query.rpartition("ORDER BY")
    return bool(found) and before.count("(") == before.count(")")
