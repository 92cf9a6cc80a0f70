"""A grammar of typed expressions on which PostgreSQL and DuckDB agree.

In a form, `<int>` stands for any expression of that type and `<a|b>` for one of its choices. `«ours¦theirs»`
is spelt one way for Eddy and another for DuckDB, which lacks a few of PostgreSQL's functions.
"""

import re

COLUMNS = {
    "int": ["k", "n", "id"],
    "dec": ["price", "rate"],
    "text": ["word", "tag"],
    "date": ["d"],
    "time": ["ts"],
    "bool": ["ok"],
}
CONSTANTS = {
    "int": ["0", "1", "2", "(-3)", "7"],
    "dec": ["1.5", "0.125", "(-2.50)"],
    "text": ["'a'", "'red'", "'é'", "'O''Brien'", "''"],
    "date": ["DATE '2024-02-29'", "DATE '2024-01-01'"],
    "time": ["TIMESTAMP '2024-02-01 12:30:45'"],
    "bool": ["TRUE", "FALSE"],
}
PLAIN_TYPES = list(COLUMNS)
COMPARE = "<=|!=|LT|LT=|GT|GT=>"
UNIT = "'<year|quarter|month|week|day|hour|minute|second>'"


def choices(kind):
    value = f"<{kind}>"
    return [
        f"COALESCE({value}, {value})",
        f"IFNULL({value}, {value})",
        f"«NVL¦COALESCE»({value}, {value})",
        f"NULLIF({value}, {value})",
        f"<GREATEST|LEAST>({value}, {value}, {value})",
        f"CASE WHEN <bool> THEN {value} WHEN <bool> THEN {value} END",
        f"CASE <int> WHEN 1 THEN {value} WHEN <int> THEN NULL ELSE {value} END",
        f"«<IF|IIF>¦IF»(<bool>, {value}, {value})",
    ]


def tests_of(kind):
    value = f"<{kind}>"
    return [
        f"({value} {COMPARE} {value})",
        f"({value} IS <NOT |>NULL)",
        f"({value} IS <NOT |>DISTINCT FROM {value})",
        f"({value} <NOT |>BETWEEN {value} AND {value})",
        f"({value} <NOT |>IN ({value}, {value}<, NULL||>))",
    ]


