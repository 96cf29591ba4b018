"""Messages name keywords to a Python caller, and leave the caller's own text alone."""

import ast
import re
from pathlib import Path

import pytest

from w2v_core import Word2Vec
from w2v_core.config import FIELDS, as_flags, flag
from w2v_core.errors import UserError
from w2v_core.run.wording import with_keywords

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("0 reach --min-count 5. Lower --min-count.", "0 reach min_count=5. Lower min_count."),
        ("Raise --alpha from 1e-05, or add --hs.", "Raise alpha from 1e-05, or add hs=True."),
        ("Use --records live, or --no-fold-case.", 'Use records="live", or fold_case=False.'),
        ("--text-field does not apply.", "text_field does not apply."),
        ("--text-field body names a column.", 'text_field="body" names a column.'),
        ("Check --flink_master.", 'Check beam_options["flink_master"].'),
        ("Use `w2v update`, with --full.", "Use `update()`, with full=True."),
    ],
)
def test_flags_become_keywords(message, reworded):
    assert with_keywords(message) == reworded


@pytest.mark.parametrize(
    "own",
    [
        "/data/--window",
        "/data/notes --window 3/this command.txt",
        "s3://bucket/a --hs b.csv",
        repr("it's --window 3"),
        repr("type --hs"),
        "`w2v train DIR --trial`",
        "well--hs",
        "--no-such-flag",
        "given --hs",
    ],
)
def test_the_users_own_text_stays(own):
    reworded = with_keywords(f"It can't use {own}, so add --hs.", given=["given --hs"])
    assert reworded == f"It can't use {own}, so add hs=True."


def test_remembered_settings_can_be_pasted_into_a_call():
    values = {name: spec.default for name, spec in FIELDS.items() if spec.default != ""}
    values |= {"time_format": "%d %b, --hs", "user_dict": "/a/it's.txt", "text_field": "a,b"}
    for name, value in values.items():
        keyword, _, written = with_keywords(as_flags({name: value})).partition("=")
        assert (keyword, ast.literal_eval(written)) == (name, value)


def messages():
    for path in (*ROOT.glob("w2v_core/**/*.py"), *ROOT.glob("pipelines/**/*.py")):
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
            if is_text and id(node) not in docstrings and path.parent.name != "cli":
                yield node.value


def test_no_message_keeps_a_flag_or_has_its_next_word_taken_for_a_value():
    flags = re.compile("|".join(rf"{flag(name)}\b" for name in FIELDS))
    values = {"seconds", "excel"}  # of time_format
    values |= {choice for spec in FIELDS.values() for choice in spec.metadata["choices"]}
    with_flags = list(filter(flags.search, messages()))
    assert len(with_flags) > 50
    for message in with_flags:
        reworded = re.sub("`.*?`", "", with_keywords(message))
        assert not flags.search(reworded), message
        assert {*re.findall(r'\w="([a-z]+)"', reworded)} <= values, message


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vector_size": 0}, "^vector_size must be at least 1"),
        ({"max_final_vocab": -1}, "^max_final_vocab must be at least 0"),
        ({"sentences": [["a", "b"]]}, r"reach min_count=5\. Lower min_count"),
    ],
)
def test_word2vec_names_its_own_arguments(arguments, message):
    with pytest.raises(UserError, match=message):
        Word2Vec(**arguments)
