from argparse import Namespace

import pytest

from pipelines.cli.flags import chosen_settings
from w2v_core.config import Settings
from w2v_core.errors import UserError


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ({"vector_size": 0}, "--vector-size must be at least 1"),
        ({"alpha": float("nan")}, "finite"),
        ({"window": "5"}, "whole number"),
        ({"windw": 5}, "Did you mean window"),
        ({"model": "glove"}, "one of skipgram, cbow"),
        ({"negative": 0}, "--hs"),
        ({"alpha": 0.01, "min_alpha": 0.1}, "would rise"),
        ({"batch_size": 8}, "only to --engine autograd"),
        ({"pretokenized": True, "user_dict": "d.txt"}, "only to raw text"),
        ({"pretokenized": True, "dedup": "near"}, "only to raw text"),
        ({"hs": True, "vectors": "sum"}, "--vectors input"),
        ({"item_field": "item"}, "--user-field"),
    ],
)
def test_impossible_settings_are_refused(chosen, message):
    with pytest.raises(UserError, match=message):
        Settings.of(chosen)


def test_a_config_file_may_end_lines_any_way_and_a_bad_line_is_quoted(tmp_path):
    (path := tmp_path / "c.toml").write_bytes(b"window = 3\repochs = 2\r\n")
    assert chosen_settings(Namespace(config=str(path))) == {"window": 3, "epochs": 2}
    path.write_text("window = 3\nhs = True\n")
    with pytest.raises(UserError, match="in 'hs = True'"):
        chosen_settings(Namespace(config=str(path)))


def test_remembered_settings_give_way_and_lapse():
    remembered = {"window": 3, "epochs": 2, "engine": "autograd", "batch_size": 8}
    settings = Settings.of({"window": 4, "engine": "fused", "workers": 1}, remembered)
    assert settings.to_remember() == {"window": 4, "epochs": 2, "engine": "fused"}
