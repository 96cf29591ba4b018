from datetime import UTC, date, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines.readers import Rows
from pipelines.readers.durations import nanoseconds
from tests.readers.reading import pieces, save, set_aside
from w2v_core.errors import UserError

EVENTS = {"user_field": "user", "item_field": "item", "time_field": "time"}
MOMENT = datetime(2024, 1, 25, 14, 5, tzinfo=UTC).timestamp()
MIDNIGHT = datetime(2024, 1, 25, tzinfo=UTC).timestamp()


def log(tmp_path, *times):
    return save(tmp_path / "a.csv", "user,item,time\n" + "".join(f'u,i,"{t}"\n' for t in times))


def seconds(path, **chosen):
    tables = [piece.table for piece in pieces(path, Rows, **EVENTS, **chosen)]
    return [time / 1e9 for table in tables for time in table["time"].to_pylist()]


SPELLINGS = [
    "2024-01-25 14:05:00", "2024-01-25T22:05:00+08:00", "2024-01-25T14:05:00.000Z",
    "2024/1/25 14:05", "25/01/2024 14:05", "25.01.2024, 14:05", "2024年1月25日 14时05分",
    "2024/1/25 下午2:05", "２０２４-01-25 14:05", "Jan 25, 2024 2:05 PM", "25-Jan-2024 14:05",
    "Thu, 25 Jan 2024 09:05:00 EST", "Thu Jan 25 2024 22:05:00 GMT+0800 (China Standard Time)",
    "25/Jan/2024:14:05:00 +0000", "2024-01-25 14:05:00 UTC", "1706191500", "1706191500000",
    "1706191500.0", "1.7061915E+09", "20240125140500", "202401251405",
]  # fmt: skip


@pytest.mark.parametrize("spelling", [*SPELLINGS, "1/25/2024 2:05 PM", "1/25/24 14:05"])
def test_spellings(tmp_path, spelling):
    assert seconds(log(tmp_path, spelling)) == [MOMENT]


def test_spellings_may_be_mixed(tmp_path):
    assert seconds(log(tmp_path, *SPELLINGS)) == [MOMENT] * len(SPELLINGS)


def test_parquet_times_and_numeric_ids(tmp_path):
    times = [pa.array([int(MOMENT)], pa.timestamp("s", "Asia/Shanghai")), [date(2024, 1, 25)]]
    for index, time in enumerate(times):
        table = pa.table({"user": [1], "item": [37245978364.0], "time": time})
        pq.write_table(table, tmp_path / f"{index}.parquet")
    assert seconds(tmp_path) == [MOMENT, MIDNIGHT]
    assert pieces(tmp_path, Rows, **EVENTS)[0].table["item"].to_pylist() == ["37245978364"]


def test_other_dates_settle_the_order_of_day_and_month(tmp_path):
    assert seconds(log(tmp_path, "02/01/2024", "25/01/2024"))[0] == MIDNIGHT - 23 * 86_400
    with pytest.raises(UserError, match="mixes orders"):
        seconds(log(tmp_path, "01/25/2024", "25/01/2024"))


def test_an_ambiguous_date_is_refused_with_the_patterns_that_read_it(tmp_path):
    path = log(tmp_path, "02/01/2024 0:00")
    with pytest.raises(UserError, match=r"time of .*'02/01/2024 0:00'.*'%d/%m/%Y %H:%M' or '%m"):
        seconds(path)
    assert seconds(path, time_format="%m/%d/%Y %H:%M") == [MIDNIGHT + 7 * 86_400]


def test_spreadsheet_days_are_not_taken_for_seconds(tmp_path):
    with pytest.raises(UserError, match="--time-format excel"):
        seconds(log(tmp_path, 45316.5), session_gap="30m")
    assert seconds(tmp_path, session_gap="30m", time_format="excel") == [MIDNIGHT + 43_200]


def test_rows_without_a_time_are_set_aside_up_to_a_share(tmp_path):
    path = log(tmp_path, "20240125", "NULL", "soon", "31/02/2024", "9999-12-31")
    assert seconds(path) == [MIDNIGHT]
    assert set_aside(path, **EVENTS) == [
        (f"{path} line 3", "missing value"),
        *((f"{path} line {number}", "damaged record") for number in (4, 5, 6)),
    ]
    with pytest.raises(UserError, match="soon is not a time; see --time-format"):
        seconds(log(tmp_path, "soon"))


def test_lengths_of_time():
    lengths = {"90s": 90, "30m": 1800, "1h30m": 5400, "2d": 172_800, "1.5h": 5400, "0s": 0}
    lengths |= {"30min": 1800, "2 hours": 7200, "1H": 3600, "500ms": 0.5}
    assert {gap: nanoseconds(gap) / 1e9 for gap in lengths} == lengths


@pytest.mark.parametrize("gap", ["30", "1:30", "-5m", "1.2.3s", "soon"])
def test_a_length_that_is_unclear_is_refused(gap):
    with pytest.raises(UserError, match=f"--session-gap {gap} is no length of time"):
        nanoseconds(gap)
