"""The sampler's compiled loops.

Every random number is a hash of a key and a position, with no state. So any part of an epoch can
be drawn on its own, on any machine or device, and always comes out the same.
"""

import numpy as np

from w2v_core.jit import simd
from w2v_core.jit.cache import cached
from w2v_core.jit.simd import COPY_WIDTH, KERNEL_OPTIONS, copy_ids, holds_id, inlined, opaque, u64

BLOCK = 256  # consecutive tokens that shuffling keeps together, so that their rows stay in cache
# A block's negatives repeat after this many tokens. That is far outside a window, so a word meets
# as many distinct negatives as ever, but seven times in eight their rows are already in cache.
NOISE_PERIOD = 32
REDRAWS = 8  # tries to replace a negative that equals its target; then any other word is taken
# SplitMix64's constants.
GAMMA, MIX_1, MIX_2 = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB

_compiled = cached(simd.__file__, nogil=True, error_model="numpy")


@_compiled
def random_bits(key: int, position: int) -> np.uint64:
    bits = u64(key) + u64(position) * u64(GAMMA)
    bits = (bits ^ bits >> u64(30)) * u64(MIX_1)
    bits = (bits ^ bits >> u64(27)) * u64(MIX_2)
    return bits ^ bits >> u64(31)


@_compiled
def _below(bits: np.uint64, limit: int) -> np.int64:
    """Uniform in [0, limit), from the high half of `bits`."""
    return np.int64((bits >> u64(32)) * u64(limit) >> u64(32))


@_compiled
def shuffle_ranks(key: int, count: int) -> np.ndarray:
    """Random values whose sorting order is a permutation."""
    ranks = np.empty(count, np.uint64)
    for position in range(count):
        ranks[position] = random_bits(key, position)
    return ranks


