"""Lists of tokens become the same ids whether Arrow or a dict finds the distinct ones."""

import enum
import random

import pytest

from w2v_core.records import interning
from w2v_core.records.in_memory import ScannedText

WORDS = ["a", "b", "", " ", "中", "😀", "\ud800", *map(str, range(40))]


@pytest.mark.parametrize("odd", [[], ["a\0b", "\0"], [1, b"a", None, ("a", 1)]])
def test_every_token_comes_back_and_words_are_in_order_of_first_use(odd, monkeypatch):
    monkeypatch.setattr(interning, "SHARD_TOKENS", 20)
    monkeypatch.setattr(interning, "SHARDS_AT_ONCE", 3)
    rng = random.Random(0)
    sentences = [rng.choices(WORDS + odd, k=rng.randrange(6)) for _ in range(500)]

    text = ScannedText.of(iter(sentences))

    lists = (shard.split([text.words[id] for id in shard.ids]) for shard in text.shards)
    assert [sentence for each in lists for sentence in each] == sentences
    assert text.words == list(dict.fromkeys(token for each in sentences for token in each))


def test_a_subclass_of_str_is_its_text_beside_any_other_token():
    colour = enum.Enum("Colour", {"RED": "red"}, type=str)
    for sentence in ([colour.RED], [colour.RED, 1]):
        word = ScannedText.of([sentence]).words[0]
        assert (type(word), word) == (str, "red")
