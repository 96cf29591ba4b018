"""The dataflow of deduplication. Signatures are shuffled, and text only where they match.

sign → by bucket: pair up → by original: fetch its text → by copy: compare, and decide
"""

from functools import partial

from pipelines.stages.dedup.matching import pair_up, send_originals, send_signatures
from pipelines.stages.dedup.signatures import sign
from pipelines.stages.dedup.verdicts import write_verdicts
from pipelines.stages.stage import Job, bundles, checksums, partitions_for
from w2v_core.store.files import StoredFile, fingerprint
from w2v_core.store.manifest import Manifest


def deduplicate(job: Job, texts: list[StoredFile]) -> Manifest:
    """A part for each shard of `texts`, or none if nothing is to be removed."""
    texts = texts if job.settings.dedup != "none" else []
    near = job.settings.dedup == "near"
    tasks = [(fingerprint(text.checksum, near), text) for text in texts]
    signed = job.map("signatures", partial(sign, near), tasks, {}).files()
    steps = (
        partial(send_signatures, job.store, partitions_for(len(signed))),
        pair_up,
        partial(send_originals, job.store, texts),
        partial(write_verdicts, texts),
    )
    key, about = fingerprint(checksums(signed)), {"settings": job.settings.of_stages("dedup")}
    return job.shuffle("dedup", bundles(list(enumerate(signed))), steps, key, len(signed), about)
