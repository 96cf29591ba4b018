"""Finds the terms that the segmenter splits, and the words that it makes up.

Workers count the n-grams that recur in their share of the text (`counting`). The most frequent ones
meet in one place, which picks the `accidents` and then the `terms`, with the help of `grammar`.
"""
