"""Runs pipelines in this process, and makes text for them."""

import random

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

_gathered = []
CHINESE = [
    "北京",
    "经济",
    "发展",
    "酒店",
    "服务",
    "学生",
    "研究",
    "市场",
    "今天",
    "我们",
    "孩子",
    "科学",
    "小米13",
    "A股",
]


def direct_pipeline(*flags):
    """`DirectRunner` would first try to download Prism; this is the runner that it falls to."""
    return beam.Pipeline(FnApiRunner(), PipelineOptions([*flags, "--type_check_additional=all"]))


def gather(element):
    _gathered.append(element)


def outputs(collection):
    """Runs the pipeline, and returns the collection's elements and the counters."""
    _gathered.clear()
    collection | "Gather outputs" >> beam.Map(gather)
    result = collection.pipeline.run()
    result.wait_until_finish()
    counters = {}
    for counter in result.metrics().query()["counters"]:
        name = counter.key.metric.namespace, counter.key.metric.name
        counters[name] = counters.get(name, 0) + counter.committed
    return list(_gathered), counters


def dirty_lines(seed, count=300):
    """Paragraphs with markup, exact copies, near copies and a shared footer."""
    rng = random.Random(seed)
    words = ["".join(rng.choices("abcdefghij", k=rng.randint(3, 8))) for _ in range(400)]

    def sentence():
        if rng.random() < 0.3:
            return "".join(rng.choices(CHINESE, k=12)) + "。"
        return " ".join(rng.choices(words, k=rng.randint(4, 16))).capitalize() + ". "

    footer, lines = " ".join(rng.choices(words, k=40)), []
    while len(lines) < count:
        fresh = "".join(sentence() for _ in range(rng.randint(1, 6)))
        old = rng.choice(lines or [fresh])
        edited = old[: len(old) // 2] + "x" + old[len(old) // 2 + 1 :]
        dirty = f"<p>{fresh}</p> &amp; https://a.org/{len(lines)} ＡＢＣ 3.5"
        lines.append(
            rng.choice([fresh, fresh, old, edited, dirty, f"{fresh} {footer}", "<br>", ""])
        )
    return lines
