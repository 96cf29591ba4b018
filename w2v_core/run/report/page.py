"""Fills the report's template. Jinja escapes every value, so corpus text stays text."""

import base64
import hashlib
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined

from w2v_core.config import flag, names_of
from w2v_core.run.experiments import Experiment, ExperimentLog, comparison
from w2v_core.run.report.charts import frequency_chart, training_charts
from w2v_core.run.report.words import explorer_data
from w2v_core.run.trained import Trained
from w2v_core.store.files import Store
from w2v_core.store.manifest import Manifest
from w2v_core.system.urls import public
from w2v_core.vectors.table import VectorTable

DROPPED = "dropped: "  # how the name of such a counter begins


class Stage(NamedTuple):
    name: str
    counts: dict[str, int]
    dropped: dict[str, int]  # by reason


def render_report(
    corpus: Store,
    stages: Iterable[str],
    trained: Trained,
    vectors: VectorTable,
    experiment: Experiment,
    chosen: Sequence[str],
    map_size: int,
    seed: int,
) -> str:
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined,
        trim_blocks=True, lstrip_blocks=True,
    )  # fmt: skip
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    templates.filters["commas"] = "{:,}".format
    script = (files(__package__) / "templates/explorer.js").read_text(encoding="utf-8")
    shown_settings = names_of("count", "emit", "train", "export")
    return templates.get_template("report.html").render(
        folder=public(corpus.url) + ("" if experiment.output == "." else f"/{experiment.output}"),
        experiment=experiment,
        settings={flag(k): v for k, v in experiment.settings.items() if k in shown_settings},
        stages=_stages(corpus, stages),
        charts=[
            frequency_chart(trained.vocabulary.counts),
            *training_charts(trained.history["curve"]),
        ],
        log=comparison(ExperimentLog(corpus).all()),
        vector_count=len(vectors),
        explorer=explorer_data(vectors, chosen, map_size, seed),
        seed=seed,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _stages(corpus: Store, names: Iterable[str]) -> list[Stage]:
    stages = []
    for manifest in filter(None, (Manifest.load(corpus, name) for name in names)):
        counters = manifest.counters
        dropped = {k.removeprefix(DROPPED): n for k, n in counters.items() if k.startswith(DROPPED)}
        counts = {k: n for k, n in counters.items() if not k.startswith(DROPPED)}
        if manifest.parts:
            stages.append(Stage(manifest.stage, counts, dropped))
    return stages
