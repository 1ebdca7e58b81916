import re
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from dist_kbp import ModelError
from dist_kbp.annotate.sentences import split_sentences
from dist_kbp.models import onnx_runtime
from dist_kbp.models.candidates import FARTHEST_PAIR, allowed_outputs, find_pairs
from dist_kbp.models.config import DEFAULT_MODEL, WEIGHTS_FILE, ModelConfig
from dist_kbp.models.mentions import KINDS, TAGS, Mention, from_tags, to_tags, without_loose_end
from dist_kbp.models.network import CONTEXT_SIZE, FARTHEST_POSITION, MENTION_SIZE, RelationHead
from dist_kbp.models.pieces import LONGEST_WINDOW, to_pieces
from dist_kbp.models.predictor import Passage, Predictor, load_tokenizer
from dist_kbp.models.torch_runtime import TorchRuntime
from dist_kbp.models.weights import load_network
from dist_kbp.schema.slots import TYPES
from tests.corpora import NEWS, WEATHER

CONFIG, TOKENIZER = ModelConfig.load(DEFAULT_MODEL), load_tokenizer(DEFAULT_MODEL)
PASSAGES = [Passage(story["text"], split_sentences(story["text"])) for story in NEWS]


def scores(predictions):
    return {
        (number, p.mentions[r.subject].start, r.output, p.mentions[r.filler].start): r.probability
        for number, p in enumerate(predictions)
        for r in p.relations
    }


@pytest.mark.parametrize("precision", [torch.float32, torch.float16])
def test_the_gpu_paths_code_agrees_with_the_8_bit_path(predictor, precision):
    """The runtime that a GPU uses, with its padded batches, on whatever device there is."""
    network = load_network(DEFAULT_MODEL, CONFIG).to("cuda" if torch.cuda.is_available() else "cpu")
    runtime = TorchRuntime(network, precision)
    runtime.padding = 32
    ours, theirs = scores(predictor(PASSAGES)), scores(Predictor(CONFIG, TOKENIZER, runtime)(PASSAGES))
    gaps = [abs(ours.get(key, 0) - theirs.get(key, 0)) for key in ours.keys() | theirs.keys()]
    assert len(gaps) > 50 and np.mean(gaps) < 0.02 and np.quantile(gaps, 0.95) < 0.08


def test_a_documents_result_is_the_same_alone_in_any_batch_and_on_any_threads(predictor):
    long = " ".join([WEATHER, NEWS[3]["text"]] * 60)
    passages = [*PASSAGES, Passage(long, split_sentences(long))]
    alone = [predictor([passage])[0] for passage in passages]
    assert predictor(passages * 2) == alone * 2
    assert Predictor.load(threads=2)(passages[::-1]) == alone[::-1]


WORDS = st.sampled_from(
    ["Ona Brel", "he", ",", ";", ". ", "\n", "😀", "é", "e\u0301", "\0", "[SEP]", "İ", "x" * 120, " "]
)
TEXTS = st.text() | st.builds(lambda words, n: " ".join(words) * n, st.lists(WORDS, max_size=12), st.integers(1, 90))


@given(TEXTS, st.integers(8, LONGEST_WINDOW))
def test_windows_hold_every_piece_once_and_pieces_lie_in_their_sentence(text, size):
    pieces = to_pieces(TOKENIZER, text, split_sentences(text))
    windows = list(pieces.windows(size))
    assert [piece for start, end in windows for piece in range(start, end)] == list(range(len(pieces.ids)))
    assert all(end - start + 2 <= LONGEST_WINDOW and start in pieces.bounds for start, end in windows)
    assert CONFIG.closing_piece not in pieces.ids
    for piece, sentence in enumerate(pieces.sentence_of(np.arange(len(pieces.ids)))):
        assert (
            pieces.sentences[sentence][0] <= pieces.starts[piece] < pieces.ends[piece] <= pieces.sentences[sentence][1]
        )


@given(TEXTS)
def test_pieces_are_those_of_the_tokenizer_on_whole_sentences(text):
    text = re.sub(r"\s|[\x00-\x1f“”‘’]", " ", text)
    pieces, expected = to_pieces(TOKENIZER, text, sentences := split_sentences(text)), []
    for start, end in sentences:
        found = TOKENIZER.encode(text[start:end], add_special_tokens=False)
        expected += [(piece, start + a, start + b) for piece, (a, b) in zip(found.ids, found.offsets, strict=True)]
    assert list(zip(pieces.ids, pieces.starts, pieces.ends, strict=True)) == expected


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 3), st.sampled_from(TYPES)), max_size=8))
def test_tags_decode_to_the_mentions_that_they_encode(layout):
    mentions, at = [], 0
    for gap, length, kind in layout:
        mentions.append(Mention(at + gap, at := at + gap + length, kind))
    tags = to_tags(at + 1, mentions, [m.start for m in mentions], [m.end - 1 for m in mentions])
    first, last, types, _ = from_tags(np.eye(TAGS, dtype=np.float32)[tags], np.arange(at + 1), np.array([0]))
    assert [Mention(a, b + 1, TYPES[t]) for a, b, t in zip(first, last, types, strict=True)] == mentions