FORMS = {
    "int": [
        "(<int> <+|-|*> <int>)",
        "(<int> - <int> * <int> + 1)",
        "(- <int>)",
        "(<int> % NULLIF(<int>, 0))",
        "MOD(<int>, <3|-3>)",
        "(<int> // NULLIF(<int>, 0))",
        "«DIV¦DIVIDE»(<int>, <2|-2>)",
        "ABS(<int>)",
        "CAST(SIGN(<dec>) AS BIGINT)",
        "ROUND(<int> * 5, -1)",
        "CAST(<dec> AS BIGINT)",
        "CAST(<bool> AS BIGINT)",
        "CAST(CAST(<int> AS TEXT) AS BIGINT)",
        "TRY_CAST(<text> AS BIGINT)",
        "<LENGTH|LEN|CHAR_LENGTH|CHARACTER_LENGTH>(<text>)",
        "«OCTET_LENGTH¦STRLEN»(<text>)",
        "<STRPOS|INSTR>(<text>, <text>)",
        "POSITION('r' IN <text>)",
        "(<date> - <date>)",
        "EXTRACT(<YEAR|QUARTER|MONTH|WEEK|DAY|DOW|ISODOW|DOY|ISOYEAR> FROM <date>)",
        "EXTRACT(<HOUR|MINUTE|SECOND> FROM <time>)",
        f"<DATE_PART|DATEPART>({UNIT}, <time>)",
        "<YEAR|QUARTER|MONTH|WEEK|DAY|HOUR|MINUTE|SECOND|DAYOFWEEK|DAYOFYEAR>(<time>)",
        "<DATE_DIFF|DATEDIFF>('<year|quarter|month|week|day>', <date>, <date>)",
        "DATE_DIFF('<month|day|hour|minute>', <time>, <time>)",
    ],
    "dec": [
        "(<dec> <+|-> <dec>)",
        "(<int> <+|-> <dec>)",
        "(CAST(<dec> AS DECIMAL(14, 3)) * <1.5|0.07|-3>)",
        "(- <dec>)",
        "(<dec> % <2|-2|0.7>)",
        "ABS(<dec>)",
        "ROUND(<dec>)",
        "ROUND(<dec>, <1|2|-1>)",
        "«<TRUNC|TRUNCATE>¦TRUNC»(<dec><|, 1|, 2>)",
        "<FLOOR|CEIL|CEILING>(<dec>)",
        "CAST(<dec> AS DECIMAL(14, <0|1|2>))",
        "CAST(<int> AS NUMERIC(14, 2))",
        "COALESCE(<dec>, <int>)",
        "CASE WHEN <bool> THEN <int> ELSE <dec> END",
    ],
    "float": [
        "(<int> / NULLIF(<int>, 0))",
        "(<dec> / NULLIF(<dec>, 0))",
        "CASE WHEN @n != 0 THEN <dec> / @n END",
        "(CAST(<dec> AS DOUBLE PRECISION) <+|-|*> <int>)",
        "<POW|POWER>(<dec>, <2|3>)",
        "<SQRT|LN|LOG|LOG10|LOG2>(ABS(<dec>) + 1)",
        "LOG(2, ABS(<int>) + 1)",
        "<CBRT|SIN|COS|ATAN|RADIANS|DEGREES>(<dec>)",
        "<EXP|TAN>(<int> % 5)",
        "<ASIN|ACOS>(<int> % 10 / 10)",
        "ATAN2(<int>, <dec>)",
        "(PI() * <int>)",
        "ROUND(<int> / 7, 2)",
        "<FLOOR|CEIL>(<int> / 4)",
        "EXTRACT(EPOCH FROM <time>)",
    ],
    "text": [
        "<LOWER|UPPER|REVERSE>(<text>)",
        "(<text> ∥ <text>)",
        "(<text> ∥ <int> ∥ <date>)",
        "(<text> ∥ <int> + 1)",
        "CONCAT(<text>, <int>, <text>)",
        "CONCAT_WS('-', <text>, <text>, <int>)",
        "REPLACE(<text>, <text>, '<|Ü>')",
        "TRANSLATE(<text>, 'aéb', 'ÄE')",
        "<TRIM|LTRIM|RTRIM>('  ' ∥ <text> ∥ ' ')",
        "<TRIM|LTRIM|RTRIM>(<text>, 'aér')",
        "«BTRIM¦TRIM»(<text>, 'ae')",
        "TRIM(<BOTH|LEADING|TRAILING> 'a' FROM <text>)",
        "<SUBSTR|SUBSTRING>(<text>, <0|1|2|9><|, 0|, 3>)",
        "SUBSTRING(<text> FROM 2 FOR ABS(<int>))",
        "<LEFT|RIGHT>(<text>, <int>)",
        "SPLIT_PART(<text>, '<,| |a>', <1|2|-1>)",
        "REPEAT(<text>, <int> % 3)",
        "<LPAD|RPAD>(<text>, <2|8>, '<*|é->')",
        "REGEXP_REPLACE(<text>, '([aeé])', '[\\1$]'<|, 'g'|, 'gi'>)",
        "REGEXP_EXTRACT(<text>, '([a-z])([a-z]+)'<|, 1|, 2>)",
        "CAST(<int> AS TEXT)",
        "CAST(<date> AS VARCHAR)",
        "CAST(<time> AS TEXT)",
        "CAST(<bool> AS TEXT)",
        "STRFTIME(<time>, '<%Y-%m|%d %b %Y|%H:%M:%S|%A %j>')",
        "«TO_CHAR¦STRFTIME»(<time>, «'DD Mon YYYY HH24:MI'¦'%d %b %Y %H:%M'»)",
    ],
    "date": [
        "(<date> <+|-> CAST(<int> % 400 AS INT))",
        "CAST(<time> AS DATE)",
        "DATE(<time>)",
        "CAST(<date> <+|-> INTERVAL <'1 month'|'1' YEAR|3 DAY|'2 weeks'|'1 year 2 months'> AS DATE)",
        "CAST(DATE_TRUNC('<year|quarter|month|week|day>', <date>) AS DATE)",
        "LAST_DAY(<date>)",
        "MAKE_DATE(2024, ABS(<int>) % 12 + 1, 29)",
        "CAST(CAST(<date> AS TEXT) AS DATE)",
        "CAST(«TO_DATE¦STRPTIME»(STRFTIME(<date>, '%d.%m.%Y'), «'DD.MM.YYYY'¦'%d.%m.%Y'») AS DATE)",
    ],
    "time": [
        f"<DATE_TRUNC|DATETRUNC>({UNIT}, <time>)",
        "(<time> <+|-> INTERVAL <'90 minutes'|'1 month'|'36' HOUR|1 SECOND>)",
        "(<date> + INTERVAL '5 hours')",
        "CAST(<date> AS TIMESTAMP)",
        "COALESCE(<time>, <date>)",
        "<STRPTIME|TRY_STRPTIME>(STRFTIME(<time>, '%d/%m/%Y %H:%M'), '%d/%m/%Y %H:%M')",
        "TRY_STRPTIME(<text>, '%Y-%m-%d')",
    ],
    "bool": [
        "(<bool> <AND|OR> <bool>)",
        "(<bool> OR <bool> AND NOT <bool>)",
        "(NOT <bool>)",
        "(<bool> IS <NOT |><TRUE|FALSE>)",
        "(<int> IS <NOT |>DISTINCT FROM <int> <AND|OR> <bool>)",
        f"(<int> {COMPARE} <dec>)",
        f"(<date> {COMPARE} <time>)",
        f"(<date> {COMPARE} '2024-02-29')",
        f"(@n {COMPARE} '2')",
        "(<int> <NOT |>IN (-9, -7, -5, -3, 0, 1, 2, 4, 8<, NULL|>))",
        "(<dec> <NOT |>IN (1.5, 2.5, 3, 0.125, 0, 1, 2, 10.1, -0.25))",
        "(<text> <NOT |><LIKE|ILIKE> '<a%|%e%|_r%|%É%|__|a_b>')",
        "(<text> LIKE '%!<%|_>%' ESCAPE '!')",
        "<STARTS_WITH|ENDS_WITH|CONTAINS>(<text>, <text>)",
        "«<REGEXP_LIKE|REGEXP_MATCHES>¦REGEXP_MATCHES»(<text>, '<^a|e$|[éë]>'<|, 'i'>)",
        "(<text> <~|!~> '^[a-z]+$')",
        *(form for kind in PLAIN_TYPES for form in tests_of(kind)),
    ],
}
for kind in PLAIN_TYPES:
    FORMS[kind] += choices(kind)


def expand(form, chance, depth=1, aliases=("",)):
    """Fills a form in. Its columns, and `@name`, take one of `aliases`, which end in a dot."""

    def fill(found):
        name = found[1]
        if name not in FORMS:
            choice = chance.choice(name.split("|"))
            return re.sub("^LT", "<", re.sub("^GT", ">", choice)) if "LT=" in name else choice
        if name == "float" or (depth > 0 and chance.random() < 0.5):
            return expand(chance.choice(FORMS[name]), chance, depth - 1, aliases)
        if chance.random() < 0.2:
            return chance.choice(CONSTANTS[name])
        return "@" + chance.choice(COLUMNS[name])

    filled = re.sub(r"<([^<>]+)>", fill, form)
    return re.sub("@", lambda _: chance.choice(aliases), filled).replace("∥", "||")


def spellings(query):
    """The query for Eddy, and for DuckDB."""
    return tuple(re.sub("«(.*?)¦(.*?)»", side, query) for side in (r"\1", r"\2"))
