"""Every setting, with its default, its check and the stage that it belongs to, stated once.

Flags, config files, fingerprints and the Python interface are all derived from `Settings`.
"""

import difflib
import math
import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

from w2v_core.errors import UserError
from w2v_core.system.machine import default_workers
from w2v_core.system.urls import public_values

SESSION_WINDOW = 0  # the `window` that spans a whole sequence
OPENCC_PROFILES = ("none", "t2s", "tw2s", "tw2sp", "hk2s")


class Condition(NamedTuple):
    """When a setting has an effect. Given at any other time, it is refused."""

    holds: Callable[["Settings"], bool]
    wording: str


RAW_TEXT = Condition(lambda s: s.is_raw_text, "raw text, not tokens, events or edges")
NOT_ROWS = Condition(lambda s: not (s.item_field or s.source_field), "tables of text or tokens")
NOT_IDS = Condition(NOT_ROWS.holds, "words, since the spelling of an id means nothing")
EVENTS = Condition(lambda s: bool(s.item_field), "event logs, with --item-field")
EDGES = Condition(lambda s: bool(s.source_field), "edge lists, with --source-field")
AUTOGRAD = Condition(lambda s: s.engine == "autograd", "--engine autograd")
NEGATIVES = Condition(lambda s: s.negative > 0, "negative sampling, with --negative above 0")
WARM_START = Condition(lambda s: bool(s.init_from), "--init-from")


def setting(
    stage: str,
    default: Any,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    least: float = -math.inf,
    most: float = math.inf,
    needs: Condition | None = None,
) -> Any:
    """Declares a field of `Settings`. `stage` is the first stage whose output depends on it."""
    rules = {"choices": choices, "least": least, "most": most, "needs": needs}
    return field(default=default, metadata={"stage": stage, "help": help, **rules})


def text_rule(stage: str, help: str) -> Any:
    return setting(stage, True, help, needs=RAW_TEXT)