@settings(max_examples=30)
@given(st.lists(st.integers(0, len(KINDS) - 1), min_size=1, max_size=70), st.integers(1, 70))
def test_pairs_are_those_that_a_plain_loop_finds(kinds, cut):
    allowed, at = allowed_outputs(CONFIG.slots), np.arange(len(kinds))
    pairs = find_pairs(np.array(kinds), at, at, np.array([0, cut, 99]), allowed)
    near = [(s, f) for s in at for f in at if 0 < abs(s - f) <= FARTHEST_PAIR and (s < cut) == (f < cut)]
    assert list(zip(pairs.subject, pairs.filler, strict=True)) == [
        (s, f) for s, f in near if allowed[kinds[s], kinds[f]].any()
    ]


@torch.no_grad()
def test_attention_follows_the_papers_equation_word_by_word():
    torch.manual_seed(0)
    head, length, first, last = RelationHead(3).eval(), 45, np.array([2, 40]), np.array([3, 40])
    keys, values = torch.randn(2, length, CONTEXT_SIZE)
    subjects, fillers = torch.randn(2, 2, 2 * MENTION_SIZE)
    pairs = find_pairs(np.array([0, 0]), first, last, np.array([0, length]), allowed_outputs(CONFIG.slots))
    inputs = [torch.as_tensor(array) for array in pairs.inputs(np.array([0]), 48, first, last)]
    _, attention = head(keys, values, subjects, fillers, *inputs)

    def position(table, word, mention):
        distance = word - first[mention] if word < first[mention] else max(word - last[mention], 0)
        return table.weight[max(-FARTHEST_POSITION, min(distance, FARTHEST_POSITION)) + FARTHEST_POSITION]

    query = head.query(torch.nn.functional.gelu(head.pair(subjects[:1], fillers[1:], inputs[2])))[0]
    terms = [
        keys[i] + query + position(head.subject_positions, i, 0) + position(head.filler_positions, i, 1)
        for i in range(length)
    ]
    expected = torch.stack([head.score.weight @ term.tanh() for term in terms]).softmax(0).T
    torch.testing.assert_close(attention[0], torch.nn.functional.pad(expected, (0, 3)))


def test_a_missing_or_damaged_model_is_a_clear_error(tmp_path):
    with pytest.raises(ModelError, match="not a model"):
        Predictor.load(tmp_path)
    shutil.copytree(DEFAULT_MODEL, tmp_path / "model", ignore=shutil.ignore_patterns(WEIGHTS_FILE))
    (tmp_path / "model" / WEIGHTS_FILE).write_bytes(b"cut short")
    with pytest.raises(ModelError, match="damaged"):
        Predictor.load(tmp_path / "model")


def test_the_shipped_model_is_within_30_mb():
    assert sum(path.stat().st_size for path in DEFAULT_MODEL.iterdir()) <= 30_000_000


@pytest.mark.parametrize(
    ("tagged", "kept"),
    [
        ("Tam Ruiz, Jr.;", "Tam Ruiz, Jr."),
        ("Tam Ruiz Jr.), (", "Tam Ruiz Jr."),
        ("Orrow and", "Orrow"),
        ("Roland", None),
        ("Orrow (UK)", None),
    ],
)
def test_a_mention_ends_with_its_own_words(tagged, kept):
    assert tagged[: without_loose_end(tagged, 0, len(tagged))] == (kept or tagged)


def test_a_name_ends_in_no_small_word_and_is_no_bare_possessive():
    assert without_loose_end("Tarn Books for the", 0, 18) == len("Tarn Books")
    assert without_loose_end("conspiracy to", 0, 13, is_name=False) == 13
    assert without_loose_end("Tarn's", 5, 6) == 5 and without_loose_end("Tarn's", 0, 6) == 6


def test_the_kernel_for_cpus_without_vnni_gives_the_same_scores(predictor, monkeypatch):
    monkeypatch.setattr(onnx_runtime, "saturates", lambda: True)
    assert scores(Predictor.load(threads=1)(PASSAGES)) == pytest.approx(scores(predictor(PASSAGES)), abs=1e-4)
