"""HTML pages: the main text, without scripts, menus, link lists and other boilerplate."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from pipelines.readers import limits
from pipelines.readers.lines import passages, texts_of
from pipelines.readers.markup import Element, Paragraph, parse_html
from pipelines.readers.pieces import OUTSIDE_MAIN_TEXT, Piece, SetAside
from pipelines.readers.text import Text
from w2v_core.config import Settings

AFTER_PAGE = re.compile(r"(?i)(?<=</html>)(?=\s*<(?:!doctype|html))")  # crawls join pages
INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
BOILERPLATE_TAGS = {"nav", "aside", "footer", "menu", "dialog", "label"}
BOILERPLATE_NAMES = re.compile(
    r"(?<![a-z])(?:(?:top|main|sub|site)?(?:nav|navbar|navigation|menu)|foot|footer|contentinfo"
    r"|side[-_]?bar|complementary|(?:bread)?crumbs?|toolbar|share|related|recommend|ads?|advert\w*"
    r"|banner|cookies?|copyright|login|popup|modal|pagination|comments?|toc)(?![a-z])"
)
SENTENCE_END = re.compile(r"[.!?。！？…][\"'”’」』)）]*$")
MAIN_SHARE = 0.7  # of a page's prose, which its main element holds


def read(text: Text, settings: Settings) -> Iterator[Piece]:
    count = 0
    for page in _pages(passages(text.blocks()), text.label):
        paragraphs = parse_html(page, text.label, _is_invisible)
        main = _main_text(paragraphs)
        yield from texts_of(text.source("paragraph"), enumerate((p.text for p in main), count + 1))
        count += len(main)
        kept = set(main)
        if rest := [p.text for p in paragraphs if p not in kept]:
            yield SetAside(text.label, OUTSIDE_MAIN_TEXT, " | ".join(rest))


def _main_text(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """Keeps the innermost element that holds most of the prose, and whole sentences outside it."""
    titles = [p for p in paragraphs if p.element.tag == "title"]
    body = [p for p in paragraphs if p.element.tag != "title"]
    prose = _outside_boilerplate([p for p in body if not _is_link_list(p)])
    if len(prose) < len(body):  # a page with no boilerplate at all is content throughout
        main = _main_elements(prose)
        prose = [
            p
            for p in prose
            if p.element in main or p.element.tag == "h1" or SENTENCE_END.search(p.text[-8:])
        ]
    # A title repeats the heading, with the site's name added.
    has_heading = any(p.element.tag == "h1" for p in prose)
    return prose if has_heading else titles[:1] + prose


def _outside_boilerplate(prose: list[Paragraph]) -> list[Paragraph]:
    """A wrapper named `has-sidebar` is no sidebar, and a page of comments is its comments."""
    weights = _weights(prose)
    total = max(weights.values(), default=0)
    by_names: dict[tuple[str, str], list[Element]] = defaultdict(list)
    for element in filter(_is_boilerplate, weights):
        by_names[element.tag, element.attributes.get("class", "")].append(element)
    boilerplate: set[Element] = set()
    for alike in by_names.values():
        if alike[0].tag in BOILERPLATE_TAGS or sum(map(weights.__getitem__, alike)) < total / 2:
            boilerplate.update(element for element in alike if weights[element] < 0.9 * total)
    for element in weights:
        if element.parent in boilerplate:
            boilerplate.add(element)
    return [p for p in prose if p.element not in boilerplate]


def _main_elements(prose: list[Paragraph]) -> set[Element]:
    weights = _weights(prose)
    least = MAIN_SHARE * max(weights.values(), default=0)
    parents = {element.parent for element in weights}
    main: set[Element] = set()
    for element, weight in weights.items():
        if weight >= least and element in parents and not _inside(element, "article", "main"):
            main = {element}
        elif element.parent in main:
            main.add(element)
    return main or set(weights)


def _inside(element: Element, *tags: str) -> bool:
    """Whether the page itself has marked the content, so that narrowing it further loses text."""
    parent = element.parent
    while parent and parent.tag not in tags:
        parent = parent.parent
    return parent is not None


def _weights(paragraphs: list[Paragraph]) -> dict[Element, int]:
    """The characters of prose under each element. A parent comes before its children."""
    weights: dict[Element, int] = {}
    own: Counter[Element] = Counter()
    for paragraph in paragraphs:
        own[paragraph.element] += len(paragraph.text) - paragraph.link_chars
        unseen = []
        element: Element | None = paragraph.element
        while element and element not in weights:
            unseen.append(element)
            element = element.parent
        weights |= dict.fromkeys(reversed(unseen), 0)
    for child in reversed(weights):
        weights[child] += own[child]
        if child.parent:
            weights[child.parent] += weights[child]
    return weights


def _is_link_list(paragraph: Paragraph) -> bool:
    """Prose can be thick with links too, but then it ends as a sentence does, outside them."""
    text, link_chars, element = paragraph
    is_sentence = link_chars < 0.9 * len(text) and SENTENCE_END.search(text[-8:])
    letters = len(text) - text.count(" ") - text.count("|") if link_chars else 0
    return link_chars > letters / 2 and not is_sentence and element.tag != "h1"


def _is_invisible(element: Element) -> bool:
    attributes = element.attributes
    is_hidden = "hidden" in attributes or bool(INVISIBLE.search(attributes.get("style", "")))
    return is_hidden and element.tag not in ("html", "body")  # those a script will reveal


def _is_boilerplate(element: Element) -> bool:
    if element.tag in BOILERPLATE_TAGS:
        return True
    if element.tag == "header":
        return not _inside(element, "article", "main", "section")
    names = " ".join(element.attributes.get(name, "") for name in ("class", "id", "role"))
    return bool(BOILERPLATE_NAMES.search(names.lower()))


def _pages(stretches: Iterable[str], label: str) -> Iterator[str]:
    parts: list[str] = []
    for passage in stretches:
        *finished, rest = AFTER_PAGE.split(passage)
        for end in finished:
            yield "".join([*parts, end])
            parts = []
        parts.append(rest)
        if sum(map(len, parts)) > limits.MAX_RECORD_CHARS:
            raise limits.too_large(f"A page of {label}", "Split it into several pages.")
    yield "".join(parts)
