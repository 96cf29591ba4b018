"""Cuts clean text into sentences of tokens.

Text is handled megabytes at a time: one pattern finds the pieces, one segmenter call cuts all the
Chinese among them, and the rules for dropping a token run once for each distinct token.
"""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from w2v_core.records.shards import Sentences, TokenShard
from w2v_core.text.clean import Cleaner
from w2v_core.text.dictionary import longest_match, parse_entries, parse_stop_words
from w2v_core.text.normalize import Normalizer
from w2v_core.text.rules import TextRules
from w2v_core.text.segmenters import SEGMENTERS

_HAN = "[\u4e00-\u9fff\u3400-\u4dbf\uf900-\ufaff\U00020000-\U000323af\u3007]"
_LETTER = rf"[a-z[[\p{{L}}\p{{M}}\p{{N}}]--{_HAN}]]"  # or digit, of any other script
_WORD = rf"{_LETTER}++(?:(?:['’_]|(?<=\d)[.,](?=\d)){_LETTER}++)*+"
_ACRONYM = r"[a-zA-Z]\.(?:[a-zA-Z]\.)+"
_PIECE = regex.compile(rf"{_HAN}++|{_ACRONYM}|{_WORD}|[\S\n]", regex.V1)

_ABBREVIATION = r"\b(?i:\p{Latin}|mrs?|ms|dr|prof|st|jr|sr|vs|mt|inc|ltd|co|fig|vol)\."
_SENTENCE_END = regex.compile(
    rf"[。！？；!?;.](?:(?<!\.)|(?!{_LETTER})(?<!{_ABBREVIATION}))[。！？!?.”’\"')）」』]*",
    regex.V1,
)


class Tokenizer:
    def __init__(self, rules: TextRules) -> None:
        self._settings = rules.settings
        self._clean = Cleaner(rules.settings)
        normalize = Normalizer(rules.settings)
        terms = parse_entries(rules.user_dict, normalize)
        chinese = {term: n for term, n in terms.items() if regex.fullmatch(f"{_HAN}+", term)}
        self._segment = SEGMENTERS[rules.settings.segmenter](chinese)
        # Chinese terms compete with the segmenter's own words. The others it would shatter, so
        # they are taken out first, wherever that does not cut into a word.
        mixed = sorted(term for term, n in terms.items() if term not in chinese and n != 0)
        edge = f"(?:(?<!{_LETTER})|(?!{_LETTER}))"
        self._term = mixed and regex.compile(f"{edge}({longest_match(mixed)}){edge}", regex.V1)
        self._terms = pa.array(mixed, pa.string())
        self._stop_words = pa.array(parse_stop_words(rules.stop_words, normalize), pa.string())

    def sentences(self, raw_text: str) -> list[list[str]]:
        """Cleans and tokenises `raw_text` as the pipeline does."""
        shard, _ = self.tokenize("\n".join(map(self._clean, raw_text.splitlines())))
        return shard.to_lists()

    def tokenize(self, text: str) -> tuple[TokenShard, Counter[str]]:
        """Tokenises clean paragraphs, one a line. Also counts the dropped tokens by reason."""
        words, ids = self._cut_chinese(_to_arrow(self._pieces(text + "\n")))
        is_end = _mask(pc.equal(words, "\n"))
        sentences = Sentences(ids, np.append(0, np.flatnonzero(is_end[ids]) + 1))
        counts = np.bincount(ids, minlength=len(words))
        kept, dropped = ~is_end, Counter[str]()
        for reason, unwanted in self._unwanted(words).items():
            dropped[reason] = int(counts[kept & unwanted].sum())
            kept &= ~unwanted
        return TokenShard(words, sentences).keep(kept & (counts > 0)), dropped

    def _pieces(self, text: str) -> list[str]:
        """Terms, runs of Chinese, words, single symbols, and a newline after each sentence."""
        pieces: list[str] = []
        for index, span in enumerate(self._term.split(text) if self._term else [text]):
            if index % 2:
                pieces.append(span)
                continue
            if self._settings.split_sentences:
                span = _SENTENCE_END.sub("\\g<0>\n", span, concurrent=False)
            pieces += _PIECE.findall(span, concurrent=False)  # or it frees the GIL for each match
        return pieces

    def _cut_chinese(self, pieces: pa.Array) -> tuple[pa.Array, np.ndarray]:
        """Replaces each run of Chinese with its words. Returns distinct tokens and their ids."""
        encoded = pieces.dictionary_encode()
        distinct = encoded.dictionary
        is_run = _mask(pc.match_substring_regex(distinct, f"^{_HAN}+$"))
        runs = "\n".join([*distinct.filter(is_run).to_pylist(), ""])
        cut = _to_arrow(self._segment(runs))
        ends_run = _mask(pc.equal(cut, "\n"))

        # Spell each distinct piece as a list of tokens: a run as its words, any other as itself.
        tokens = pa.concat_arrays([cut.filter(~ends_run), distinct.filter(~is_run)])
        tokens = tokens.dictionary_encode()
        run_lengths = np.diff(np.flatnonzero(ends_run), prepend=-1) - 1
        lengths = np.concatenate([run_lengths, np.ones((~is_run).sum(), np.int64)])
        spellings = Sentences.of_lengths(tokens.indices.to_numpy(), lengths).to_arrow()
        spelling_of = np.where(is_run, is_run.cumsum(), len(run_lengths) + (~is_run).cumsum()) - 1
        ids = spellings.take(spelling_of[encoded.indices.to_numpy()]).flatten()
        return tokens.dictionary, ids.to_numpy()

    def _unwanted(self, words: pa.Array) -> dict[str, np.ndarray]:
        unwanted = {"stop word": _mask(pc.is_in(words, self._stop_words))}
        is_free = ~_mask(pc.is_in(words, self._terms))
        if self._settings.drop_symbols:
            unwanted["symbol"] = is_free & ~_mask(
                pc.match_substring_regex(words, rf"[\pL\pN]|{_HAN}")
            )
        if self._settings.drop_numbers:
            number = r"^[\p{Nd}\p{No}][\p{Nd}\p{No}.,_']*$"
            unwanted["number"] = is_free & _mask(pc.match_substring_regex(words, number))
        return unwanted


def _to_arrow(tokens: list[str]) -> pa.Array:
    """Three times as fast as `pa.array`, which encodes each string apart. No token has a tab."""
    return pc.split_pattern(pa.array(["\t".join(tokens)]), "\t").flatten()[: len(tokens)]


def _mask(flags: pa.Array) -> np.ndarray:
    return np.asarray(flags.to_numpy(zero_copy_only=False))
