import json
import pickle
import shutil
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dist_kbp.annotate.cache import cached_tags
from dist_kbp.annotate.sentences import PADDING
from dist_kbp.annotate.stanza_annotator import StanzaAnnotator
from dist_kbp.annotate.stanza_model import COREFERENCE, NAMES, StanzaModel, default_folder
from dist_kbp.annotate.words import given_sentence, plain_sentence, plain_sentences
from dist_kbp.errors import InputError, ModelError
from tests.tiny_stanza import TEXT

BORN = "Ada Lovelace was born in London ."


@pytest.fixture(scope="module")
def annotator(stanza_dir):
    return StanzaAnnotator(StanzaModel.find(stanza_dir), threads=1)


@pytest.mark.parametrize(
    "text, words",
    [
        ("Dr. J. O'Neil's firm, AT&T, isn't in the U.S.", "Dr. J. O'Neil 's firm , AT&T , is n't in the U.S."),
        ("A 52-year-old paid $1,200.50 to Acme Inc.", "A 52 - year - old paid $ 1,200.50 to Acme Inc ."),
        ("See https://a.org/b?c=1, she said... He’ll go", "See https://a.org/b?c=1 , she said ... He ’ll go"),
    ],
)
def test_plain_words_follow_the_treebanks(text, words):
    assert plain_sentence(text).words == words.split()


@given(st.text(st.sampled_from(f"aZn'ts1.,-& \n\0é\u0301😀{PADDING}"), max_size=30), st.sets(st.integers(0, 30)))
def test_plain_words_hold_every_visible_character_and_stop_at_the_breaks(text, breaks):
    sentence = plain_sentence(text, breaks=breaks)
    assert "".join(sentence.words) == "".join(text.replace(PADDING, "").split())
    assert sentence.words == [text[start:end] for start, end in sentence.spans]
    assert all(one[1] <= other[0] for one, other in pairwise(sentence.spans))
    assert not [cut for cut in breaks for start, end in sentence.spans if start < cut < end]


def test_a_span_of_characters_covers_the_words_that_it_touches():
    sentence = given_sentence(["Ann", "Lee", "left"])
    assert sentence.spans == [(0, 3), (4, 7), (8, 12)]
    assert [sentence.covering(*span) for span in [(0, 7), (3, 8), (5, 9), (4, 4)]] == [(0, 2), (1, 2), (1, 3), (1, 1)]
    assert [own.spans for own in plain_sentences("Go on. Stop")] == [[(0, 2), (3, 5), (5, 6)], [(7, 11)]]


def test_stanza_reads_texts_into_tagged_words(annotator):
    empty, (_, _, owned), blank = annotator.read(["", text := f"  {TEXT}", " \n"])
    assert empty == blank == []
    assert owned.words == [text[start:end] for start, end in owned.spans] == "Acme 's founder is Tam Ruiz .".split()
    assert owned.lemmas == "Acme 's founder be Tam Ruiz .".split()
    assert owned.pos == "NNP POS NN VBZ NNP NNP .".split()
    assert owned.ner == "ORG O O O PERSON PERSON O".split()
    assert owned.heads == [3, 1, 5, 5, 0, 5, 5]
    assert owned.deprels == "nmod:poss case nsubj cop root flat punct".split()


def test_given_words_keep_their_order_whatever_they_are(annotator):
    lists = [BORN.split() * 70, [], ["_", "", "a b", "x" * 5000, "\0", "#", "|"], BORN.split()]
    long, empty, odd, plain = annotator.tag(given := list(map(given_sentence, lists)))
    assert [(own.words, own.spans) for own in (long, empty, odd, plain)] == [(own.words, own.spans) for own in given]
    assert plain.heads == [4, 1, 4, 0, 6, 4, 4] and empty.pos == [] and len(odd.lemmas) == 7
    for word in range(1, 491):  # Its parts make one tree.
        for _ in range(490):
            word = word and long.heads[word - 1]
        assert word == 0
    assert long.heads.count(0) == 1


def test_cached_tags_need_no_stanza_the_second_time(annotator, monkeypatch, tmp_path):
    monkeypatch.setenv("DIST_KBP_CACHE", str(tmp_path))
    sentences = [given_sentence(BORN.split()), plain_sentence(TEXT), plain_sentence(f"  {BORN}")]
    assert cached_tags(annotator, sentences) == annotator.tag(sentences)
    assert cached_tags(again := StanzaAnnotator(annotator.model), sentences) == annotator.tag(sentences)
    assert "pipeline" not in vars(again)
    next(tmp_path.iterdir()).write_text("damaged" * 100)
    with pytest.raises(InputError, match="DIST_KBP_CACHE"):
        cached_tags(annotator, sentences)


def test_a_missing_model_gives_the_command_that_fetches_it(tmp_path, stanza_dir, monkeypatch):
    assert StanzaModel.find_if_present() is None
    with pytest.raises(ModelError, match=f'no Stanza model .*stanza.download\\("en", "{tmp_path}", processors="tok'):
        StanzaModel.find_if_present(tmp_path)
    with pytest.raises(ModelError, match='stanza.Pipeline.*,ner,coref"'):
        StanzaModel.find(stanza_dir, (*NAMES, COREFERENCE))
    monkeypatch.setenv("STANZA_RESOURCES_DIR", str(stanza_dir))
    assert StanzaModel.find_if_present().folder == stanza_dir


def test_the_default_folder_is_stanzas_own(monkeypatch):
    from stanza.resources.common import USER_CACHE_DIR

    monkeypatch.delenv("STANZA_RESOURCES_DIR")
    assert default_folder() == Path(USER_CACHE_DIR, "resources")


def test_a_model_needs_the_files_that_its_processors_depend_on(stanza_dir, tmp_path):
    resources = json.loads((shutil.copytree(stanza_dir, folder := tmp_path / "m") / "resources.json").read_text())
    resources["en"]["pos"]["small"] = {"dependencies": [{"model": "pretrain", "package": "glove"}]}
    (folder / "resources.json").write_text(json.dumps(resources))
    assert StanzaModel.find(folder, NAMES).digest == StanzaModel.find(stanza_dir, NAMES).digest
    with pytest.raises(ModelError, match="lacks en/pretrain/glove.pt"):
        StanzaModel.find(folder)


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
def test_weights_cannot_run_code(stanza_dir, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "sprung",)

    (shutil.copytree(stanza_dir, tmp_path / "m") / "en/pos/small.pt").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(ModelError, match="Cannot load the Stanza model"):
        StanzaAnnotator(StanzaModel.find(tmp_path / "m")).read(["Ada"])
    assert not (tmp_path / "sprung").exists()
