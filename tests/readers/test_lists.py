import json

import pytest

from pipelines.readers import Sequences
from tests.readers.reading import notes, paragraphs, pieces, save
from w2v_core.errors import UserError

TEXTS = {
    "chat": [["你吃饭了吗", "还没有呢", "一起去吧"], ["今天好冷啊", "多穿点衣服", "知道了"]],
    "curt": [["在吗", "好的", "你好啊", "走吧", "明天见", "几点了"]] * 50,
    "requests": [["关闭电视", "申请退款", "打开空调"], ["查询余额", "联系客服", "设置闹钟"]] * 50,
    "remarks": [["质量很好", "物流很快", "下次再来"]] * 50,
    "greetings": [["好的", "谢谢", "在吗", "早上好", "不行"]] * 50,
    "spaced": [["外面 下雨 了", "记得 带 伞"], ["几点 开会", "下午 三点"]],
    "english": [["hi there", "how are you", "fine thanks"], ["see you", "ok", "good night"]],
}
TOKENS = {
    "words": [["我", "爱", "北京", "天安门", "。"], ["你", "吃饭", "了", "吗", "？", "经济发展"]],
    "ids": [["sku-1", "sku-2"], ["007", "New York"]],
    "films": [["Toy Story", "The Matrix"], ["Pulp Fiction", "Heat"]],
    "goods": [["蓝牙耳机", "机械键盘"], ["机械键盘", "蓝牙耳机", "蓝牙耳机"]],
}


def saved(tmp_path, lists):
    return save(tmp_path / "a.jsonl", "".join(json.dumps({"turns": x}) + "\n" for x in lists))


def sequences(path, **chosen):
    return [tokens for p in pieces(path, Sequences, **chosen) for tokens in p.tokens.to_pylist()]


@pytest.mark.parametrize("name", [*TEXTS, *TOKENS])
def test_utterances_are_texts_and_names_are_tokens_unless_told(tmp_path, name):
    lists = (TEXTS | TOKENS)[name]
    path, items = saved(tmp_path, lists), [item for row in lists for item in row]
    assert (paragraphs(path), sequences(path)) == ((items, []) if name in TEXTS else ([], lists))
    assert ("--lists text" in notes(path)) == (name in TOKENS)
    assert paragraphs(path, lists="text") == items
    assert sequences(path, lists="tokens") == lists


def test_phrases_that_could_be_either_are_refused_by_name(tmp_path):
    path = saved(tmp_path, [["北京天气", "蓝牙耳机"], ["床前明月光", "上海地铁"]])
    with pytest.raises(UserError, match=r"turns of .*a\.jsonl.*'北京天气'.*--lists text"):
        pieces(path)


def test_the_choice_is_refused_where_there_are_no_lists(tmp_path):
    with pytest.raises(UserError, match="--lists applies only to tables"):
        pieces(save(tmp_path / "a.txt", "plain words"), lists="tokens")


def test_a_list_that_is_written_into_a_cell_gives_its_texts(tmp_path):
    cells = (json.dumps(turns).replace('"', '""') for turns in TEXTS["chat"])
    path = save(tmp_path / "a.csv", "id,turns\n" + "".join(f'1,"{cell}"\n' for cell in cells))
    assert paragraphs(path) == [turn for turns in TEXTS["chat"] for turn in turns]
