"""Times as feed files spell them. Each function gives a row for every text."""

import re

import polars as pl

EPOCH_RANGE_S = (5e8, 1e10)  # from 1985: a smaller number is a duration or a spreadsheet's day
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH_NUMBERS = {name: str(number) for number, name in enumerate(_MONTHS.split(), start=1)}
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d(:\d\d(?:\.\d+)?)?(Z?)")
_COMPACT = r"^([12]\d{3})(\d\d)(\d\d)(?:t(\d\d):?(\d\d):?(\d\d)?|(\d\d)(\d\d)(\d\d))"
_SPELLING = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?"
    r"(?<a>[0-9]{1,4}|[a-z]{3,9})(?<mark>[-/. ]) ?(?<b>[0-9]{1,2}|[a-z]{3,9})[-/., ]+"
    r"(?<c>[0-9]{1,4})\.?"
    r"(?:(?:t|_|,? +)(?<hour>[0-9]{1,2})[:.](?<minute>[0-5][0-9])"
    r"(?:[:.](?<second>[0-5][0-9](?:[.,][0-9]+)?))?(?:\s*(?<half>[ap])\.?m\.?)?)?"
    r" *(?<zone>(?:z|utc|gmt)?"
    r"(?:(?<sign>[-+])(?<zone_h>[01]?[0-9]):?(?<zone_m>[0-5][0-9])?)?)$"
)


def iso_times(texts: pl.Series) -> pl.DataFrame | None:
    """The common spellings, read ten times as fast as others. None unless all texts have one."""
    if not (match := _ISO.fullmatch(texts[0] if len(texts) else "")):
        return None
    spelling = f"%Y-%m-%d{match[1]}%H:%M{':%S%.f' if match[2] else ''}{match[3]}"
    times = texts.str.to_datetime(spelling, time_unit="ms", strict=False, cache=False)
    if times.has_nulls():
        return None
    return pl.DataFrame({"wall": times.dt.epoch("ms")}).with_columns(local=not match[3])


def date_fields(texts: pl.Series) -> pl.DataFrame:
    """The parts of each text. `a`, `b` and `c` are those of its date, in the order written."""
    tidy = texts.str.to_lowercase()
    number = tidy.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    tidy = tidy.str.replace(_COMPACT, "${1}-${2}-${3}t${4}${7}:${5}${8}:${6}${9}")
    tidy = tidy.str.replace(r":([-+z]|$)", "${1}")
    fields = tidy.str.extract_groups(_SPELLING).struct.unnest().with_columns(number=number)
    return fields.with_columns(
        year_first=pl.col("a").str.contains(r"^\d{4}$"),
        named_a=pl.col("a").str.contains("^[a-z]"),
        named_b=pl.col("b").str.contains("^[a-z]"),
    ).with_columns(
        _month_or_number("a"),
        _month_or_number("b"),
        pl.col("c", "hour", "minute", "zone_h", "zone_m").cast(pl.Int64).fill_null(0),
        pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0),
    )


def spelled_times(fields: pl.DataFrame, month_first: pl.Expr) -> pl.DataFrame:
    a, b, c, hour = pl.col("a"), pl.col("b"), pl.col("c"), pl.col("hour")
    full_year = pl.when(c < 70).then(c + 2000).when(c < 100).then(c + 1900).otherwise(c)
    year = pl.when("year_first").then(a).otherwise(full_year)
    month = pl.when(month_first).then(a).otherwise(b)
    day = pl.when("year_first").then(c).when(month_first).then(b).otherwise(a)
    date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
    hour = (
        pl.when(pl.col("half").is_null() & (hour <= 24))
        .then(hour)
        .when(hour <= 12)
        .then(hour % 12 + 12 * (pl.col("half") == "p"))
    )
    east = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    minutes = 60 * hour + pl.col("minute") - east * (60 * pl.col("zone_h") + pl.col("zone_m"))
    spelled = date.dt.epoch("ms") + 60_000 * minutes + _whole(1000 * pl.col("second"))
    seconds = (pl.col("number") / per_s for per_s in (1, 1e3, 1e6, 1e9))
    epoch = pl.coalesce(pl.when(s.is_between(*EPOCH_RANGE_S)).then(1000 * s) for s in seconds)
    return fields.select(
        wall=pl.coalesce(spelled, _whole(epoch)), local=(pl.col("zone") == "").fill_null(False)
    )


def _whole(milliseconds: pl.Expr) -> pl.Expr:
    """Cut off below the millisecond, with room for a float that falls just short."""
    return (milliseconds + 5e-4).floor().cast(pl.Int64)


def _month_or_number(name: str) -> pl.Expr:
    field = pl.col(name)
    month = field.str.head(3).replace_strict(_MONTH_NUMBERS, default=None)
    return pl.coalesce(month, field).cast(pl.Int64, strict=False)
