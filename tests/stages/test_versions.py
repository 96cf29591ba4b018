import logging

import pytest

from pipelines.stages.stored import versions
from tests.readers.reading import PROSE
from tests.stages.preparing import prepare, view
from w2v_core.errors import UserError
from w2v_core.store.files import fingerprint

FOOTER = " ".join(PROSE * 2)
SAMPLE = {
    "a.txt": "今天A股大涨，双11买小米13。<b>İzmir</b> isn’t 人⺠\u200b日报 www.a.org 3.5 COVID-19\n"
    + "".join(f"Reply number{n} came late. {FOOTER}\n" for n in (1, 2, 3, 4, 4)),
    "b.jsonl": '{"turns": ["你吃饭了吗", "还没有呢 <!--\\n x -->"]}\n',
}


def test_new_behaviour_comes_with_a_new_revision(tmp_path):
    """If the output has changed, raise that stage's revision, and record both anew."""
    output = fingerprint(view(prepare(tmp_path, SAMPLE), "sentences"))
    revisions = [versions.STAGES[stage].revision for stage in ("clean", "dedup", "segment")]
    assert (revisions, output) == ([3, 2, 3], "39baad83cb6770baf1b1cab2")


@pytest.mark.parametrize(
    ("upgraded", "stages"), [("jieba", ["segment", "phrases"]), ("revision", ["clean"])]
)
def test_an_upgrade_has_its_stage_run_again(tmp_path, monkeypatch, caplog, upgraded, stages):
    prepare(tmp_path, SAMPLE)
    installed = versions.version
    monkeypatch.setattr(versions, "version", lambda n: "99" if n == upgraded else installed(n))
    if upgraded == "revision":
        monkeypatch.setitem(
            versions.STAGES, "clean", versions.STAGES["clean"]._replace(revision=99)
        )
    with caplog.at_level(logging.INFO, "pipelines"):
        prepare(tmp_path, {})
    assert [message.split()[0] for message in caplog.messages if " s): " in message] == stages


def test_a_worker_with_another_segmenter_than_the_drivers_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "_essentials", lambda: "rjieba 99")  # in this process alone
    with pytest.raises(UserError, match=r"worker has .*rjieba \d.* the driver has rjieba 99"):
        prepare(tmp_path, SAMPLE)
