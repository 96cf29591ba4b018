"""Cuts clean text into sentences of tokens.

Text is handled megabytes at a time: one pattern finds the pieces, one segmenter call cuts all the
Chinese among them, and the rules for dropping a token run once for each distinct token.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import regex

from w2v_core.records.shards import Sentences, TokenShard
from w2v_core.text.alphabet import HAN, LETTER
from w2v_core.text.arrow_text import equal, is_in, matches, to_arrow
from w2v_core.text.clean import Cleaner
from w2v_core.text.dictionary import longest_match, parse_entries, parse_stop_words
from w2v_core.text.jieba_words import mixed_entries
from w2v_core.text.normalize import Normalizer
from w2v_core.text.numbered_names import join_numbered_names
from w2v_core.text.rules import TextRules
from w2v_core.text.segmenters import SEGMENTERS

_DIGIT_SEPARATOR = r"(?<=\d)(?:\.(?=\d)|,(?=\d{3}(?!\d)))"  # 3.5 and 1,000, but not the list 13,14
# A hyphen or a full stop cuts a word, except before a model number, as in covid-19 and h.264.
_MODEL_NUMBER = (
    rf"[-.](?<=[a-zA-Z]-|(?<!{LETTER})[a-zA-Z]\.)\d{{1,3}}+(?!{LETTER}|%|{_DIGIT_SEPARATOR})"
)
_WORD = rf"{LETTER}++(?:(?:['’_]|{_DIGIT_SEPARATOR}){LETTER}++)*+(?:{_MODEL_NUMBER})?"
# Only a shortcut: most pieces are one of these, which are much quicker to match.
_USUAL_PIECE = "[a-z]++(?=[ ,\\n])|[\u4e00-\u9fff]++(?=[,。、\\n])|[,.。、\\n]"
_ACRONYM = r"[a-zA-Z]\.(?:[a-zA-Z]\.)+"
_WORD_EDGE = f"(?:(?<!{LETTER})|(?!{LETTER}))"
# One Latin word and some Chinese, as in a股 and 江南style: all that jieba can weigh as one word.
_HYBRID = regex.compile(rf"(?=.*{HAN})({HAN}*)([a-zA-Z\d]+)({HAN}*)")

_ABBREVIATION = r"\b(?i:\p{Latin}|mrs?|ms|dr|prof|st|jr|sr|vs|mt|inc|ltd|co|fig|vol)\."
_SENTENCE_END = regex.compile(
    rf"[\p{{Sentence_Terminal}}；;](?:(?<!\.)|(?!{LETTER})(?<!{_ABBREVIATION}))"
    r"[\p{Sentence_Terminal}”’\"')）」』]*",
    regex.V1,
)


class Tokenizer:
    def __init__(self, rules: TextRules) -> None:
        self._settings = rules.settings
        self._clean = Cleaner(rules.settings)
        normalize = Normalizer(rules.settings)
        terms = parse_entries(rules.user_dict, normalize)
        chinese = {term: n for term, n in terms.items() if regex.fullmatch(f"{HAN}+", term)}
        # Chinese terms compete with the segmenter's own words. The others it would shatter, so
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
        self._segment = SEGMENTERS[rules.settings.segmenter](hybrids | chinese)
        self._piece = _piece_pattern(hybrids, symbolic)
        self._terms = pa.array(mixed + symbolic, pa.string())
        self._stop_words = pa.array(parse_stop_words(rules.stop_words, normalize), pa.string())

    def sentences(self, raw_text: str) -> list[list[str]]:
        """Cleans and tokenises `raw_text` as the pipeline does."""
        shard, _ = self.tokenize(["\n".join(map(self._clean, raw_text.splitlines()))])
        return shard.to_lists()

    def tokenize(self, documents: Sequence[str]) -> tuple[TokenShard, dict[str, np.ndarray]]:
        """Tokenises texts of clean paragraphs, one a line.

        Also counts each text's tokens, by the setting that dropped them or under "kept".
        """
        text = "".join(f"{document}\n\f\n" for document in documents)  # clean text has no \f
        words, ids = join_numbered_names(*self._cut_chinese(to_arrow(self._pieces(text))))
        ends_sentence, ends_document = equal(words, "\n"), equal(words, "\f")
        sentences = Sentences(ids, np.append(0, np.flatnonzero(ends_sentence[ids]) + 1))
        starts = np.append(0, np.flatnonzero(ends_document[ids])[:-1] + 1)

        kept, fates = ~ends_sentence & ~ends_document, {}
        for rule, unwanted in self._unwanted(words).items():
            fates[rule], kept = kept & unwanted, kept & ~unwanted
        fates["kept"] = kept
        counts = {f: np.add.reduceat(m[ids], starts, dtype=np.int64) for f, m in fates.items()}
        occurs = np.bincount(ids, minlength=len(words)) > 0
        return TokenShard(words, sentences).keep(kept & occurs), counts

    def _pieces(self, text: str) -> list[str]:
        """Terms, runs of Chinese, words, single symbols, and a newline after each sentence."""
        pieces: list[str] = []
        for index, span in enumerate(self._term.split(text) if self._term else [text]):
            if index % 2:
                pieces.append(span)
                continue
            if self._settings.split_sentences:
                span = _SENTENCE_END.sub("\\g<0>\n", span, concurrent=False)
            pieces += self._piece.findall(span, concurrent=False)  # or each match frees the GIL
        return pieces

    def _cut_chinese(self, pieces: pa.Array) -> tuple[pa.Array, np.ndarray]:
        """Replaces each run of Chinese with its words. Returns distinct tokens and their ids."""
        encoded = pieces.dictionary_encode()
        distinct = encoded.dictionary
        is_run = matches(distinct, HAN) & ~is_in(distinct, self._terms)
        runs = "\n".join([*distinct.filter(is_run).to_pylist(), ""])
        cut = to_arrow(self._segment(runs))
        ends_run = equal(cut, "\n")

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
        settings, is_free = self._settings, ~is_in(words, self._terms)
        is_symbol = is_free & ~matches(words, rf"[\pL\pN]|{HAN}")
        is_number = is_free & matches(words, r"^[\p{Nd}\p{No}][\p{Nd}\p{No}.,_']*$")
        return {
            "stop_words": is_in(words, self._stop_words),
            "drop_symbols": is_symbol & settings.drop_symbols,
            "drop_numbers": is_number & settings.drop_numbers,
        }


def _piece_pattern(hybrids: Iterable[str], symbolic: Iterable[str]) -> regex.Pattern[str]:
    """A hybrid's Latin part joins the run of Chinese beside it, and the segmenter then decides."""
    parts = [_HYBRID.fullmatch(word).groups() for word in hybrids]
    leading = longest_match(latin + after for before, latin, after in parts if not before)
    trailing = "|".join(f"(?<={before}){latin}" for before, latin, _ in parts if before)
    start = f"(?={LETTER}++{HAN})(?={leading}){LETTER}++"
    run = f"(?:{HAN}++(?:(?:{trailing})(?!{LETTER}))?|{start})++"
    whole = longest_match(symbolic) + _WORD_EDGE
    return regex.compile(rf" ?({_USUAL_PIECE}|{run}|{whole}|{_ACRONYM}|{_WORD}|[\S\n\f])", regex.V1)
