import random
from collections import defaultdict

import pytest

from tests.helpers import w2v

FLAGS = ("--user-field", "user", "--item-field", "item", "--time-field", "time", "--min-count", 1)
LOG = """Clicks in January
User;Item;Time
u1;7;2024-01-13 10:00
u2;A1;13 Jan 2024 9:00 AM
u1;007;2024/1/13 9:30
u2;a1;2024-01-13T17:00:00+08:00
u1;null;2024-01-13 10:31
u1;null;2024-01-13 10:31
u1;;2024-01-13 10:32
"""


def sentences(folder):
    return w2v("inspect", folder, "sentences").stdout.splitlines()


def test_sessions_follow_parsed_time_and_keep_ids_as_they_are(tmp_path):
    (log := tmp_path / "log.csv").write_text(LOG)
    w2v("prepare", log, "-o", out := tmp_path / "out", *FLAGS)
    assert sentences(out) == ["007 7 null null", "A1 a1"]
    w2v("prepare", log, "-o", out, "--session-gap", "30m")
    assert sentences(out) == ["007 7", "null null", "A1 a1"]
    assert f"missing value\t{log} line 9" in w2v("inspect", out, "dropped").stdout


def test_users_spread_over_files_and_partitions_on_any_number_of_workers(tmp_path):
    rng, by_user = random.Random(0), defaultdict(list)
    (tmp_path / "in").mkdir()
    for file in range(5):  # each is padded to fill a unit, and five units make two partitions
        rows = [(f"u{rng.randrange(20)}", f"i{file}-{i}", rng.randrange(9)) for i in range(100)]
        lines = [f"{user},{item},{time},{'x' * 43_000}\n" for user, item, time in rows]
        (tmp_path / f"in/{file}.csv").write_text("user,item,time,pad\n" + "".join(lines))
        for user, item, time in rows:
            by_user[user].append((time, item))
    in_order = (sorted(events, key=lambda event: event[0]) for events in by_user.values())
    expected = sorted(" ".join(item for _, item in events) for events in in_order)

    for workers in (1, 2):
        w2v("prepare", tmp_path / "in", "-o", tmp_path / f"{workers}", *FLAGS, "--workers", workers)
    assert len(list(tmp_path.glob("1/sessions/*"))) == 2
    found = sentences(tmp_path / "1")
    assert sorted(found) == expected
    assert sentences(tmp_path / "2") == found


@pytest.mark.parametrize(
    ("flags", "message"),
    [((), "'01/02/2024' may be 2024-02-01 or 2024-01-02"), (("--session-gap", "30"), "Write 90s")],
)
def test_what_is_ambiguous_is_refused(tmp_path, flags, message):
    (log := tmp_path / "log.csv").write_text("user,item,time\nu,i,01/02/2024\n")
    assert message in w2v("prepare", log, "-o", tmp_path / "out", *FLAGS, *flags, status=2).stderr
