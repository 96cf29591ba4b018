"""Times in an event log, however they are spelled, as nanoseconds since 1970 in UTC."""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from w2v_core.errors import UserError

SECOND = 10**9
UNITS = {"seconds": SECOND, "milliseconds": 10**6, "excel": 86_400 * SECOND}  # of --time-format
EXCEL_1970 = 25_569
EXCEL_DAYS = (29_000, 55_000)  # 1979 to 2050
# A count since 1970 is in seconds below the first of these, then in ms, µs and ns.
MAGNITUDES, SCALES = (10**11, 10**14, 10**17), (SECOND, 10**6, 10**3, 1)

NUMBER = re.compile(r"[-+]?\d{1,19}(?:\.\d*)?(?:[eE][-+]?\d{1,2})?")
COMPACT_DATE = r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{4}|\d{6})?$"
YEAR_FIRST = re.compile(r"(?<![\d:])(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?: ?[日号])?[ T]*")
YEAR_UNKNOWN = re.compile(
    r"(?<![\d:./-])(\d\d?)([-/.])(\d\d?)(?:\2(\d{4}|\d\d))?(?![\d:./-])[ ,T]*"
)
ORDERS = {"dmy": "%d{0}%m{0}{1}", "mdy": "%m{0}%d{0}{1}", "ymd": "{1}{0}%m{0}%d"}
CHINESE_CLOCK = str.maketrans({"时": ":", "時": ":", "点": ":", "分": ":", "秒": ""})
ZONE_HOURS = {
    "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
    "BST": 1, "CET": 1, "CEST": 2, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9,
}  # fmt: skip
NO_DATE = datetime(1972, 1, 1)  # fills in what a time leaves out; a leap year
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class TimeParser:
    """Parses one file's times. It remembers what their dates have shown of day and month order."""

    def __init__(self, column: str, time_format: str, has_gap: bool) -> None:
        self.column, self.time_format = column, time_format
        # Whether numbers are seconds or days matters only to --session-gap: the order is the same.
        self.unit_in_doubt = has_gap and not time_format
        self.orders = set(ORDERS)

    def parse(self, times: pa.Array) -> pa.Array:
        """Returns int64 values, null where a time is missing or is not understood."""
        if pa.types.is_timestamp(times.type) or pa.types.is_date(times.type):
            if self.time_format:
                raise UserError(f"{self.column} already holds times. Leave out --time-format.")
            with suppress(pa.ArrowInvalid):
                return times.cast(pa.timestamp("ns")).cast(pa.int64())
        texts = pc.utf8_trim_whitespace(times.cast(pa.string()))
        are_compact = pc.all(pc.match_substring_regex(texts, COMPACT_DATE)).as_py()
        if not (self.time_format or are_compact):
            self._refuse_excel_days(texts)
            with suppress(pa.ArrowInvalid):
                return _parse_uniform(texts)
        encoded = texts.dictionary_encode()
        distinct = [unicodedata.normalize("NFKC", text) for text in encoded.dictionary.to_pylist()]
        if not self.time_format:
            self._settle_order(distinct)
        parsed = [self._parse_one(text) for text in distinct]
        return pa.array(parsed, pa.int64()).take(encoded.indices)

    def _refuse_excel_days(self, texts: pa.Array) -> None:
        if self.unit_in_doubt:
            self.unit_in_doubt = False
            numbers = [float(t) for t in texts.drop_null().to_pylist() if NUMBER.fullmatch(t)]
            if numbers and EXCEL_DAYS[0] <= min(numbers) and max(numbers) <= EXCEL_DAYS[1]:
                raise UserError(
                    f"{self.column} is ambiguous: {numbers[0]} may be seconds, or a spreadsheet's "
                    "days. Give --time-format seconds or --time-format excel."
                )

    def _settle_order(self, texts: list[str]) -> None:
        """Narrows `orders` to those that fit every date, and refuses if they still disagree."""
        found = {match.groups(): match for match in map(_unordered_date, texts) if match}
        for fields, match in found.items():
            if readings := _readings(*fields):
                self.orders &= readings.keys()
                if not self.orders:
                    raise UserError(
                        f"{self.column} mixes orders of day and month: {match.string!r} does not "
                        "fit the dates before it. Write them all one way, such as 2024-01-31."
                    )
        for fields, match in found.items():
            readings = {k: day for k, day in _readings(*fields).items() if k in self.orders}
            if len(set(readings.values())) > 1:
                raise UserError(
                    f"{self.column} is ambiguous: {match.string!r} may be "
                    f"{' or '.join(map(str, readings.values()))}. Say which with --time-format, "
                    f"such as {' or '.join(repr(_pattern(match, order)) for order in readings)}."
                )

    def _parse_one(self, text: str) -> int | None:
        try:
            if self.time_format in UNITS or (not self.time_format and _is_count(text)):
                nanoseconds = self._from_count(Decimal(text))
            else:
                moment = self._moment(text)
                elapsed = moment.replace(tzinfo=moment.tzinfo or UTC) - EPOCH
                nanoseconds = elapsed // timedelta(microseconds=1) * 1000
        except (ValueError, ArithmeticError, re.error):
            return None
        return nanoseconds if abs(nanoseconds) < 2**63 else None

    def _from_count(self, count: Decimal) -> int:
        by_size = SCALES[sum(abs(count) >= magnitude for magnitude in MAGNITUDES)]
        start = EXCEL_1970 if self.time_format == "excel" else 0
        return int((count - start) * UNITS.get(self.time_format, by_size))

    def _moment(self, text: str) -> datetime:
        if self.time_format:
            return datetime.strptime(text, self.time_format)
        if match := YEAR_FIRST.search(text):
            text = _with_iso_date(match, date(*map(int, match.groups())))
        elif match := _unordered_date(text):
            days = [day for k, day in _readings(*match.groups()).items() if k in self.orders]
            if not days:
                raise ValueError(text)
            text = _with_iso_date(match, days[0])
        if not text.isdecimal():
            with suppress(ValueError):  # far faster than dateutil
                return datetime.fromisoformat(text)
        return parser.parse(_for_dateutil(text), default=NO_DATE, tzinfos=_zone_offset)


