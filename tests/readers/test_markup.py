from html import escape

import pytest

from tests.readers.reading import PROSE, paragraphs, pieces, save, set_aside
from w2v_core.errors import UserError

ESCAPED = [escape(text) for text in PROSE]
BODY = "".join(f"<p>{text}</p>\n" for text in ESCAPED)
PAGE = f"""<!DOCTYPE html><html><head><meta charset="gb2312"><title>Site</title>
<style>p {{ color: red }}</style><script>var hidden = "<p>script</p>";</script></head>
<body class="has-sidebar"><header>Brand<ul><li><a href="/">Home</a></li></ul></header>
<div>Sign in</div><div style="display: none">A dialog that is not shown.</div>
<div><h1>Head<em>line</em></h1><div>{BODY}<p>Short one</p><!-- note -->
<p><a href="/next">Read the next story here.</a></p></div></div>
<div class="side-bar">Subscribe to our letter.</div><footer>All rights reserved.</footer>
</body></html>"""


@pytest.mark.parametrize("name", ["a.HTML", "crawled"])
def test_a_page_gives_its_main_text(tmp_path, name):
    assert paragraphs(save(tmp_path / name, PAGE)) == ["Headline", *PROSE, "Short one"]


def test_joined_pages_are_each_read(tmp_path):
    assert paragraphs(save(tmp_path / "a.html", PAGE * 2)) == ["Headline", *PROSE, "Short one"] * 2


def test_a_page_without_boilerplate_keeps_everything(tmp_path):
    page = f"<p>no full stop</p><div>{BODY}</div>one<br>two<table><td>a cell<td>the\nnext</table>"
    expected = ["no full stop", *PROSE, "one", "two", "a cell", "the next"]
    assert paragraphs(save(tmp_path / "a.html", page)) == expected


def test_a_page_of_comments_is_its_comments(tmp_path):
    page = "<nav>Menu</nav>" + BODY.replace("<p>", "<p class=comment>")
    assert paragraphs(save(tmp_path / "a.html", page)) == PROSE
    assert pieces(tmp_path)[-1].text == "Menu"


def test_sentences_thick_with_links_stay(tmp_path):
    page = "<p><a href=a>Anarchism</a> is a <a href=b>political philosophy</a>.</p>" + BODY
    assert paragraphs(save(tmp_path / "a.html", page))[0] == "Anarchism is a political philosophy."


RSS = f"""<?xml version="1.0" encoding="UTF-8"?>
<rss xmlns:content="c"><channel><link>http://example.com</link><language>en</language>
<item><title>R&D news</title><guid>abc</guid><pubDate>Mon, 01 Jan 2024 10:00:00 GMT</pubDate>
<description>{escape(f"<p>{ESCAPED[0]}</p><script>x()</script>")}</description>
<content:encoded><![CDATA[{BODY}]]></content:encoded></item></channel></rss>"""
ATOM = f"""<feed xmlns="http://www.w3.org/2005/Atom"><id>tag:x</id><generator>Blogger</generator>
<entry><author><name>Someone</name></author><updated>2024-01-01T00:00:00Z</updated>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml">{BODY}</div></content></entry></feed>"""
REVIEWS = "".join(f"<r><asin>B0012</asin><ok>true</ok><said>{text}</said></r>" for text in ESCAPED)
SOGOU = "".join(
    f"<doc>\n<url>http://a.cn/?b&c</url>\n<docno>ab-cd</docno>\n<contenttitle></contenttitle>\n"
    f"<content>{text}</content>\n</doc>\n"
    for text in PROSE
)
WIKI = "".join(f'<doc id="1" url="u" title="A "B" > C">\n{text}\n\n</doc>\n' for text in PROSE)
TREC = "".join(
    f"<DOC>\n<DOCNO>\nAP-1\n</DOCNO>\n<TEXT>\n{text}\n</TEXT>\n</DOC>\n" for text in PROSE
)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("feed", RSS, ["R&D news", PROSE[0], *PROSE]),
        ("a.atom", ATOM, PROSE),
        ("a.xml", REVIEWS, PROSE),
        ("b.xml", "<video><q>Why</q><a>For <b>fun</b></a></video>", ["Why", "For fun"]),
        ("news.dat", f"<doclist>\n{SOGOU}</doclist>", PROSE),
        ("news.txt", SOGOU.replace("\n", ""), PROSE),
        ("wiki_00", WIKI, PROSE),
        ("ap88", TREC, PROSE),
    ],
    ids=lambda value: str(value)[:8],
)
def test_feeds_and_dumps_give_prose_and_no_metadata(tmp_path, name, content, expected):
    assert paragraphs(save(tmp_path / name, content)) == expected


def test_text_field_picks_an_element(tmp_path):
    assert paragraphs(save(tmp_path / "a.xml", RSS), text_field="item.title") == ["R&D news"]
    with pytest.raises(UserError, match="no element body"):
        pieces(tmp_path, text_field="body")


def test_entities_are_never_expanded(tmp_path):
    secret = save(tmp_path / "other.txt", "other words")
    xml = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{secret}">]><a>before &e; after</a>'
    assert paragraphs(save(tmp_path / "a.xml", xml)) == ["before &e; after"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xml", RSS[:-60], "truncated"),
        ("a.xml", REVIEWS + '<r id="7>' + ESCAPED[0] + "</r>", "a quote in one, is never closed"),
        ("a.xml", "<mediawiki xmlns='x'><page/></mediawiki>", "WikiExtractor"),
        ("a.html", "<div>" * 20_000, "nested more than"),
        ("a.xml", "<a>" * 20_000 + "text" + "</a>" * 20_000, "nested more than|damaged"),
    ],
    ids=range(5),
)
def test_refusals(tmp_path, name, content, message):
    with pytest.raises(UserError, match=message):
        pieces(save(tmp_path / name, content))


def test_markdown_gives_words_without_marks(tmp_path):
    markdown = (
        "---\nlayout: post\n---\n# The *title*\n\nA [link](http://example.com) and **bold**.\n"
        "Next line ![alt](a.png)\n\n```python\nimport os\n```\n\n- one\n- two\n\n> quoted\n\n"
        "| a | b |\n|---|---|\n| c | d |\n\n    indented prose\n"
    )
    path = save(tmp_path / "a.md", markdown)
    assert paragraphs(path) == [
        "The title", "A link and bold.", "Next line", "one", "two", "quoted", *"abcd",
        "indented prose",
    ]  # fmt: skip
    assert set_aside(path) == [(str(path), "code block")]
