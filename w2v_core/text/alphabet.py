"""Classes of characters, as patterns."""

HAN = "[\u4e00-\u9fff\u3400-\u4dbf\uf900-\ufaff\U00020000-\U000323af\u3007]"
# Or digit, of any other script. This one needs the `regex` package, in its V1 syntax.
LETTER = rf"[a-z[[\p{{L}}\p{{M}}\p{{N}}]--{HAN}]]"
