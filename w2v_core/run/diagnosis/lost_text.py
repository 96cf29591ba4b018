"""The part of a diagnosis that needs no training: rules that removed most of a file."""

from collections import defaultdict

from w2v_core.config import FIELDS, flag
from w2v_core.run.diagnosis.finding import Finding
from w2v_core.store.files import Store
from w2v_core.store.losses import Loss, heavy_losses
from w2v_core.store.manifest import Manifest

KIND = "lost text"
_REMEDIES = {"dedup": "give --dedup exact or none", "stop_words": "shorten that list"}


def diagnose_losses(corpus: Store) -> list[Finding]:
    """One finding, with a sentence for each rule. A rule is a setting, or a reason to set aside."""
    clean, segment, ids = (Manifest.load(corpus, stage) for stage in ("clean", "segment", "ids"))
    by_rule: dict[str, list[Loss]] = defaultdict(list)
    for manifest in filter(None, (clean, segment)):
        for loss in heavy_losses(part.tallies for part in manifest.parts):
            by_rule[loss.rule].append(loss)
    said = [_describe(rule, losses, corpus) for rule, losses in by_rule.items()]
    read = ids and ids.counters["tokens read"]  # which a user's own pipeline does not store
    if ids and read and (rare := ids.counters["dropped: rare word"] / read) > 0.5:
        said.append(
            f"{rare:.0%} of all tokens are too rare for the vocabulary. "
            "Lower --min-count, raise --max-vocab if it is set, or add text."
        )
    return [Finding(KIND, " ".join(said))] if said else []


def _describe(rule: str, losses: list[Loss], corpus: Store) -> str:
    largest = max(losses, key=lambda loss: loss.size)
    what = f"{largest.share:.0%} of {largest.file}"
    if len(losses) > 1:
        what += f", and most of {len(losses) - 1:,} more"
    if rule not in FIELDS:
        return f"Set aside ({rule}): {what}. `w2v inspect {corpus.url} dropped` shows it."
    remedy = _REMEDIES.get(rule, f"give {flag(f'no_{rule}')}")
    return f"{flag(rule)} removed {what}. To keep that text, {remedy}."
