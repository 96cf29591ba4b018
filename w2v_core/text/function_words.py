"""English and Chinese words that carry grammar, not meaning.

Frequency alone cannot find them: a best-selling item is frequent too, and a fine neighbour.
"""

_ENGLISH = """
a about after all also an and any are as at be because been before being between both but by can
could did do does during each for from had has have he her here him his how i if in into is it its
may me more most much must my no nor not of off on only or other our out over she should so some
such than that the their them then there these they this those though through to too under until up
upon us very was we were what when where which while who whom whose why will with would you your
"""
_CHINESE = """
的 地 得 了 着 过 是 在 有 和 与 及 或 并 而 但 也 就 都 又 还 才 更 很 最 不 没 已 将 会 要 能 对
为 从 到 把 被 让 向 给 以 于 之 其 所 等 我 你 他 她 它 这 那 个 吗 呢 吧 啊 我们 你们 他们 自己
一个 这个 那个 这些 这样 没有 可以 已经 因为 所以 但是 如果 而且 以及 对于 什么 就是 还是
"""

FUNCTION_WORDS = frozenset((_ENGLISH + _CHINESE).split())
