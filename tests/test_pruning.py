import shutil
from dataclasses import replace

import pytest
import torch

from dist_kbp.cli import main
from dist_kbp.evaluation.examples import read_examples
from dist_kbp.models.config import DEFAULT_MODEL, ModelConfig
from dist_kbp.models.network import Network
from dist_kbp.models.predictor import Predictor, load_tokenizer
from dist_kbp.models.weights import save_weights
from dist_kbp.training.pruning import prune
from tests.corpora import write_jsonl
from tests.test_model import PASSAGES, scores
from tests.test_training import RECORDS

TOKENIZER = load_tokenizer(DEFAULT_MODEL)
SIZES = {"width": 32, "layers": 1, "heads": 4, "feedforward": 256, "layer_sizes": [], "screened": False}
SMALL = replace(ModelConfig.load(DEFAULT_MODEL), **SIZES)


@torch.no_grad()
def wasteful():
    """Its second head is never read, and the second half of its units repeats the first."""
    torch.manual_seed(0)
    network = Network(SMALL)
    [layer] = network.pieces.encoder.layers
    layer.mix.weight[:, 8:16] = 0
    layer.expand.weight[128:], layer.expand.bias[128:] = layer.expand.weight[:128], layer.expand.bias[:128]
    return network


def test_pruning_drops_what_is_unused_or_repeated_and_changes_no_result(tmp_path):
    stories = [{"text": passage.text, "mentions": [], "relations": []} for passage in PASSAGES]
    network, examples = wasteful(), read_examples(str(write_jsonl(tmp_path / "a.jsonl", stories)), SMALL.slots)
    config, pruned = prune(SMALL, TOKENIZER, network, examples, 0.8)
    assert config.layer_sizes[0][0] == 3 and config.screened
    ids = torch.tensor([TOKENIZER.encode(RECORDS[0]["text"]).ids])
    before, after = (own.eval().pieces.encoder(ids, torch.ones_like(ids)) for own in (network, pruned))
    torch.testing.assert_close(after, before, atol=0.02, rtol=0)


def test_train_keep_gives_a_smaller_model_that_runs(tmp_path, capsys):
    labelled = str(write_jsonl(tmp_path / "train.jsonl", RECORDS))
    SMALL.save(start := shutil.copytree(DEFAULT_MODEL, tmp_path / "start"))
    save_weights(wasteful(), start)
    command = ["train", "--train", labelled, "--epochs", "1", "--out", str(tmp_path / "out"), "--keep", "0.1"]
    assert main(command) == 1 and "needs --from" in capsys.readouterr().err
    assert main([*command, "--from", str(start)]) == 0
    predictor = Predictor.load(tmp_path / "out", 1)
    assert predictor.config.layer_sizes == [[2, 128]] and len(predictor(PASSAGES)) == len(PASSAGES)


def test_the_screen_loses_no_likely_relation():
    predictor = Predictor.load(threads=1)
    screened = scores(predictor(PASSAGES))
    assert predictor.config.screened
    predictor.config = replace(predictor.config, screened=False)
    likely = {key: probability for key, probability in scores(predictor(PASSAGES)).items() if probability > 0.4}
    assert len(likely) > 50 and {key: screened.get(key) for key in likely} == pytest.approx(likely, abs=1e-4)
