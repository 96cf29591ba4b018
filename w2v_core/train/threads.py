"""How many threads a process trains with."""

import os

from w2v_core.records.sampling import mean_context
from w2v_core.system.machine import usable_cores
from w2v_core.train.epochs import EpochSource

# The least work in an epoch that is worth a thread, in multiply-adds. With less, threads spend
# longer merging than they save, and learn a little less than one would. It is 100,000 tokens with
# gensim's settings: 6 context words, 6 output rows and 100 dimensions.
LEAST_WORK = 100_000 * 6 * 6 * 100
TREE_DEPTH = 12  # of an average Huffman path


def thread_count(dataset: EpochSource) -> int:
    """--workers is for each rank. Without it, the ranks on a machine share its cores."""
    settings = dataset.settings
    cores = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    scores = mean_context(settings) * (1 + settings.negative + TREE_DEPTH * settings.hs)
    work = dataset.epoch_tokens * scores * settings.vector_size
    return settings.workers or max(min(cores, int(work / LEAST_WORK)), 1)
