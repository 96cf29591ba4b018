"""Trains a model of your own on a run folder's records, with DistributedDataParallel.

w2v prepare corpus/ -o run
torchrun --standalone --nproc-per-node 2 examples/own_model.py run vectors.txt
"""

import argparse

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.functional import softplus
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader

from w2v_core import KeyedVectors
from w2v_core.train.dataset import RecordDataset


class Model(nn.Module):
    """CBOW with a bias for each target."""

    def __init__(self, words: int, size: int) -> None:
        super().__init__()
        self.inputs = nn.EmbeddingBag(words, size, include_last_offset=True)
        self.outputs, self.biases = nn.Embedding(words, size), nn.Embedding(words, 1)
        for table in self.parameters():
            nn.init.normal_(table, std=1 / size)

    def forward(
        self, context: Tensor, offsets: Tensor, targets: Tensor, negatives: Tensor
    ) -> Tensor:
        """The loss of each record."""
        hidden = self.inputs(context, offsets)
        candidates = torch.column_stack([targets, negatives])
        scores = (self.outputs(candidates) @ hidden[:, :, None] + self.biases(candidates))[..., 0]
        return softplus(-scores[:, 0]) + softplus(scores[:, 1:]).sum(dim=1)


def main(folder: str, output: str) -> None:
    dist.init_process_group("gloo")
    dataset = RecordDataset.from_folder(folder)
    loader = DataLoader(dataset, batch_size=None, num_workers=2, persistent_workers=True)
    model = DistributedDataParallel(Model(len(dataset.words), size=64))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    for epoch in range(dataset.settings.epochs):
        dataset.set_epoch(epoch)
        totals = torch.zeros(2, dtype=torch.float64)
        for batch in loader:
            losses = model(**batch)
            optimizer.zero_grad()
            # A batch may be empty. It must not be skipped, or the other ranks would wait for ever.
            (losses.sum() / max(len(losses), 1)).backward()
            optimizer.step()
            totals += torch.tensor([losses.sum().item(), len(losses)])
        dist.all_reduce(totals)
        if dist.get_rank() == 0:
            loss, records = totals.tolist()
            print(f"epoch {epoch + 1}: {records:.0f} records, loss {loss / records:.3f}")

    if dist.get_rank() == 0:
        vectors = model.module.inputs.weight.numpy(force=True)
        KeyedVectors.from_arrays(dataset.words, vectors).save_word2vec_format(output)
    dist.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", help="made by `w2v prepare`")
    parser.add_argument("output", help="where to save the vectors, in word2vec's text format")
    main(**vars(parser.parse_args()))
