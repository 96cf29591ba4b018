import numpy as np
import pytest
import torch

from w2v_core import KeyedVectors
from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.text.rules import TextRules
from w2v_core.vectors.alignment import aligned, drift, rotation

RULES = TextRules(Settings.of({}))


def axes(keys, counts=None, rules=None):
    return KeyedVectors.from_arrays(keys, np.eye(len(keys), dtype=np.float32), counts, rules)


@pytest.mark.parametrize("rules", [RULES, None])
def test_sentence_vectors_from_raw_text(rules):
    vectors = axes(["北京", "天气", "good"], rules=rules)
    found = vectors.sentence_vectors(["北京的天气。\nGOOD, good!", "", "<b>天气</b>", "unknown"])
    assert found.tolist() == [[0.25, 0.25, 0.5], [0, 0, 0], [0, 1, 0], [0, 0, 0]]


def test_opaque_keys_are_not_cut():
    assert axes(["SKU-1", "sku"]).sentence_vector("SKU-1").tolist() == [1, 0]


def test_frequency_weighting_plays_down_common_words():
    weights = np.array([1e-3 / (1e-3 + 0.999), 0.5])
    found = axes(["the", "yak"], [999, 1]).sentence_vector("the yak", "frequency")
    assert found == pytest.approx(weights / weights.sum())
    with pytest.raises(UserError, match="no counts"):
        axes(["the"]).sentence_vector("the", "frequency")


def test_an_unknown_word_is_composed_only_on_request():
    vectors = axes(["snow", "board", "boar", "s", "猫咪"], rules=RULES)
    assert "snowboards" not in vectors
    composed = vectors.get_or_compose("Snowboards")
    assert (composed.is_composed, composed.pieces) == (True, ("snow", "board"))
    assert {key for key, _ in vectors.most_similar(composed.vector, topn=2)} == {"snow", "board"}
    assert vectors.most_similar(vectors.get_or_compose("小猫").vector)[0][0] == "猫咪"
    assert not vectors.get_or_compose("snow").is_composed
    with pytest.raises(KeyError):
        vectors.get_or_compose("xyz")


def test_embedding_has_rows_for_unknown_words_and_padding():
    vectors = axes(["a", "b"], rules=RULES)
    layer = vectors.to_embedding(freeze=False)
    output = layer(layer.ids([["B", "x"], ["a"]]))
    assert output.tolist() == [[[0, 1], [0.5, 0.5]], [[1, 0], [0, 0]]]

    output.sum().backward()
    torch.optim.SGD(layer.parameters(), lr=1).step()
    assert layer.weight[[0, layer.padding_idx]].tolist() == [[0, -1], [0, 0]]
    assert vectors["a"].tolist() == [1, 0]


def test_embedding_takes_raw_text():
    layer = axes(["北京", "欢迎", "good", "北"], rules=RULES).to_embedding()
    unknown, padding = layer.unknown_idx, layer.padding_idx
    assert layer.ids("北京欢迎你!").tolist() == [[0, 1, unknown]]
    batch = ["<b>GOOD</b> 北京欢迎你", "", iter(["北京欢迎"]), np.str_("北京")]
    assert layer.ids(iter(batch), max_length=2).tolist() == [
        [2, 0], [padding, padding], [unknown, padding], [0, padding],
    ]  # fmt: skip
    assert layer.ids([["good"] * 9], max_length=3).shape == (1, 3)
    assert layer.ids("good", max_length=3).shape == (1, 1)
    assert layer(layer.ids("")).shape == (1, 0, 4)


def test_a_saved_embedding_still_cuts_text(tmp_path):
    torch.save(axes(["北京", "欢迎"], rules=RULES).to_embedding(), tmp_path / "layer.pt")
    assert torch.load(tmp_path / "layer.pt", weights_only=False).ids("欢迎北京").tolist() == [
        [1, 0]
    ]


@pytest.mark.parametrize(
    ("sentences", "max_length", "message"),
    [
        ("a", 0, "max_length"),
        ("a", -1, "max_length"),
        ("a", 1.5, "max_length"),
        (["a", None], None, "index 1 is of type NoneType"),
        ([b"a"], None, "index 0 is of type bytes"),
    ],
)
def test_embedding_refuses_what_it_would_misread(sentences, max_length, message):
    with pytest.raises(UserError, match=message):
        axes(["a"]).to_embedding().ids(sentences, max_length)


def test_embedding_uses_the_models_own_unknown_row():
    layer = axes(["a", "<UNK>"]).to_embedding()
    assert layer(layer.ids([["x"]])).tolist() == [[[0, 1]]]
    assert not layer.weight.requires_grad


@pytest.mark.parametrize("seed", range(3))
def test_alignment_undoes_a_rotation_and_finds_what_moved(seed, ours):
    turn, _ = np.linalg.qr(np.random.default_rng(seed).standard_normal((12, 12)))
    new = KeyedVectors.from_arrays(ours.index_to_key[::-1], (ours.vectors @ turn)[::-1])
    new["w299"], new["extra"] = -new["w299"], np.ones(12)

    assert rotation(new, ours, anchors=100) == pytest.approx(turn.T, abs=1e-5)
    assert aligned(new, ours, anchors=100)["w200"] == pytest.approx(ours["w200"], abs=1e-5)
    moved = drift(ours, new, anchors=100)
    assert next(iter(moved)) == "w299"
    assert list(moved.values()) == pytest.approx([2] + [0] * 299, abs=1e-5)


def test_alignment_needs_one_size_and_shared_keys():
    with pytest.raises(UserError, match="sizes 2 and 3"):
        rotation(axes("ab"), axes("abc"))
    with pytest.raises(UserError, match="share no key"):
        rotation(axes("ab"), axes("cd"))
