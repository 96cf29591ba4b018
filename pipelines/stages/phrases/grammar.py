"""Which words can be part of a term. Terms are mostly runs of nouns (Justeson and Katz, 1995).

Chinese has the parts of speech of jieba's dictionary to go by, and English its endings.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_core.text.alphabet import HAN
from w2v_core.text.arrow_text import equal, is_in, matches
from w2v_core.text.function_words import FUNCTION_WORDS
from w2v_core.text.jieba_words import parts_of_speech

_CONNECTOR = "of"  # as in `bank of england`
_ALSO_ENDINGS = {"和", "地", "能", "会", "所"}  # as in 碳中和, 根据地 and 太阳能
_STOPS = pa.array(FUNCTION_WORDS - _ALSO_ENDINGS - {_CONNECTOR})
_FUNCTION_WORDS = pa.array(FUNCTION_WORDS)

# Words that go with any noun, or are verbs and adverbs that their endings do not give away.
_ENGLISH_FILLERS = pa.array(
    """
    able above according across again against ago almost along already although always among
    amongst another apart around available away became become becomes becoming began begin behind
    below best better beyond came cannot certain come comes consist consists contain contains
    depending depends despite different doing done down due earlier eight either else enough
    especially even ever every example except far few fewer find five following found four further
    gave get give given gives go goes going gone got half having hence himself however hundred
    hundreds important include includes including inside instead itself just keep known large
    largely larger largest later least led less like likely long made main make makes making many
    might millions near nearly neither never next nine none now number numerous often once one ones
    onto outside own particular per perhaps possible previous provide provides put quite rather
    recent refer refers remain remains said same say says see seem seems seen seven several shall
    shown significant similar since six small smaller sometimes soon specific still take taken takes
    taking ten themselves therefore thereby thousand thousands three throughout thus times today
    together took toward towards twice two unlike use uses using various via well went whereas
    whether whole within without written wrote years yet
    """.split()  # noqa: SIM905
)
_ENGLISH_ADVERB = r"^\pL{2,}(?:[cdghkmnrstw]|[^p]e|al|ul|[^fm]i)ly$"  # but not family or july
_ENGLISH_PARTICIPLE = r"^\pL{2,}[^e]ed$"
_PLURAL = "们"  # jieba tags it as a suffix, but it makes no new word
_POSSESSIVE = "'s?$"

_NOUN_TAG = "^(?:n.*|[ijlsk]|vn|an|)$"  # or a set phrase, or a word that jieba lacks
_MODIFIER_TAG = "^b$"  # such as 公共, which only ever stands before a noun
_CHARACTER_TAG = "^(?:n|ng|k|g|zg)$"  # of one that ends nouns, such as 码, 者 and 局
_NOUN_SUFFIX = "^[会所能家户杯级台官生站线期队]$"  # which jieba tags by another of their uses
# Particles, prepositions, conjunctions, adverbs, pronouns, numerals, measures, times and places.
_CLOSED_TAG = "^(?:u.*|[pcdrmqtfyeo]|mq|r[rzg]|d[fg]|ad|tg)$"


class Roles(NamedTuple):
    """A flag for each word."""

    is_chinese: np.ndarray
    is_guess: np.ndarray  # Chinese that the segmenter's dictionary lacks
    is_character: np.ndarray
    is_function: np.ndarray
    is_connector: np.ndarray
    is_closed: np.ndarray  # of a class that builds sentences and not terms
    leads_noun: np.ndarray
    ends_noun: np.ndarray
    is_suffix: np.ndarray  # after a noun, whatever else it may be


def is_plain_word(words: pa.Array) -> np.ndarray:
    """Letters alone: no number, symbol, or term of a user's that has a space already."""
    return matches(words, r"^\pL[\pL\pM']*$")


def stops_a_term(words: pa.Array) -> np.ndarray:
    return is_in(pc.utf8_lower(words), _STOPS)


def roles_of(words: pa.Array) -> Roles:
    words = pc.utf8_lower(words)
    is_chinese = matches(words, f"^{HAN}+$")
    is_character = is_chinese & (pc.utf8_length(words).to_numpy() == 1)
    is_function = is_in(words, _FUNCTION_WORDS)
    tags = parts_of_speech(words) if is_chinese.any() else pa.repeat("", len(words))

    is_filler = is_in(words, _ENGLISH_FILLERS) | matches(words, _ENGLISH_ADVERB)
    is_closed = is_function | np.where(is_chinese, matches(tags, _CLOSED_TAG), is_filler)
    is_noun = np.where(is_chinese, matches(tags, _NOUN_TAG), ~matches(words, _ENGLISH_PARTICIPLE))
    leads_noun = (is_noun | matches(tags, _MODIFIER_TAG)) & ~is_character
    ends_noun = np.where(is_character, matches(tags, _CHARACTER_TAG), is_noun)
    is_suffix = matches(words, _NOUN_SUFFIX)
    return Roles(
        is_chinese,
        is_chinese & equal(tags, ""),
        is_character,
        is_function,
        equal(words, _CONNECTOR),
        is_closed | equal(words, _PLURAL),
        leads_noun,
        (ends_noun | is_suffix) & ~matches(words, _POSSESSIVE),
        is_suffix,
    )
