"""What went wrong in a run, and the setting to change. docs/diagnosis.md explains each limit."""

from collections.abc import Callable

from w2v_core.config import SESSION_WINDOW
from w2v_core.run.diagnosis.evidence import SELDOM, Evidence
from w2v_core.run.diagnosis.finding import Finding

RISING = 1.05  # the last epoch's loss over the best epoch's
FLAT = 0.99  # the final loss over that of frequencies alone
COLLAPSED = 0.9  # mean cosine
FUNCTION_WORD_SHARE = 0.25
RARE_NEIGHBOUR_SHARE = 0.3
LEAST_TOKENS_PER_NUMBER = 0.4  # corpus tokens for each number in the table of vectors
LEAST_KEPT = 0.2
SESSION_ALLOWANCE = 0.7  # of the window; sessions are short by nature
LEAST_STABILITY = 0.3


def diagnose(evidence: Evidence, trial: bool = False) -> list[Finding]:
    """A trial is too short to learn much, so the signs of that are left out."""
    checks = _ALWAYS if trial else _ALWAYS | _AFTER_FULL_TRAINING
    return [Finding(kind, said) for kind, check in checks.items() if (said := check(evidence))]


def diagnose_stability(stability: float, vector_size: int) -> list[Finding]:
    if stability >= LEAST_STABILITY:
        return []
    message = (
        f"Models of the corpus's two halves share only {stability:.0%} of their neighbours. "
        f"Lower --vector-size from {vector_size}, or add text."
    )
    return [Finding("unstable", message)]


def _short_sentences(seen: Evidence) -> str | None:
    length, window = seen.sentence_length, seen.settings.window
    if length is None or window == SESSION_WINDOW:
        return None
    if length >= window * (1 if seen.settings.is_raw_text else SESSION_ALLOWANCE):
        return None
    longer = "put a whole sentence or session on each line"
    if seen.settings.item_field:
        longer = "raise --session-gap"
    elif seen.settings.is_raw_text and seen.settings.split_sentences:
        longer += " and use --no-split-sentences"
    return (
        f"The mean sentence has {length:.1f} words, and a window of {window} stops at its ends. "
        f"Lower --window to {max(int(length), 1)}, or {longer}."
    )


def _heavy_subsampling(seen: Evidence) -> str | None:
    if seen.kept_share >= LEAST_KEPT:
        return None
    return (
        f"Subsampling keeps only {seen.kept_share:.1%} of the tokens. "
        f"Change --sample from {seen.settings.sample:g} to {seen.defaults.sample:g}."
    )


def _rising_loss(seen: Evidence) -> str | None:
    best, last = min(seen.epoch_losses), seen.epoch_losses[-1]
    if last <= RISING * best:
        return None
    remedy = _lower_alpha(seen)
    if seen.settings.min_alpha > seen.defaults.min_alpha:
        remedy += f", and --min-alpha to {seen.defaults.min_alpha:g}"
    return f"The loss rose from {best:.3f} to {last:.3f} in the last epoch. {remedy}."


def _flat_loss(seen: Evidence) -> str | None:
    if seen.final_loss < FLAT * seen.chance_loss or _rising_loss(seen):
        return None
    return (
        f"The loss ended at {seen.final_loss:.3f}, and word frequencies alone give "
        f"{seen.chance_loss:.3f}, so little was learnt from context. {_train_better(seen)}."
    )


def _collapsed(seen: Evidence) -> str | None:
    if seen.mean_cosine < COLLAPSED:
        return None
    return (
        f"The input vectors all point one way: their mean cosine is {seen.mean_cosine:.2f}. "
        f"{_train_better(seen)}."
    )


def _function_words(seen: Evidence) -> str | None:
    if seen.function_word_share < FUNCTION_WORD_SHARE:
        return None
    sample, usual = seen.settings.sample, seen.defaults.sample
    remedies = {
        # Adding output vectors draws a word towards the words that it stands next to.
        "export with --vectors input": seen.settings.vectors not in ("input", "refined"),
        f"change --sample from {sample:g} to {usual:g}": usual and not 0 < sample <= usual,
        "list them in --stop-words": seen.settings.is_raw_text,
        "raise --epochs": True,
    }
    remedy = ", or ".join(text for text, applies in remedies.items() if applies).capitalize()
    return (
        f"Function words, such as `the` or `的`, are {seen.function_word_share:.0%} of other "
        f"words' nearest neighbours. {remedy}."
    )


def _noisy_neighbours(seen: Evidence) -> str | None:
    if seen.rare_share < RARE_NEIGHBOUR_SHARE:
        return None
    remedy = "Raise --min-count, or add text"
    if seen.settings.vectors != "refined" and not seen.settings.freeze:
        remedy = "Export with --vectors refined, or raise --min-count"
    return (
        f"{seen.rare_share:.0%} of frequent words' nearest neighbours occur under {SELDOM} times, "
        f"and so are mostly there by chance. {remedy}."
    )


def _little_text(seen: Evidence) -> str | None:
    supported = int(seen.tokens / seen.words / LEAST_TOKENS_PER_NUMBER)
    if seen.settings.vector_size <= supported or seen.settings.init_from:
        return None
    return (
        f"{seen.tokens:,} tokens are too few for {seen.words:,} vectors of size "
        f"{seen.settings.vector_size}. Lower --vector-size to {supported} or less, "
        "raise --min-count, or add text."
    )


def _lower_alpha(seen: Evidence) -> str:
    alpha = seen.settings.alpha
    return f"Lower --alpha from {alpha:g} to {min(alpha / 2, seen.defaults.alpha):g}"


def _train_better(seen: Evidence) -> str:
    """Steps too large, steps too small and too few steps all leave the same traces."""
    alpha, usual = seen.settings.alpha, seen.defaults.alpha
    if alpha > 2 * usual:
        return _lower_alpha(seen)
    if alpha < usual / 2:
        return f"Raise --alpha from {alpha:g} to {usual:g}"
    return f"Raise --epochs from {seen.settings.epochs} to {4 * seen.settings.epochs}, or add text"


Check = Callable[[Evidence], str | None]

# Causes come before their symptoms.
_ALWAYS: dict[str, Check] = {
    "short sentences": _short_sentences,
    "heavy subsampling": _heavy_subsampling,
    "rising loss": _rising_loss,
}
_AFTER_FULL_TRAINING: dict[str, Check] = {
    "little text": _little_text,
    "flat loss": _flat_loss,
    "collapsed vectors": _collapsed,
    "function words": _function_words,
    "noisy neighbours": _noisy_neighbours,
}
