"""The model as a plain `nn.Module`: the one to change, and the reference for the fused kernels."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.functional import logsigmoid
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from w2v_core.config import Settings
from w2v_core.records.sampler import Draw
from w2v_core.records.stored import StoredDraw
from w2v_core.train.arrays import CPU
from w2v_core.train.dataset import Batch, RecordDataset, as_tensors
from w2v_core.train.engines.base import Engine, Loss, learning_rates
from w2v_core.train.epochs import EpochSource
from w2v_core.train.order import Schedule, Span
from w2v_core.train.replicas.groups import group_for, process_rank
from w2v_core.train.tables import Tables, require_memory


class Word2VecModule(nn.Module):
    def __init__(self, tables: Tables, settings: Settings, sparse: bool) -> None:
        super().__init__()
        self.cbow, self.hierarchical = settings.model == "cbow", settings.hs
        self.inputs = nn.Embedding.from_pretrained(tables.inputs, freeze=False, sparse=sparse)
        self.outputs = nn.Embedding.from_pretrained(tables.outputs, freeze=False, sparse=sparse)
        self.trainable = tables.trainable
        self.paths = [torch.from_numpy(array).to(tables.device) for array in tables.paths]

    def forward(
        self, context: Tensor, offsets: Tensor, targets: Tensor, negatives: Tensor
    ) -> Tensor:
        """The loss of each prediction."""
        lengths = offsets.diff()
        record = torch.repeat_interleave(lengths)  # of each context word
        hidden = self.inputs(context)
        if self.trainable is not None:  # the same values, with their gradients scaled
            hidden = hidden.detach() + self.trainable[context, None] * (hidden - hidden.detach())
        rows, signs = self.labelled_rows(targets, negatives)
        outputs = self.outputs(rows)
        if self.cbow:
            total = hidden.new_zeros(len(targets), hidden.shape[1]).index_add(0, record, hidden)
            # The mean's value with the sum's gradient: word2vec.c gives each word the whole error.
            hidden = total + (total / lengths[:, None] - total).detach()
        else:
            outputs, signs = outputs.index_select(0, record), signs[record]
        scores = (outputs * hidden[:, None]).sum(dim=2)
        return -(logsigmoid(signs * scores) * signs.abs()).sum(dim=1)

    def labelled_rows(self, targets: Tensor, negatives: Tensor) -> tuple[Tensor, Tensor]:
        """Each record's output rows, with +1 or -1 for the side to push them to, or 0 to pad."""
        rows, signs = [], []
        if negatives.shape[1]:
            rows += [targets[:, None], negatives]
            signs += [torch.ones_like(rows[0]), -torch.ones_like(negatives)]
        if self.hierarchical:
            offsets, nodes, branches = self.paths
            first, last = offsets[targets, None], offsets[targets + 1, None] - 1
            depth = int((last - first).max()) + 1 if len(targets) else 1
            steps = first + torch.arange(depth, device=first.device)
            rows.append(nodes[steps.minimum(last)])
            signs.append(branches[steps.minimum(last)] * (steps <= last))
        return torch.cat(rows, dim=1), torch.cat(signs, dim=1)


def extra_copies(settings: Settings, device: str) -> int:
    """More copies of the tables: Adam's two moments, a dense gradient and DDP's bucket."""
    return 2 * (settings.optimizer == "adam") + 2 * (not _is_sparse(device))


def _is_sparse(device: str) -> bool:
    """Gloo all-reduces sparse gradients. NCCL, in torch's released builds, refuses them."""
    return process_rank()[1] == 1 or device == CPU


