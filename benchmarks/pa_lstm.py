"""Time pa-lstm beside a plain version of it: torch's own modules in float32, on shuffled batches of 50.

python benchmarks/pa_lstm.py FILE [--pairs N] [--stanza-dir FOLDER]

Both have the same sizes, frozen word vectors and Adam, and run on one thread. The plain version is timed with padded
and with packed sequences, and is given its inputs ready numbered, while our prediction includes that work.
Prediction is brief, so its time is the median of three runs.
"""

import argparse
import statistics
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from dist_kbp.evaluation.tables import table_text
from dist_kbp.models.pairs.network import Batch, collate
from dist_kbp.models.pairs.words import PIECES, POSITIONS
from dist_kbp.training.pairs.job import Data, Run
from dist_kbp.training.pairs.lesson import Options
from dist_kbp.training.pairs.networks import FAST, new_word_network
from dist_kbp.training.pairs.trainer import PairTrainer


class Plain(nn.Module):
    def __init__(self, words: int, tags: int, classes: int, packs: bool) -> None:
        super().__init__()
        self.packs, self.drop = packs, nn.Dropout(0.5)
        self.words = nn.Embedding(words, 300).requires_grad_(False)
        self.tags, self.positions = nn.ModuleList(nn.Embedding(99, 30) for _ in range(tags)), nn.Embedding(201, 30)
        self.lstm = nn.LSTM(300 + 30 * tags, 200, 2, batch_first=True, dropout=0.5)
        self.w_h, self.w_q, self.w_p = nn.Linear(200, 200), nn.Linear(200, 200), nn.Linear(60, 200)
        self.v, self.classify = nn.Linear(200, 1), nn.Linear(200, classes)

    def forward(self, batch: Batch) -> Tensor:
        tags = [table(batch.ids[..., column]) for column, table in enumerate(self.tags, 1)]
        x = self.drop(torch.cat([self.words(batch.ids[..., PIECES.start]), *tags], -1))
        if self.packs:
            h = pad_packed_sequence(self.lstm(pack_padded_sequence(x, batch.lengths, True, False))[0], True)[0]
        else:
            h = self.lstm(x)[0]
        q, h = self.drop(h[torch.arange(len(h)), batch.lengths - 1]), self.drop(h)
        u = self.w_h(h) + self.w_q(q)[:, None] + self.w_p(self.positions(batch.ids[..., POSITIONS]).flatten(2))
        a = self.v(u.tanh())[..., 0].masked_fill(batch.padding, -torch.inf).softmax(-1)
        return self.classify((a[:, None] @ h)[:, 0])


def seconds(work: Callable[[], object], runs: int = 1) -> float:
    return statistics.median(timeit.repeat(work, timer=time.process_time, repeat=runs, number=1))


def plainly(network: Plain, batches: list[Batch]) -> tuple[float, float]:
    optimizer = torch.optim.Adam(own for own in network.parameters() if own.requires_grad)

    def train() -> None:
        for batch in batches:
            nn.functional.cross_entropy(network(batch), torch.zeros_like(batch.lengths)).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5)
            optimizer.step()
            optimizer.zero_grad()

    training = seconds(train)
    with torch.no_grad():
        return training, seconds(lambda: [network.eval()(batch).softmax(-1) for batch in batches], runs=3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--pairs", type=int, default=5000)
    parser.add_argument("--stanza-dir", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    data = Data.read([options.file], None, ["pa-lstm"], options.stanza_dir)
    lesson = Run("pa-lstm", data, Options(sample=options.pairs), Path()).lesson(Path())
    ours, instances = new_word_network(lesson).cpu(), [pair.instance for pair in lesson.train]
    encoded = ours.encode(instances)
    batches = [collate(encoded[start : start + 50], torch.device("cpu")) for start in range(0, len(encoded), 50)]
    sizes = len(ours.vectors), len(ours.tags), len(ours.membership)
    times = {name: plainly(Plain(*sizes, name == "packed"), batches) for name in ("packed", "padded")}
    trainer = PairTrainer(ours, lesson, FAST)
    own = (
        seconds(lambda: [trainer.step(rows, step, len(batches)) for step, rows in enumerate(trainer.batches(0))]),
        seconds(lambda: ours.predict(instances), runs=3),
    )
    rows = [
        {"pairs a CPU second": name, "training": round(len(encoded) / one), "prediction": round(len(encoded) / other)}
        for name, (one, other) in ({f"plain, {name}": both for name, both in times.items()} | {"ours": own}).items()
    ]
    print(table_text(rows))


if __name__ == "__main__":
    main()
