"""Ways to cut Chinese into words."""

from collections.abc import Callable, Mapping

import regex

from w2v_core.text.dictionary import longest_match

# Takes runs of Han characters joined by newlines. Each newline comes back as a word of its own.
Segmenter = Callable[[str], list[str]]
Terms = Mapping[str, int | None]


def _rjieba(terms: Terms) -> Segmenter:
    import rjieba

    jieba = rjieba.Jieba()
    for term, frequency in terms.items():
        jieba.add_word(term, frequency, None)
    segmenter: Segmenter = jieba.cut
    return segmenter


def _jieba(terms: Terms) -> Segmenter:
    import jieba

    tokenizer = jieba.Tokenizer()
    # Its own start-up would load a cache from the shared temporary folder, and is no faster.
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    for term, frequency in terms.items():
        tokenizer.add_word(term, frequency)
    segmenter: Segmenter = tokenizer.lcut
    return segmenter


def _characters(terms: Terms) -> Segmenter:
    words = [term for term, frequency in terms.items() if frequency != 0]
    return regex.compile(f"{longest_match(words)}|.", regex.DOTALL).findall if words else list


SEGMENTERS: dict[str, Callable[[Terms], Segmenter]] = {
    "rjieba": _rjieba,
    "jieba": _jieba,
    "char": _characters,
}