class AutogradEngine(Engine):
    """An ordinary PyTorch loop: a `DataLoader`, an optimiser and, on several ranks, DDP."""

    synchronous = True
    dataset: RecordDataset

    def __init__(self, tables: Tables, source: EpochSource, threads: int) -> None:
        dataset = RecordDataset(source.corpus, source.settings, source.stored, source.coverage)
        super().__init__(tables.as_tensors(), dataset)
        torch.set_num_threads(threads)
        _, self._ranks = process_rank()
        sparse, copies = _is_sparse(tables.device), extra_copies(self.settings, tables.device)
        rows = len(tables.inputs) + len(tables.outputs)
        require_memory(copies * rows, tables.inputs.shape[1], tables.device)
        self.module = Word2VecModule(self.tables, self.settings, sparse)
        self._model: nn.Module = self.module
        if self._ranks > 1:
            group = group_for(tables.device)
            self._model = DistributedDataParallel(self.module, process_group=group)
        adam = torch.optim.SparseAdam if sparse else torch.optim.Adam
        optimizer = adam if self.settings.optimizer == "adam" else torch.optim.SGD
        self._optimizer = optimizer(list(self.module.parameters()), lr=self.settings.alpha)
        if self.settings.optimizer == "adam":  # made now, so that resuming has somewhere to copy to
            for table in self.module.parameters():
                moments = {name: torch.zeros_like(table) for name in ("exp_avg", "exp_avg_sq")}
                step = torch.zeros((), dtype=torch.float32)
                self._optimizer.state[table] = {"step": step, **moments}
        self._batch_size = self.settings.with_defaults(batch_size=self._safe_batch()).batch_size
        # No workers: drawing records takes far less time than training on them. A loader draws a
        # seed for each pass, and with its own generator it leaves the program's untouched.
        self._loader = DataLoader(dataset, batch_size=None, generator=torch.Generator())

    def start_epoch(self, schedule: Schedule, rank: int) -> None:
        self.dataset.resume(schedule, rank)
        self._batches = iter(self._loader)

    def train_round(self, spans: Sequence[Span], alphas: tuple[float, float]) -> list[Loss]:
        # The loader yields the batches that `spans` names, one for each. A rank that has run out
        # gets the dataset's empty batch, and so still takes part in DDP's last steps.
        rates = learning_rates([1] * max(len(spans), 1), alphas)
        return [self._train_batch(next(self._batches), alpha) for alpha in rates]

    def learn(self, draw: Draw | StoredDraw, batches: range, alpha: float) -> Loss:
        return self._train_batch(as_tensors(draw.records(batches)), alpha)

    def state(self) -> dict[str, Tensor]:
        moments = {
            f"{table}.{name}": value
            for table, parameter in self.module.named_parameters()
            for name, value in self._optimizer.state[parameter].items()
        }
        return super().state() | moments

    def _train_batch(self, batch: Batch, alpha: float) -> Loss:
        """A batch has many thousands of records, so it is cut into steps of --batch-size."""
        device = self.tables.device
        context, offsets, targets, negatives = (t.to(device).long() for t in batch.values())
        steps = torch.tensor(-(-len(targets) // self._batch_size))
        if self._ranks > 1:  # DDP needs every rank in every step
            dist.all_reduce(steps, dist.ReduceOp.MAX)
        self._optimizer.param_groups[0]["lr"] = alpha
        total, predictions = torch.zeros((), dtype=torch.float64, device=device), 0
        bounds = np.linspace(0, len(targets), int(steps) + 1).astype(int).tolist()
        words = batch["offsets"][bounds].tolist()  # where each step's context starts
        for (start, stop), (first, last) in zip(pairwise(bounds), pairwise(words), strict=True):
            losses = self._model(
                context[first:last], offsets[start : stop + 1] - first,
                targets[start:stop], negatives[start:stop],
            )  # fmt: skip
            self._optimizer.zero_grad()
            # A sum, as in word2vec, so that alpha means the same; DDP divides by the ranks.
            (losses.sum() * self._ranks).backward()
            self._optimizer.step()
            total += losses.detach().sum(dtype=torch.float64)
            predictions += len(losses)
        return Loss(total, predictions)

    def _safe_batch(self) -> int:
        """SGD adds up a row's gradients within a batch, so the busiest row limits the batch."""
        if self.settings.optimizer == "adam":
            return 1024
        traffic = self.traffic
        busiest = max(
            traffic.context_fractions.max() * traffic.context,
            traffic.outputs.max() / traffic.records,
        )
        return int(np.clip(2 / (self.settings.alpha * busiest * self._ranks), 1, 1024))