@dataclass(frozen=True)
class Settings:
    """The value of every setting. Build one with `Settings.of`, which checks it."""

    encoding: str = setting("read", "", "encoding of the input; detected for each file if unset")
    text_field: str = setting("read", "", "column, or dotted JSON path, that holds the text")
    pretokenized: bool = setting("read", False, "a sequence a line, split on whitespace, as it is")
    lists: str = setting(
        "read", "auto", "what a column's lists hold: texts to cut, or tokens to keep",
        choices=("auto", "text", "tokens"), needs=NOT_ROWS,
    )  # fmt: skip
    user_field: str = setting("read", "", "column of an event log that says who", needs=EVENTS)
    item_field: str = setting("read", "", "column of an event log that holds the item")
    time_field: str = setting("read", "", "column of an event log that says when", needs=EVENTS)
    time_format: str = setting("read", "", "strptime pattern for ambiguous times", needs=EVENTS)
    session_gap: str = setting("read", "", "pause that ends a session, such as 30m", needs=EVENTS)
    source_field: str = setting("read", "", "column of an edge list where an edge starts")
    target_field: str = setting("read", "", "column where an edge ends", needs=EDGES)
    directed: bool = setting("read", False, "walk edges one way only", needs=EDGES)
    walks: int = setting("read", 10, "random walks from each node", least=1, needs=EDGES)
    walk_length: int = setting("read", 40, "nodes in a walk", least=2, needs=EDGES)

    strip_html: bool = text_rule("clean", "remove HTML tags and decode entities")
    strip_urls: bool = text_rule("clean", "remove URLs")
    strip_emails: bool = text_rule("clean", "remove e-mail addresses")
    strip_controls: bool = text_rule("clean", "remove control and zero-width characters")
    strip_mojibake: bool = text_rule("clean", "repair or remove wrongly decoded text")
    fold_width: bool = text_rule("clean", "fold full-width and other compatibility forms")
    fold_case: bool = text_rule("clean", "lower-case")
    opencc: str = setting(
        "clean", "none", "Traditional-to-Simplified profile",
        choices=OPENCC_PROFILES, needs=RAW_TEXT,
    )  # fmt: skip

    dedup: str = setting(
        "dedup", "near", "which repeated paragraphs to drop",
        choices=("none", "exact", "near"), needs=RAW_TEXT,
    )  # fmt: skip

    segmenter: str = setting(
        "segment", "rjieba", "how to cut Chinese into words",
        choices=("rjieba", "jieba", "char"), needs=RAW_TEXT,
    )  # fmt: skip
    user_dict: str = setting("segment", "", "file of terms, in jieba's format", needs=RAW_TEXT)
    stop_words: str = setting("segment", "", "file of words to drop, one a line", needs=RAW_TEXT)
    split_sentences: bool = text_rule("segment", "end a sentence at its punctuation")
    drop_symbols: bool = text_rule("segment", "drop punctuation and other bare symbols")
    drop_numbers: bool = text_rule("segment", "drop bare numbers")

    phrases: bool = setting(
        "phrases",
        False,
        "join terms that the segmenter splits; on for raw text, unless --max-vocab",
        needs=RAW_TEXT,
    )

    min_count: int = setting("count", 5, "drop words seen fewer times", least=0)
    max_vocab: int = setting("count", 0, "keep this many most frequent words; 0 for all", least=0)

    window: int = setting(
        "emit",
        5,
        "reach to each side, 0 for the whole sequence; fitted if unset",
        least=0,
        most=2**16,
    )
    fixed_window: bool = setting("emit", False, "always use the whole window, not a drawn part")
    negative: int = setting(
        "emit", 5, "negatives a record; fitted if unset, or 0 with --hs", least=0, most=1024
    )
    ns_exponent: float = setting(
        "emit",
        0.75,
        "negatives follow count to this power; fitted if unset",
        least=-4,
        most=4,
        needs=NEGATIVES,
    )
    sample: float = setting(
        "emit", 3e-4, "subsampling threshold, 0 for none; fitted if unset", least=0, most=1
    )
    epochs: int = setting("emit", 5, "passes over the corpus", least=1)
    seed: int = setting("emit", 1, "seed of every random draw", least=0, most=2**63 - 1)
    records: str = setting(
        "emit", "stored", "write records as Parquet, or draw them while training",
        choices=("stored", "live"),
    )  # fmt: skip

    model: str = setting("train", "skipgram", "architecture", choices=("skipgram", "cbow"))
    vector_size: int = setting("train", 100, "dimensions", least=1, most=2**14)
    hs: bool = setting("train", False, "use hierarchical softmax")
    alpha: float = setting(
        "train", 0.06, "first learning rate; fitted to the model and corpus if unset", least=1e-12
    )
    min_alpha: float = setting("train", 1e-4, "last learning rate", least=0)
    engine: str = setting("train", "fused", "what computes updates", choices=("fused", "autograd"))
    optimizer: str = setting("train", "sgd", "optimiser", choices=("sgd", "adam"), needs=AUTOGRAD)
    batch_size: int = setting(
        "train", 256, "records a step; fitted if unset", least=1, needs=AUTOGRAD
    )
    deterministic: bool = setting("train", False, "the same vectors, bit for bit, on every run")
    init_from: str = setting("train", "", "model or vector file to start from")
    freeze: bool = setting("train", False, "train only the new words", needs=WARM_START)

    vectors: str = setting(
        "export", "blend", "table to export; fitted if unset: refined for raw text",
        choices=("refined", "blend", "input", "output", "sum", "concat"),
    )  # fmt: skip
    subwords: bool = setting(
        "export", False, "learn from how words are spelt; on for raw text", needs=NOT_IDS
    )
    unk: bool = setting("export", False, "add an <UNK> row")

    max_drift: float = setting(
        "release", 0.25, "hold a release whose frequent words moved by more, as 1 - cosine", least=0
    )
    max_score_drop: float = setting("release", 0.02, "or whose scores fell by more", least=0)
    keep: int = setting("release", 5, "releases to keep", least=2)
    settle: float = setting("release", 1.0, "seconds for which a file must not change", least=0)

    # These say how to run, not what to compute, so a folder does not remember them.
    workers: int = setting("run", 0, "processes or threads; 0 for what fits", least=0, most=4096)
    device: str = setting("run", "auto", "where to train", choices=("auto", "cpu", "cuda"))
    nproc: int = setting("run", 1, "training processes to start on this machine", least=1)
    checkpoint_every: float = setting("run", 60.0, "seconds between checkpoints", least=0)
    watch_words: str = setting("run", "", "comma-separated words whose neighbours each epoch shows")
    runner: str = setting(
        "run", "local", "where Beam runs", choices=("local", "flink", "dataflow")
    )  # fmt: skip

    given: frozenset[str] = frozenset()  # the settings that the user chose

    @classmethod
    def of(cls, chosen: Mapping[str, Any], remembered: Mapping[str, Any] | None = None) -> Self:
        """Lays `chosen` over `remembered` over the defaults, and checks the result.

        Choosing None returns a setting to its default.
        """
        layered = {**(remembered or {}), **chosen}
        values = {k: checked(k, v) for k, v in layered.items() if v is not None}
        settings = cls(**values, given=frozenset(values))._with_implied_defaults()
        for name in values:
            needs = FIELDS[name].metadata["needs"]
            if needs is None or needs.holds(settings):
                continue
            if name not in chosen:  # left over from a run with other settings
                return cls.of(chosen, {k: v for k, v in values.items() if k != name})
            if (name, values[name]) not in _TRUE_OF_SEQUENCES:
                raise UserError(f"{flag(name)} applies only to {needs.wording}. Leave it out.")
        settings._check_combinations()
        return settings

    def with_defaults(self, **defaults: Any) -> Self:
        """Replaces the defaults of these settings, leaving what the user chose."""
        return replace(self, **{k: v for k, v in defaults.items() if k not in self.given})

    def stored(self, names: Iterable[str]) -> dict[str, Any]:
        """The values as they are stored and compared: URLs are without their secrets."""
        return public_values({name: getattr(self, name) for name in names})

    def of_stages(self, *stages: str) -> dict[str, Any]:
        return self.stored(names_of(*stages))

    def to_remember(self) -> dict[str, Any]:
        """The settings that the folder keeps for later commands.

        A limit that was raised to let one release through is left out, so it binds the next.
        """
        gate = ("max_drift", "max_score_drop")
        opened = {name for name in gate if getattr(self, name) > FIELDS[name].default}
        lasting = self.given - opened - {*names_of("run")}
        return self.stored(sorted(lasting))

    @property
    def is_raw_text(self) -> bool:
        return not (self.pretokenized or self.item_field or self.source_field)

    @property
    def worker_count(self) -> int:
        return self.workers or default_workers()

    def exporting(self, *, raw_text: bool) -> Self:
        """With the export's defaults. Only reading shows that a table holds tokens, and no text."""
        is_text = raw_text or ("subwords" in self.given and self.subwords)
        vectors = "refined" if is_text else "input" if self.hs else "blend"
        is_plain = "vectors" in self.given and self.vectors != "refined"
        return self.with_defaults(
            vectors="input" if self.init_from else vectors, subwords=raw_text and not is_plain
        )

    def _with_implied_defaults(self) -> Self:
        """The defaults that follow from other settings."""
        return self.exporting(raw_text=self.is_raw_text).with_defaults(
            # Phrases would take the places of words under a cap, and `char` asks for no words.
            phrases=self.is_raw_text and not self.max_vocab and self.segmenter != "char",
            negative=0 if self.hs else self.negative,
        )

    def _check_combinations(self) -> None:
        kinds = [
            flag(n) for n in ("pretokenized", "item_field", "source_field") if getattr(self, n)
        ]
        mistakes = {
            f"{' and '.join(kinds)} describe different inputs. Keep one.": len(kinds) > 1,
            "An event log needs --user-field, --item-field and --time-field. Give all three.": (
                self.item_field and not (self.user_field and self.time_field)
            ),
            "An edge list needs --source-field and --target-field. Give both.": (
                self.source_field and not self.target_field
            ),
            "--text-field does not apply to event logs or edge lists. Leave it out.": (
                self.text_field and (self.item_field or self.source_field)
            ),
            "--negative 0 leaves nothing to learn from. Raise it, or add --hs.": (
                self.negative == 0 and not self.hs
            ),
            "--min-alpha is above --alpha, so the learning rate would rise. Lower it.": (
                {"alpha", "min_alpha"} <= self.given and self.min_alpha > self.alpha
            ),
            "Words have no output vectors without negative sampling. Use --vectors input.": (
                self.negative == 0 and self.vectors not in ("input", "refined")
            ),
            "--freeze keeps only the input table unchanged. Use --vectors input.": (
                self.freeze and self.vectors != "input"
            ),
        }
        for message, made in mistakes.items():
            if made:
                raise UserError(message)


