"""Joins a number to the name that it belongs to, as in 小米13, 双11 and 歼-20.

Chinese counts with a measure word (300人, 13%), so a number that follows a noun and has no measure
word after it is taken for part of a name.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from w2v_core.text.alphabet import HAN
from w2v_core.text.arrow_text import matches, with_words
from w2v_core.text.jieba_words import parts_of_speech

_MODEL_NUMBER = (
    r"^(?:[1-9][0-9]{0,2}|0[1-9]|(?:[3-9][0-9]|1[0-8]|2[1-9])[0-9]{2})$"  # any but a year
)
_MEASURE = (
    # The segmenter may join these to what follows them, as in 日电 and 万多.
    "^(?:[年月日万亿千个元岁多余点]|百[万分]|分[钟之]|周[年岁]|[美欧港]元|美[分金]|英[寸尺里镑]"
    "|公[里斤分顷]|[厘毫纳微][米升克]|平[方米]|立方|摄氏|小时|人次|季度|世纪|财年|左右|以[上下内])"
    "|^[名人家股天例时次吨项米种倍位条克起户件场亩张秒只票台支轮届类份处辆座所斤套大强"
    "楼层页周度平块批部款期胜负枚间级粒头球栋对箱颗组省市县磅寸列路成架根篇片局注瓶趟艘株站"
    "席道杯笔遍集把盘夜班室兆床毛升队门本折伏宗棵面盒手国步题首卷袋分章字口双副包段码档罐]"
    "[后前内里外起至到多半许]?$"
    "|^[%‰°]$"
)
_BETWEEN_NUMBERS = "^[-:∶/~*×—比到至]$"  # of a score, a size or a range
_NOT_A_MEASURE = "^(?:日[本版常期]|元[旦气]|多[少么彩]|千元机|点[评击赞]|个性)"
_NOUN_TAG = "^(?:n.*|[ijl]|)$"  # or a set phrase, or a word that jieba lacks, as most brands are
_LEADS_TO_A_QUANTITY = (  # such as 售价, 年龄 and 仅为
    "(?:[价额数量率比分度龄号码费报第时日月年省市县区村为有了至到约是在及的近共]|价格|比例|身高|体重"
    "|面积|体积|距离|时间|电话|热线|邮编|人口|收入|工资|成本|费用|排名|附件|总计|合计|日均|人均)$"
    "|^[图表注例长宽高重男女平]$"
)
_BRAND = (
    "^(?:荣耀|真我|理想|联想|黑鲨|一加|歼|轰|运|直)$"  # which jieba tags as verbs or adjectives
)
_LATIN_NAME = "^[a-zA-Z]{2,}$"
_CURRENCY = "(?i)^(?:rmb|cny|usd|hkd|eur|gbp|jpy)$"
_EDITION = "(?i)^(?:pro|max|plus|ultra|mini|lite)$"


def join_numbered_names(words: pa.Array, ids: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """Takes and returns the distinct words, and the text as their ids. A newline ends the text."""

    def tokens(places: np.ndarray) -> pa.Array:
        return words.take(ids.take(places, mode="wrap"))

    numbers = np.flatnonzero(matches(words, _MODEL_NUMBER).take(ids))
    if not len(numbers):  # on a short text, compiling the patterns below is most of the work
        return words, ids
    after = tokens(numbers + 1)
    is_counted = matches(after, _MEASURE) & ~matches(after, _NOT_A_MEASURE)
    is_paired = matches(after, _BETWEEN_NUMBERS) & matches(tokens(numbers + 2), "^[0-9]")
    numbers = numbers[~is_counted & ~is_paired]
    has_hyphen = matches(tokens(numbers - 1), "^-$")
    names = numbers - 1 - has_hyphen

    # In English, a word before a number is seldom a name. Beside Chinese, it nearly always is.
    is_product = matches(tokens(numbers + 1), _EDITION)
    for edge, step in ((names, -1), (numbers, 1)):
        near, far = tokens(edge + step), tokens(edge + 2 * step)
        is_product |= matches(near, HAN) | (matches(far, HAN) & ~matches(near, "^[\n\v]$"))
    before = tokens(names)
    is_name = is_product & matches(before, _LATIN_NAME) & ~matches(before, _CURRENCY)
    is_name |= _are_chinese_names(before)
    names, numbers, has_hyphen = names[is_name], numbers[is_name], has_hyphen[is_name]

    hyphens = pa.array(np.where(has_hyphen, "-", ""), pa.string())
    joined = pc.binary_join_element_wise(tokens(names), tokens(numbers), hyphens)
    new_ids = ids.copy()
    words, new_ids[names] = with_words(words, joined)
    return words, np.delete(new_ids, np.union1d(names + 1, numbers))


def _are_chinese_names(words: pa.Array) -> np.ndarray:
    is_name = matches(words, f"^{HAN}+$") & ~matches(words, _LEADS_TO_A_QUANTITY)
    if is_name.any():
        is_name &= matches(parts_of_speech(words), _NOUN_TAG)
    return np.asarray(is_name | matches(words, _BRAND))
