"""Where one core's time goes, and how near the encoder is to the core's peak 8-bit rate.

python benchmarks/stages.py CORPUS... [--words N] [--model FOLDER]
"""

import argparse
import tempfile
import time
import timeit
from collections import Counter
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from speed import write_sample

from dist_kbp.corpus.inputs import read_documents
from dist_kbp.extract.extractor import Extractor
from dist_kbp.extract.reader import Reader
from dist_kbp.models.config import DEFAULT_MODEL, WEIGHTS_FILE
from dist_kbp.models.onnx_runtime import integer_product
from dist_kbp.models.predictor import Predictor


def peak() -> float:
    """Multiplications a second in a product that is large, but stays in the cache."""
    size = 512
    multiply, rows = integer_product(size), np.ones((size, size), np.uint8)
    return size**3 / min(timeit.repeat(lambda: multiply(rows), number=1, repeat=200))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--words", type=int, default=200_000)
    parser.add_argument("--model", type=Path, default=DEFAULT_MODEL)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        words = write_sample(options.corpora, options.words, sample := Path(scratch, "sample.jsonl"))
        documents = list(read_documents([str(sample)]))
    predictor, spent, pieces = Predictor.load(options.model, threads=1), Counter(), []
    extract, run = Extractor(Reader.of(predictor)), predictor.runtime.run
    extract(documents[:3])  # Loads the gazetteers.

    def timed(stage: str, *inputs: np.ndarray) -> object:
        started, outputs = time.process_time(), run(stage, *inputs)
        spent[stage] += time.process_time() - started
        pieces.append(inputs[0].size if stage == "pieces" else 0)
        return outputs

    predictor.runtime.run = timed
    started = time.process_time()
    for start in range(0, len(documents), 30):
        extract(documents[start : start + 30])
    total = time.process_time() - started
    spent["outside the model"] = total - spent.total()
    print(f"{words / total:,.0f} words a second:", ", ".join(f"{k} {v / total:.1%}" for k, v in spent.items()))
    stored = load_file(options.model / WEIGHTS_FILE)
    weights = sum(tensor.size for name, tensor in stored.items() if ".layers." in name and tensor.dtype == np.int8)
    rate, best = weights * sum(pieces) / spent["pieces"], peak()
    print(f"The encoder makes {rate / 1e9:.0f} billion 8-bit multiplications a second, of {best / 1e9:.0f} at most")


if __name__ == "__main__":
    main()
