"""`prepare`, `run` and `update`."""

from collections.abc import Mapping, Sequence
from typing import Any

from pipelines.api.driver import call_workflow
from pipelines.api.keywords import Path, Paths
from w2v_core.vectors.keyed_vectors import KeyedVectors


def prepare(
    inputs: Any = None,
    output: Path | None = None,
    *,
    data: Any = None,
    config: Path | None = None,
    reset: str | Sequence[str] = (),
    beam_options: Mapping[str, Any] | None = None,
    verbose: bool = True,
    **settings: Any,
) -> None:
    """Reads, cleans, deduplicates, segments and counts a corpus, as `w2v prepare` does.

    Args:
        inputs: Paths or data, as for `run`.
        output: The run folder, as a path or a URL. Required.
        data: In place of `inputs`, data that is never taken for paths.
        config: A TOML file of settings, which keywords override.
        reset: Names of remembered settings to return to their defaults, or "all".
        beam_options: Beam's options by name, for `runner="flink"` or `"dataflow"`.
        verbose: Whether to print progress on stderr. See `run`.
        **settings: Any setting of `w2v prepare`, with underscores: `min_count=3`.

    Raises:
        UserError: An input or a setting is wrong. The message names the remedy.
        OSError: The storage failed.
    """
    options = {"config": config, "reset": reset, "beam_options": beam_options}
    call_workflow("prepare", inputs, data, output, options, settings, verbose)


def run(
    inputs: Any = None,
    output: Path | None = None,
    *,
    data: Any = None,
    analogy: Paths = (),
    pairs: Paths = (),
    synonyms: Paths = (),
    classify: Paths = (),
    next_item: Paths = (),
    stability: bool = False,
    trial: bool = False,
    config: Path | None = None,
    reset: str | Sequence[str] = (),
    beam_options: Mapping[str, Any] | None = None,
    verbose: bool = True,
    **settings: Any,
) -> KeyedVectors:
    """Prepares a corpus and trains on it, as `w2v run` does. Called again, it does what is left.

    Args:
        inputs: A file, folder, glob or URL, or several. Or data: an iterable of texts, of token
            lists or of dicts, or a pandas or Arrow column or table. By default, what the folder
            was last given.
        output: The run folder, as a path or a URL. Required.
        data: In place of `inputs`, data that is never taken for paths.
        analogy: Files of analogies to score the vectors on.
        pairs: Files of rated word pairs.
        synonyms: Files of word groups, to score the neighbours on.
        classify: Files of labelled texts.
        next_item: Files of held-out sequences.
        stability: Also train on each half of the corpus, and report how far neighbours overlap.
        trial: Train one epoch on the first 10,000 sentences, into the subfolder `trial`.
        config: A TOML file of settings, which keywords override.
        reset: Names of remembered settings to return to their defaults, or "all".
        beam_options: Beam's options by name, for `runner="flink"` or `"dataflow"`.
        verbose: Whether to print progress, scores and the diagnosis on stderr. Lines that the
            program's own logging is set up to take go there instead.
        **settings: Any setting of `w2v run`, with underscores: `vector_size=200`. The folder
            remembers them, and None returns one to its default.

    Returns:
        The vectors, whether they were trained now or before.

    Raises:
        UserError: An input or a setting is wrong. The message names the remedy.
        OSError: The storage failed.
    """
    options = {
        "benchmarks": _by_kind(analogy, pairs, synonyms, classify, next_item),
        "stability": stability, "trial": trial,
        "config": config, "reset": reset, "beam_options": beam_options,
    }  # fmt: skip
    return KeyedVectors.load(call_workflow("run", inputs, data, output, options, settings, verbose))


def update(
    inputs: Any = None,
    output: Path | None = None,
    *,
    data: Any = None,
    full: bool = False,
    analogy: Paths = (),
    pairs: Paths = (),
    synonyms: Paths = (),
    classify: Paths = (),
    next_item: Paths = (),
    config: Path | None = None,
    reset: str | Sequence[str] = (),
    beam_options: Mapping[str, Any] | None = None,
    verbose: bool = True,
    **settings: Any,
) -> KeyedVectors:
    """Takes in what is new in a corpus and publishes a release, as `w2v update` does.

    Args:
        inputs: The whole corpus, old and new, as for `run`.
        output: The run folder, as a path or a URL. Required.
        data: In place of `inputs`, data that is never taken for paths.
        full: Train from scratch, then align the vectors with the last release.
        analogy: Files of analogies. Their scores gate this release and later ones.
        pairs: Files of rated word pairs, likewise.
        synonyms: Files of word groups, likewise.
        classify: Files of labelled texts, likewise.
        next_item: Files of held-out sequences, likewise.
        config: A TOML file of settings, which keywords override.
        reset: Names of remembered settings or kinds of benchmark to forget, or "all".
        beam_options: Beam's options by name, for `runner="flink"` or `"dataflow"`.
        verbose: Whether to print progress on stderr. See `run`.
        **settings: Any setting of `w2v update`, with underscores: `max_drift=0.1`.

    Returns:
        The vectors of the current release, whether it was published now or before.

    Raises:
        HeldReleaseError: The new release drifted or lost score, so the last one stays current.
        UserError: An input or a setting is wrong. The message names the remedy.
        OSError: The storage failed.
    """
    options = {
        "benchmarks": _by_kind(analogy, pairs, synonyms, classify, next_item), "full": full,
        "config": config, "reset": reset, "beam_options": beam_options,
    }  # fmt: skip
    folder = call_workflow("update", inputs, data, output, options, settings, verbose)
    return KeyedVectors.load(folder)


def _by_kind(
    analogy: Paths, pairs: Paths, synonyms: Paths, classify: Paths, next_item: Paths
) -> dict[str, Paths]:
    return {
        "analogy": analogy,
        "pairs": pairs,
        "synonyms": synonyms,
        "classify": classify,
        "next-item": next_item,
    }
