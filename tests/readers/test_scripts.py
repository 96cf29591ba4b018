import csv
import io
import json

import pytest

from pipelines.readers import Texts
from tests.readers.reading import paragraphs, pieces, save, set_aside

SCRIPTS = {
    "lines": "<script type='x'>\nvar secret = '<b>';\n</script>\n<STYLE>\np {}\n</STYLE>",
    "comment": "<!--\nold secret\n-->",
    "escaped": "&lt;script&gt;\nvar secret;\n&lt;/script&gt;",
    "long": f"<script>{'var secret; ' * 100_000}</script>",
}


def as_csv(page):
    csv.writer(out := io.StringIO()).writerows([["id", "text"], [1, page]])
    return out.getvalue()


WRITERS = {
    "a.jsonl": lambda page: json.dumps({"text": page}) + "\n",
    "a.json": lambda page: json.dumps([{"text": page}], indent=1),
    "a.csv": as_csv,
    "a.txt": lambda page: page + "\n",
    "wiki_00": lambda page: f'<doc id="1">\n{page}\n</doc>\n',
}


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("name", WRITERS)
def test_a_script_is_set_aside_however_many_lines_or_characters_it_has(tmp_path, name, script):
    path = save(tmp_path / name, WRITERS[name](f"Words before it\n{SCRIPTS[script]}\nand after it"))
    assert paragraphs(path) == ["Words before it", "and after it"]
    assert {reason for _, reason in set_aside(path)} == {"script, style or comment"}
    assert "secret" in "".join(paragraphs(path, strip_html=False))


def test_lines_keep_their_numbers(tmp_path):
    (texts,) = pieces(save(tmp_path / "a.txt", f"one\n{SCRIPTS['comment']}\nfive\n"), Texts)
    assert (texts.numbers[-1], texts.texts[-1]) == (5, "five")


def test_prose_about_tags_stays(tmp_path):
    lines = ["Open with <script> here.", "<script> tags hold code.", "End with </script> there."]
    records = "".join(json.dumps({"text": f"{line}\nMore words"}) + "\n" for line in lines)
    assert paragraphs(save(tmp_path / "a.jsonl", records))[::2] == lines
    assert paragraphs(save(tmp_path / "a.txt", "\n".join(lines))) == lines
    example = "\n".join([*lines[:2], "<script>", "code", "</script>", ""])
    assert paragraphs(save(tmp_path / "b.txt", example)) == lines[:2]


@pytest.mark.parametrize("name", ["a.jsonl", "a.txt"])
def test_code_is_told_from_prose_by_what_follows_the_tag(tmp_path, name):
    def read(page):
        return paragraphs(save(tmp_path / name, WRITERS[name](page)))

    prose = ["To add code, use the <script> tag.", "It runs at once.", "End with </script> there."]
    assert read("\n".join(prose)) == prose
    assert read(" ".join(prose)) == [" ".join(prose)]
    assert read("Before <script>var a=1;\nb();</script> after") == ["Before", "after"]
    assert read('<div\n class="menu"\n id=x>Words') == ['<div  class="menu"  id=x>', "Words"]


def test_a_field_that_is_cut_short_in_a_script_loses_only_that(tmp_path):
    path = save(tmp_path / "a.jsonl", WRITERS["a.jsonl"]("Some words\n<script>\nvar a = 1;\nb("))
    assert paragraphs(path) == ["Some words"]