def _parse_uniform(texts: pa.Array) -> pa.Array:
    """The usual columns, all ISO 8601 or all whole numbers, at Arrow's speed."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            return texts.cast(pa.timestamp("ns", zone)).cast(pa.int64())
    counts = texts.cast(pa.int64())
    sizes = np.searchsorted(MAGNITUDES, np.abs(counts.fill_null(0).to_numpy()), side="right")
    return pc.multiply_checked(counts, np.array(SCALES)[sizes])


def _is_count(text: str) -> bool:
    return bool(NUMBER.fullmatch(text)) and not re.match(COMPACT_DATE, text)


def _unordered_date(text: str) -> re.Match[str] | None:
    return None if NUMBER.fullmatch(text) else YEAR_UNKNOWN.search(text)


@lru_cache(maxsize=2**16)
def _readings(first: str, _separator: str, second: str, third: str | None) -> dict[str, date]:
    """The dates that three numbers can mean, by the order that each assumes."""
    readings = {}
    for order in ORDERS:
        if order == "ymd" and len(third or "") != 2:
            continue
        pattern = ORDERS[order].format(" ", "%y" if len(third or "") == 2 else "%Y")
        with suppress(ValueError):
            written = f"{first} {second} {third or NO_DATE.year}"
            readings[order] = datetime.strptime(written, pattern).date()
    return readings


def _pattern(match: re.Match[str], order: str) -> str:
    """A strptime pattern that reads this value in this order."""
    year = {0: "", 2: "%y", 4: "%Y"}[len(match[4] or "")]
    day = ORDERS[order].format(match[2], year).strip(match[2])
    clock = match.string[match.end(match.lastindex or 0) :]
    hour = "%I" if re.search("[AP]M", clock) else "%H"
    for spelled, code in ((r"\d+(?=:)", hour), (r"(?<=:)\d\d", "%M"), (r"(?<=:)\d\d", "%S")):
        clock = re.sub(spelled, code, clock, count=1)
    return day + re.sub("[AP]M", "%p", clock)


def _with_iso_date(match: re.Match[str], day: date) -> str:
    return f"{match.string[: match.start()]}{day} {match.string[match.end() :]}".strip()


def _for_dateutil(text: str) -> str:
    text = re.sub(r"(?:GMT|UTC)(?=[-+])", "", text)  # it would turn the offset's sign round
    text = re.sub(r" \(.*\)$", "", text)  # JavaScript adds the zone's name
    text = re.sub(r"(?<=/\d{4}):", " ", text)  # web servers write 25/Jan/2024:14:05:00
    for spelled, meridiem in (("上午", " AM"), ("下午", " PM")):
        if spelled in text:
            return text.replace(spelled, "").translate(CHINESE_CLOCK).rstrip(":") + meridiem
    return text.translate(CHINESE_CLOCK).rstrip(":")


def _zone_offset(name: str | None, offset: int | None) -> int | None:
    if offset is not None or name is None:
        return offset
    if name not in ZONE_HOURS:
        raise ValueError(name)
    return ZONE_HOURS[name] * 3600
