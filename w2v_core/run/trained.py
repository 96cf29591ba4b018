"""What training commits, and the vectors that are exported from it. Loads no trainer."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from w2v_core.config import Settings
from w2v_core.errors import UserError
from w2v_core.records.vocabulary import Vocabulary
from w2v_core.store.arrays import Npy, from_npy
from w2v_core.store.files import Store
from w2v_core.store.manifest import About, Manifest, PartWriter
from w2v_core.text.phrasebook import JOINED_SHARE, spelling
from w2v_core.text.rules import TextRules
from w2v_core.vectors.keyed_vectors import KeyedVectors
from w2v_core.vectors.refine import merged, refine
from w2v_core.vectors.subwords import Subwords, assumed_counts
from w2v_core.vectors.table import UNKNOWN_KEY

# How much of a word's output vector goes into its blend. More costs Skip-gram word similarity.
OUTPUT_WEIGHT = {"skipgram": 0.5, "cbow": 1.0}


def word_vectors(inputs: np.ndarray, outputs: np.ndarray, which: str, model: str) -> np.ndarray:
    """The table that --vectors names. Rows of `outputs` past the words' are Huffman nodes."""
    if which == "input":
        return inputs
    outputs = outputs[: len(inputs)]
    if which == "refined":  # as far as that goes without the words and their counts
        return merged(inputs, outputs)
    if which == "blend":
        blend = inputs + OUTPUT_WEIGHT[model] * outputs
        blend -= blend.mean(axis=0, dtype=np.float64)  # what all words share inflates every cosine
        return blend
    if which == "concat":
        return np.hstack([inputs, outputs])
    return outputs if which == "output" else inputs + outputs


def committed(store: Store) -> Manifest:
    manifest = Manifest.load(store, "train")
    if manifest is None:
        raise UserError(f"{store.url} has not been trained. Run `w2v train` on it first.")
    return manifest


def rules_of(store: Store, manifest: Manifest) -> TextRules | None:
    rules = json.loads(store.read(manifest.parts[0].files["rules.json"]))
    return TextRules.from_json(rules) if rules else None


@dataclass(frozen=True)
class Trained:
    """Stands alone, so it can be exported whatever has since happened to the corpus."""

    key: str
    vocabulary: Vocabulary
    inputs: np.ndarray
    outputs: np.ndarray
    rules: TextRules | None
    settings: dict[str, Any]  # all of them, with fitted defaults as they were chosen
    history: dict[str, Any]  # the fields of `w2v_core.train.state.State`
    sources: list[str]  # checksums of the token shards that it has seen

    def commit(self, store: Store) -> None:
        writer = PartWriter(store, "train", self.key)
        writer.write("vocabulary.parquet", self.vocabulary.to_bytes())
        tables = {"inputs.npy": Npy(self.inputs), "outputs.npy": Npy(self.outputs)}
        with ThreadPoolExecutor() as pool:
            list(pool.map(writer.write, tables, tables.values()))
        writer.write("rules.json", json.dumps(self.rules and self.rules.to_json()).encode())
        writer.part.files = dict(sorted(writer.part.files.items()))  # whichever finished first
        writer.count({"tokens read": round(self.history["tokens"])})
        about: About = {"settings": self.settings, "history": self.history, "sources": self.sources}
        Manifest("train", [writer.part], about).commit(store)

    @classmethod
    def load(cls, store: Store) -> Self:
        manifest = committed(store)
        (part,) = manifest.parts
        inputs, outputs = (
            from_npy(store.read(file), f"{store.url}/{file.name}")
            for file in (part.files["inputs.npy"], part.files["outputs.npy"])
        )
        return cls(
            part.key,
            Vocabulary.from_bytes(store.read(part.files["vocabulary.parquet"])),
            inputs,
            outputs,
            rules_of(store, manifest),
            manifest.about["settings"],
            manifest.about["history"],
            manifest.about["sources"],
        )

    def keyed_vectors(self, settings: Settings) -> KeyedVectors:
        """The vectors that the export settings ask for."""
        if settings.vectors not in ("input", "refined") and not self.settings["negative"]:
            raise UserError("It was trained without negative sampling. Use --vectors input.")
        table = word_vectors(self.inputs, self.outputs, settings.vectors, self.settings["model"])
        words, counts = self.vocabulary.words, self.vocabulary.counts
        subwords = Subwords.fit(words, table, counts) if settings.subwords else None
        if settings.vectors == "refined":
            phrases = set(map(spelling, self.rules.phrasebook.phrases if self.rules else ()))
            is_phrase = np.fromiter(map(phrases.__contains__, words), bool, len(words))
            trained_on = np.where(is_phrase, counts * JOINED_SHARE, assumed_counts(counts))
            subwords = refine(table, words, trained_on, subwords, is_phrase)
        vectors = KeyedVectors.from_distinct(words, table, counts, self.rules)
        vectors.subwords = subwords
        if settings.unk:  # an unknown word is most like the rarest known ones
            vectors.add_vector(UNKNOWN_KEY, table[len(table) * 9 // 10 :].mean(axis=0))
        return vectors
