"""The stages as Beam transforms, for a pipeline of your own. docs/transforms.md has the manual.

sentences = lines | Clean() | Deduplicate() | Segment()
vocabulary = sentences | CountWords() | BuildVocabulary()
sentences | Encode(vocabulary) | EmitRecords() | WriteRecords("run")
"""

from pipelines.transforms.dedup import Deduplicate
from pipelines.transforms.records import EmitRecords, RecordShard
from pipelines.transforms.text import Clean, Segment
from pipelines.transforms.vocabulary import BuildVocabulary, CountWords, Encode
from pipelines.transforms.write import WriteRecords
from w2v_core.records.vocabulary import Vocabulary

__all__ = [
    "BuildVocabulary",
    "Clean",
    "CountWords",
    "Deduplicate",
    "EmitRecords",
    "Encode",
    "RecordShard",
    "Segment",
    "Vocabulary",
    "WriteRecords",
]
