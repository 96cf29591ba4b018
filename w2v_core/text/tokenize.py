"""Cuts clean text into sentences of tokens.

Text is handled megabytes at a time. It is first split into chunks, and held as its distinct chunks
plus an id for each occurrence, so that every later rule runs once for each distinct chunk. Two
patterns cut the chunks that are not plain words, and the segmenter cuts the Chinese.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from w2v_core.system.memory import collector_paused
from w2v_core.text.alphabet import HAN, LETTER
from w2v_core.text.arrow_text import equal, is_in, matches, respell
from w2v_core.text.bulk_clean import BulkCleaner
from w2v_core.text.chunks import Chunker
from w2v_core.text.dictionary import longest_match, parse_entries, parse_stop_words
from w2v_core.text.jieba_words import mixed_entries
from w2v_core.text.joining import Joiner
from w2v_core.text.multiline import strip_from_record
from w2v_core.text.normalize import Normalizer
from w2v_core.text.numbered_names import join_numbered_names
from w2v_core.text.rules import TextRules
from w2v_core.text.segmenters import SEGMENTERS, Segmenter
from w2v_core.text.shards import Sentences, TokenShard
from w2v_core.text.utf8 import end_to_end

_DIGIT_SEPARATOR = r"(?<=\d)(?:\.(?=\d)|,(?=\d{3}(?!\d)))"  # 3.5 and 1,000, but not the list 13,14
# A hyphen or a full stop cuts a word, except before a model number, as in covid-19 and h.264.
_MODEL_NUMBER = (
    rf"[-.](?<=[a-zA-Z]-|(?<!{LETTER})[a-zA-Z]\.)\d{{1,3}}+(?!{LETTER}|%|{_DIGIT_SEPARATOR})"
)
_WORD = rf"{LETTER}++(?:(?:['’_]|{_DIGIT_SEPARATOR}){LETTER}++)*+(?:{_MODEL_NUMBER})?"
_ACRONYM = r"[a-zA-Z]\.(?:[a-zA-Z]\.)+"
_WORD_EDGE = f"(?:(?<!{LETTER})|(?!{LETTER}))"
# One Latin word and some Chinese, as in a股 and 江南style: all that jieba can weigh as one word.
_HYBRID = regex.compile(rf"(?=.*{HAN})({HAN}*)([a-zA-Z\d]+)({HAN}*)")

_ALPHANUMERIC = regex.compile(r"[\p{L}\p{N}]")
_NUMBER = regex.compile(r"[\p{Nd}\p{No}][\p{Nd}\p{No}.,_']*")

_ABBREVIATION = r"\b(?i:\p{Latin}|mrs?|ms|dr|prof|st|jr|sr|vs|mt|inc|ltd|co|fig|vol)\."
_SENTENCE_END = regex.compile(
    rf"[\p{{Sentence_Terminal}}；;](?:(?<!\.)|(?!{LETTER})(?<!{_ABBREVIATION}))"
    r"[\p{Sentence_Terminal}”’\"')）」』]*",
    regex.V1,
)


class Tokenizer:
    """Applies one set of text rules. Making one loads a dictionary, so keep it."""

    def __init__(self, rules: TextRules) -> None:
        self._settings = rules.settings
        self._clean = BulkCleaner(rules.settings)
        normalize = Normalizer(rules.settings)
        terms = parse_entries(rules.user_dict, normalize)
        chinese = {term: n for term, n in terms.items() if regex.fullmatch(f"{HAN}+", term)}
        # Chinese terms compete with the segmenter's own words. The others it would split, so
        # they are taken out first, wherever that does not cut into a word.
        mixed = sorted(term for term, n in terms.items() if term not in chinese and n != 0)
        self._term = mixed and regex.compile(
            f"{_WORD_EDGE}({longest_match(mixed)}){_WORD_EDGE}", regex.V1
        )
        # jieba spells its own mixed words in capitals, so they are given to it again, normalised.
        known = {normalize(word): n for word, n in mixed_entries().items()}
        known = {word: n for word, n in known.items() if word not in terms}
        hybrids = {word: n for word, n in known.items() if _HYBRID.fullmatch(word)}
        symbolic = sorted(known.keys() - hybrids.keys())
        self._segmenters_terms, self._chunks = hybrids | chinese, Chunker(known)
        self._piece = _piece_pattern(hybrids, symbolic)
        self._terms = pa.array(mixed + symbolic, pa.string())
        self._stop_words = pa.array(parse_stop_words(rules.stop_words, normalize), pa.string())
        self._joiner = Joiner(rules.phrasebook) if rules.phrasebook else None

    def cut(self, paragraphs: Iterable[str]) -> TokenShard:
        """Cleans and tokenises raw paragraphs, as the readers yield them."""
        shard, _ = self.tokenize(self._cleaned([list(paragraphs)]))
        return shard

    def sentences(self, raw_text: str) -> list[list[str]]:
        """The sentences of `raw_text`, each of whose lines is a paragraph on its own."""
        return self.cut(_lines(raw_text)).to_lists()

    def tokens(self, raw_texts: Sequence[str]) -> list[list[str]]:
        """The tokens of each raw text, which is read as one record of a table would be."""
        shard, counts = self.tokenize(self._cleaned(list(map(self._paragraphs, raw_texts))))
        tokens = np.array(shard.words.to_pylist(), object)[shard.sentences.ids].tolist()
        with collector_paused():
            return [tokens[a:b] for a, b in pairwise([0, *counts["kept"].cumsum()])]

    def tokenize(self, documents: pa.ListArray) -> tuple[TokenShard, dict[str, np.ndarray]]:
        """Tokenises lists of clean paragraphs.

        Also counts each list's tokens, by the setting that dropped them or under "kept".
        """
        # A form feed, which cleaning never leaves in, marks the end of each document.
        words, ids = self._cut(end_to_end(pc.binary_join(documents, "\n"), "\n\f\n")[0])
        ends_sentence, ends_document = equal(words, "\n") | equal(words, "\v"), equal(words, "\f")
        fates = {"sentence": ends_sentence, "document": ends_document, **self._unwanted(words)}
        # Each word's first fate in that order, or one past them all if it is kept.
        fate_of = np.argmax([*fates.values(), np.ones(len(words), bool)], axis=0).astype(np.uint8)
        token_fates = fate_of.take(ids)
        places = {name: np.flatnonzero(token_fates == fate) for fate, name in enumerate(fates)}
        sentence_ends, edges = places.pop("sentence"), np.append(0, places.pop("document"))
        counts = {rule: np.diff(np.searchsorted(at, edges)) for rule, at in places.items()}

        is_kept = token_fates == len(fates)
        kept = np.flatnonzero(is_kept)
        counts["kept"] = np.diff(np.searchsorted(kept, edges))
        offsets = np.append(0, np.searchsorted(kept, sentence_ends))
        ids, occurs = ids.take(kept), np.zeros(len(words), bool)
        occurs[ids] = True
        new_ids = np.cumsum(occurs, dtype=np.int32) - 1
        sentences = Sentences(new_ids.take(ids), offsets[np.diff(offsets, prepend=-1) > 0])
        # Sentence ends are tokens too, so dropping them marks each sentence's start.
        shard = TokenShard(words.filter(occurs), sentences, is_kept.take(kept - 1))
        if self._joiner:
            ends = np.searchsorted(shard.sentences.offsets, counts["kept"].cumsum())
            shard = self._joiner.apply(shard)  # which keeps every sentence
            counts["kept"] = np.diff(shard.sentences.offsets[ends], prepend=0)
        return shard, counts

    def _paragraphs(self, record: str) -> list[str]:
        if "\n" not in record and "\r" not in record:
            return [record]
        if self._settings.strip_html:
            record, _ = strip_from_record(record)
        return _lines(record)

    def _cleaned(self, documents: Sequence[list[str]]) -> pa.ListArray:
        paragraphs = self._clean.all([paragraph for each in documents for paragraph in each])
        return pa.ListArray.from_arrays(np.cumsum([0, *map(len, documents)]), paragraphs)

    def _cut(self, data: np.ndarray) -> tuple[pa.Array, np.ndarray]:
        """The distinct tokens, and the text as their ids. Ends of sentences are tokens too."""
        chunks, chunk_ids = self._chunks(data, self._term_spans(data))
        is_plain = matches(chunks, f"^(?:[a-z]+|{HAN}+|[\n\f])$") | is_in(chunks, self._terms)
        tokens, spellings = respell(chunks, ~is_plain, self._pieces)
        is_chinese = matches(tokens, HAN) & ~is_in(tokens, self._terms)
        if is_chinese.any():
            tokens, words = respell(tokens, is_chinese, self._segment)
            words = words.take(spellings.ids)
            spellings = Sentences(words.ids, words.offsets[spellings.offsets])
        distinct = tokens.dictionary_encode()
        spellings = spellings.with_ids(distinct.indices.to_numpy())
        return join_numbered_names(distinct.dictionary, spellings.take(chunk_ids).ids)

    @cached_property
    def _segment(self) -> Segmenter:
        """Its dictionary takes a while to load, and text without Chinese needs none."""
        return SEGMENTERS[self._settings.segmenter](self._segmenters_terms)

    def _term_spans(self, data: np.ndarray) -> np.ndarray:
        """The first byte and the end of each of the user's terms."""
        spans = self._term.split(str(data.data, "utf-8"))[:-1] if self._term else []
        return np.cumsum([len(span.encode()) for span in spans], dtype=np.intp).reshape(-1, 2)

    def _pieces(self, chunks: str) -> list[str]:
        """Runs of Chinese, words, single symbols, and a vertical tab where a sentence ends."""
        chunks = chunks.replace("\v", " ")
        # By default `regex` releases the GIL for every match, which is slow on short matches.
        if self._settings.split_sentences:
            chunks = _SENTENCE_END.sub("\\g<0>\v", chunks, concurrent=False)
        pieces: list[str] = self._piece.findall(chunks, concurrent=False)
        return pieces

    def _unwanted(self, words: pa.Array) -> dict[str, np.ndarray]:
        # Arrow takes a millisecond to compile a class of all scripts, so those are left to `regex`.
        may_go = ~matches(words, f"[a-zA-Z]|{HAN}") & ~is_in(words, self._terms)  # terms stay
        settings, odd_words = self._settings, words.filter(may_go).to_pylist()
        is_symbol, is_number = np.zeros((2, len(words)), bool)
        is_symbol[may_go] = [not _ALPHANUMERIC.search(word) for word in odd_words]
        is_number[may_go] = [bool(_NUMBER.fullmatch(word)) for word in odd_words]
        return {
            "stop_words": is_in(words, self._stop_words),
            "drop_symbols": is_symbol & settings.drop_symbols,
            "drop_numbers": is_number & settings.drop_numbers,
        }


def _lines(text: str) -> list[str]:
    """As the readers end them. `str.splitlines` would also end one at a form feed or U+2028."""
    return text.replace("\r", "\n").split("\n")


def _piece_pattern(hybrids: Iterable[str], symbolic: Iterable[str]) -> regex.Pattern[str]:
    """A hybrid's Latin part joins the run of Chinese beside it, and the segmenter then decides."""
    parts = [_HYBRID.fullmatch(word).groups() for word in hybrids]
    leading = longest_match(latin + after for before, latin, after in parts if not before)
    trailing = "|".join(f"(?<={before}){latin}" for before, latin, _ in parts if before)
    start = f"(?={LETTER}++{HAN})(?={leading}){LETTER}++"
    run = f"(?:{HAN}++(?:(?:{trailing})(?!{LETTER}))?|{start})++"
    plain_run = f"{HAN}++(?![a-zA-Z\\d])"  # the usual case of `run`, and much quicker to match
    whole = longest_match(symbolic) + _WORD_EDGE
    return regex.compile(rf"{plain_run}|{run}|{whole}|{_ACRONYM}|{_WORD}|[\S\n\v]", regex.V1)