FIELDS = {spec.name: spec for spec in fields(Settings) if spec.metadata}
# Sequences go without these anyway, so asking for that is no mistake.
_TRUE_OF_SEQUENCES = {("dedup", "none"), ("phrases", False), ("subwords", False)}


def names_of(*stages: str) -> list[str]:
    return [name for name, spec in FIELDS.items() if spec.metadata["stage"] in stages]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def as_flags(values: Mapping[str, Any]) -> str:
    """The settings as one would type them."""
    return " ".join(
        flag(name if value else f"no_{name}")
        if isinstance(value, bool)
        else f"{flag(name)} {shlex.quote(str(value))}"
        for name, value in values.items()
    )


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value that it holds, and a path object as a string."""
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    return value.item() if getattr(value, "shape", None) == () else value


def checked(name: str, value: Any) -> Any:
    """`value` as the setting's own type, unless it is of another type or out of range."""
    if name not in FIELDS and isinstance(value, dict):
        raise UserError(f"Settings go at the top level of the file. Remove the [{name}] heading.")
    if name not in FIELDS:
        close = difflib.get_close_matches(name, FIELDS, n=1)
        remedy = f"Did you mean {close[0]}?" if close else "`w2v run --help` lists them."
        raise UserError(f"There is no setting named {name}. {remedy}")
    kind, rules = type(FIELDS[name].default), FIELDS[name].metadata
    value = plain(value)
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        expected = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        raise UserError(f"{flag(name)} must be {expected[kind]}, not {value!r}.")
    if rules["choices"] and value not in rules["choices"]:
        raise UserError(f"{flag(name)} must be one of {', '.join(rules['choices'])}, not {value}.")
    if isinstance(value, float) and not math.isfinite(value):
        raise UserError(f"{flag(name)} must be a finite number, not {value}.")
    if kind in (int, float) and not rules["least"] <= value <= rules["most"]:
        bound = (
            f"at least {rules['least']}" if value < rules["least"] else f"at most {rules['most']}"
        )
        raise UserError(f"{flag(name)} must be {bound}, not {value}.")
    return value