@_compiled
def alias_table(scaled: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Walker's table: row i keeps word i up to a threshold, and else gives its alias.

    `scaled` holds weights that average 1, and is used up. `order` sorts them, lightest first.
    """
    table = np.empty((len(scaled), 2), np.uint32)
    light, heavy = 0, len(order) - 1
    while light < heavy:
        word, donor = order[light], order[heavy]
        if scaled[donor] < 1:  # it has given so much that it now needs a donor itself
            word, donor = donor, order[heavy - 1]
            heavy -= 1
        else:
            light += 1
        table[word, 0], table[word, 1] = min(max(scaled[word], 0) * 2.0**32, 2.0**32 - 1), donor
        scaled[donor] -= 1 - scaled[word]
    table[order[heavy], 0], table[order[heavy], 1] = 2**32 - 1, order[heavy]
    return table


@_compiled
def subsample(
    ids: np.ndarray, offsets: np.ndarray, thresholds: np.ndarray, key: int
) -> tuple[np.ndarray, np.ndarray]:
    """The kept tokens, with room to read past their end, and their sentence offsets."""
    kept, kept_offsets = np.empty(len(ids) + COPY_WIDTH, np.int32), np.zeros_like(offsets)
    count = u64(0)
    for sentence in range(1, len(offsets)):
        for position in range(u64(offsets[sentence - 1]), u64(offsets[sentence])):
            # The processor cannot predict a random branch. So every token is written, and the next
            # one overwrites it unless `count` moves on.
            kept[count] = ids[position]
            count += u64(np.uint32(random_bits(key, position)) <= thresholds[u64(ids[position])])
        kept_offsets[sentence] = count
    return kept, kept_offsets


@_compiled
def windows(
    tokens: np.ndarray, sentences: np.ndarray, blocks: np.ndarray, first_sentences: np.ndarray,
    reaches: tuple[int, int], key: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """For each token in `blocks` that has a neighbour: its position, context, offset and id."""
    (nearest, farthest), room = reaches, len(blocks) * BLOCK
    centres, lefts = np.empty(room, np.int32), np.empty(room, np.int32)
    offsets = np.zeros(room + 1, np.int32)
    drawn, count, total = np.empty(BLOCK, np.int64), u64(0), 0
    for block in blocks:
        first, sentence = block * BLOCK, u64(first_sentences[block])
        for k in range(BLOCK):  # a loop of its own, which LLVM can vectorise
            drawn[k] = nearest + _below(random_bits(key, first + k), farthest - nearest + 1)
        centre, block_end = first, min(first + BLOCK, sentences[-1])
        while centre < block_end:
            start, end = sentences[sentence], sentences[sentence + u64(1)]
            while centre < min(end, block_end):
                reach = drawn[u64(centre - first)]
                left = min(reach, centre - start)
                total += left + min(reach, end - 1 - centre)
                centres[count], lefts[count], offsets[count + u64(1)] = centre, left, total
                count, centre = count + u64(end - start > 1), opaque(centre + 1)
            sentence += u64(1)

    context, targets = np.empty(total + COPY_WIDTH, np.int32), np.empty(count, np.int32)
    for record in range(count):
        centre, left, at = np.int64(centres[record]), lefts[record], np.int64(offsets[record])
        targets[record] = tokens[u64(centre)]
        # Windows have random lengths, so a loop over their words would end unpredictably. Instead
        # each copy is COPY_WIDTH ids wide, and the next copy overwrites whatever was too much.
        copy_ids(context, at, tokens, centre - left)
        if farthest > COPY_WIDTH:
            _copy_rest(context, at, tokens, centre - left, left)
        copy_ids(context, at + left, tokens, centre + 1)
        if farthest > COPY_WIDTH:
            _copy_rest(context, at + left, tokens, centre + 1, offsets[record + u64(1)] - at - left)
    return centres[:count], context[:total], offsets[: count + u64(1)], targets


@inlined
def _copy_rest(target: np.ndarray, at: int, source: np.ndarray, start: int, count: int) -> None:
    for done in range(COPY_WIDTH, count, COPY_WIDTH):
        copy_ids(target, at + done, source, start + done)


@inlined
def _noise_word(table: np.ndarray, bits: np.uint64) -> np.int64:
    row = _below(bits, len(table))
    alias = np.int64(table[u64(row), 1])
    # This picks `row` or `alias` by arithmetic, since a random branch is often mispredicted.
    # `opaque` keeps LLVM from turning it back into a branch.
    return alias + (row - alias) * opaque(np.int64(np.uint32(bits) < table[u64(row), 0]))


@inlined
def _other_word(table: np.ndarray, bits: np.uint64, target: int) -> np.int64:
    for attempt in range(1, REDRAWS + 1):
        word = _noise_word(table, random_bits(bits, attempt))
        if word != target:
            return word
    word = _below(random_bits(bits, 0), len(table) - 1)
    return word + (word >= target)


@cached(simd.__file__, **KERNEL_OPTIONS)
def fill_negatives(
    drawn: np.ndarray, centres: np.ndarray, targets: np.ndarray, table: np.ndarray, key: int,
    noise: np.ndarray,
) -> None:  # fmt: skip
    """Fills each record's row of `drawn` with negatives, none of which is its target.

    Negatives are drawn into `noise` once for each block, for NOISE_PERIOD tokens, and records copy
    theirs from there. Copies are COPY_WIDTH values wide however few are needed, so both arrays must
    have that many spare values after their end.
    """
    each, block = drawn.shape[1], np.int64(-1)
    for record in range(len(centres)):
        centre, target = np.int64(centres[record]), targets[record]
        if centre // BLOCK != block:
            block = centre // BLOCK
            for slot in range(NOISE_PERIOD * each):
                noise[slot] = _noise_word(table, random_bits(key, block * BLOCK * each + slot))
        clash, done = False, 0
        while done < each:
            start = centre % NOISE_PERIOD * each + done
            copy_ids(drawn, record * each + done, noise, start)
            # One vector comparison looks for the target among all the values just copied. Those may
            # run on into the next record's negatives, so a hit means only that there may be a
            # clash. The loop below then checks this record's own, one by one.
            clash |= holds_id(noise, start, target)
            done = opaque(done + COPY_WIDTH)
        for k in range(each if clash else 0):
            if drawn[record, k] == target:
                drawn[record, k] = _other_word(table, random_bits(key, centre * each + k), target)
