"""`extract --annotator stanza`, on a real tiny pipeline."""

import os
import re
import shutil
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dist_kbp
from dist_kbp.annotate import outline as outline_module
from dist_kbp.annotate.outline import Name, Outline, outlines, sections
from dist_kbp.annotate.sentences import PADDING
from dist_kbp.annotate.stanza_annotator import StanzaAnnotator
from dist_kbp.annotate.stanza_model import NAMES, StanzaModel
from dist_kbp.cli import main
from dist_kbp.corpus.documents import Document
from dist_kbp.errors import ModelError
from dist_kbp.extract.choices import Choices
from dist_kbp.extract.extractor import Extractor
from dist_kbp.extract.referents import resolve
from dist_kbp.extract.with_stanza import follow_chains, with_names
from dist_kbp.kb.store import Store
from dist_kbp.models.mentions import Mention
from dist_kbp.models.predictor import Passage
from tests.corpora import findings, write_jsonl
from tests.tiny_stanza import TEXT

FACTS = {
    ("Ada Lovelace", "per:city_of_birth", "London"),
    ("Ada Lovelace", "per:spouse", "Tam Ruiz"),
    ("Tam Ruiz", "per:title", "pilot"),
    ("Acme", "org:founded_by", "Tam Ruiz"),
}


def facts(kb):
    return {(row["subject"], row["slot"], row["filler"]) for row in findings(kb)["facts"]}


@pytest.fixture(scope="module")
def annotator(stanza_dir):
    return StanzaAnnotator(StanzaModel.find(stanza_dir), threads=1)


@pytest.fixture(scope="module")
def with_stanza(stanza_dir):
    return Extractor(Choices.checked(annotator="stanza", stanza_dir=stanza_dir).load(threads=1))


@pytest.fixture
def corpus(tmp_path):
    return write_jsonl(tmp_path / "news.jsonl", [{"id": "a", "text": TEXT}])


def test_stanzas_names_and_our_pronouns_and_titles_make_facts(corpus, stanza_dir, tmp_path):
    kb = tmp_path / "kb"
    assert not main(["extract", str(corpus), f"--out={kb}", "--annotator=stanza", f"--stanza-dir={stanza_dir}"])
    assert facts(kb) >= FACTS
    assert Choices.stored(Store(kb).manifest().options) == Choices.checked(None, "stanza", stanza_dir)


def test_shards_are_reused_only_with_the_same_annotator_and_weights(corpus, stanza_dir, tmp_path):
    def reused(folder=None):
        annotator = "stanza" if folder else "builtin"
        return dist_kbp.build(corpus, tmp_path / "kb", annotator=annotator, stanza_dir=folder).reused_shards

    copy = shutil.copytree(stanza_dir, tmp_path / "copy")
    assert [reused(), reused(stanza_dir), reused(copy)] == [0, 0, 1]
    (copy / "en/ner/small.pt").write_bytes(b"cut short")
    with pytest.raises(ModelError, match="Cannot load the Stanza model"):
        reused(copy)
    assert facts(tmp_path / "kb") >= FACTS


def test_a_shard_that_killed_its_worker_is_done_again_with_stanza(corpus, stanza_dir, tmp_path):
    write_jsonl(corpus, [{"id": "a", "text": f"{TEXT} Ona Brel lives in Reno, Nev., with her son, Kit Brel"}])
    dist_kbp.build(corpus, kb := tmp_path / "kb", annotator="stanza", stanza_dir=stanza_dir)
    expected = findings(kb)
    [shard] = kb.glob("shards/*")
    (shard / "done.json").rename(shard / "begun.json")
    shutil.rmtree(kb / "tables")
    assert not dist_kbp.build(corpus, kb, annotator="stanza", stanza_dir=stanza_dir).reused_shards
    assert findings(kb) == expected
    dist_kbp.build(corpus, kb)
    assert findings(kb) != expected


def test_an_actor_finds_the_model_in_the_users_own_cache(stanza_dir, tmp_path, monkeypatch):
    """A private Ray has another home folder."""
    from dist_kbp.annotate.stanza_model import default_folder

    for name in ("STANZA_RESOURCES_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", os.fspath(tmp_path))
    shutil.copytree(stanza_dir, default_folder())
    corpus = write_jsonl(tmp_path / "a.jsonl", ({"id": n, "text": TEXT, "pad": " " * 99_000} for n in "abcd"))
    assert dist_kbp.build(corpus, tmp_path / "kb", annotator="stanza", workers=1).shards > 1
    assert facts(tmp_path / "kb") >= FACTS


def test_a_worker_takes_the_drivers_model_from_its_own_folder_or_refuses(stanza_dir, tmp_path, monkeypatch):
    drivers, digest = StanzaModel(tmp_path / "elsewhere"), StanzaModel(stanza_dir).digest
    monkeypatch.setenv("STANZA_RESOURCES_DIR", str(stanza_dir))
    assert drivers.find_copy(digest).folder == stanza_dir
    with pytest.raises(ModelError, match="on every node"):
        drivers.find_copy("another")


@pytest.mark.parametrize(
    "options, message",
    [
        ("--annotator stanza", r"no Stanza model .* python -c 'import stanza; stanza.download\(\"en\""),
        ("--annotator stanza --coreference --stanza-dir {}", 'processors="[a-z,]*,coref"'),
        ("--coreference", "add --annotator stanza"),
    ],
)
def test_a_wrong_choice_is_refused_before_any_work(options, message, corpus, stanza_dir, tmp_path, capsys):
    assert main(["extract", str(corpus), f"--out={tmp_path / 'kb'}", *options.format(stanza_dir).split()]) == 1
    assert re.search(message, capsys.readouterr().err) and not (tmp_path / "kb").exists()


def marked(text, kind):
    """Spans from "[Ann|PERSON] left"."""
    plain = re.sub(r"\[|\|\w+\]", "", text)
    starts = ((len(re.sub(r"\[|\|\w+\]", "", text[: m.start()])), m) for m in re.finditer(r"\[(.*?)\|(\w+)\]", text))
    return plain, [kind(start, start + len(match[1]), match[2]) for start, match in starts]


@pytest.mark.parametrize(
    "stanza, tagger, expected",
    [
        ("[Acme's|ORG] boss", "Acme's [boss|TITLE]", "[Acme|ORGANIZATION]'s [boss|TITLE]"),
        ("at [McDonald's|ORG]", "at [McDonald's|ORGANIZATION]", "at [McDonald's|ORGANIZATION]"),
        ("[the Red Cross|ORG]", "the Red Cross", "the [Red Cross|ORGANIZATION]"),
        ("[The Hague|GPE]", "[The Hague|CITY]", "[The Hague|CITY]"),
        ("[Georgia|GPE], [Peru|LOC]", "[Georgia|COUNTRY], Peru", "[Georgia|COUNTRY], [Peru|COUNTRY]"),
        ("[Dr. Ann Lee|PER] and he", "Dr. Ann Lee and [he|PERSON]", "Dr. [Ann Lee|PERSON] and [he|PERSON]"),
        ("[Mayor Lee|PERSON]", "[Mayor|TITLE] [Lee|PERSON]", "[Mayor|TITLE] [Lee|PERSON]"),
        ("Secretary of [State|ORG]", "[Secretary of State|TITLE]", "[Secretary of State|TITLE]"),
        ("[Catholic Aid|ORG]", "[Catholic|RELIGION] Aid", "[Catholic Aid|ORGANIZATION]"),
        ("a [Democrat|NORP]", "a [Democrat|ORGANIZATION]", "a [Democrat|ORGANIZATION]"),
        ("aged [52|DATE]", "aged [52|NUMBER]", "aged [52|NUMBER]"),
        ("Ann of the firm", "[Ann|PERSON] of [the firm|ORGANIZATION]", "Ann of [the firm|ORGANIZATION]"),
        ("[,|ORG]", ",", ","),
    ],
)
def test_names_are_stanzas_and_the_tagger_supplies_what_it_lacks(stanza, tagger, expected):
    (text, names), (_, tagged) = marked(stanza, Name), marked(tagger, Mention)
    found = with_names(text, names, {"PERSON", "ORGANIZATION", "LOCATION"}, tagged, (0, len(text)))
    assert sorted(found, key=lambda mention: mention.start) == marked(expected, Mention)[1]


def test_a_type_that_the_stanza_model_never_gives_is_the_taggers():
    text, tagged = marked("[Ann|PERSON] of [Reno|CITY]", Mention)
    assert with_names(text, [], {"PERSON"}, tagged, (0, len(text))) == tagged[1:]


@settings(max_examples=30)
@given(st.lists(st.sampled_from([*TEXT.split(), *f"  \n\n\r\0\x1c\x85\xa0\u200b\ufeff😀{PADDING}"]), max_size=20))
def test_any_text_is_read_with_offsets_in_order(with_stanza, pieces):
    text = "".join(pieces)
    for prediction in with_stanza.reader.read([text, text]):
        bounds = [bound for span in prediction.sentences for bound in span]
        assert bounds == sorted(bounds) and all(bound <= len(text) for bound in bounds)
        assert all(one.end <= other.start for one, other in pairwise(prediction.mentions))
    with_stanza([Document(id="a", text=text)])


def test_a_long_text_is_read_in_sections_with_the_same_result(annotator, monkeypatch):
    text = "\n\n".join([TEXT] * 4)
    [whole] = outlines(annotator, [text], NAMES)
    monkeypatch.setattr(outline_module, "LONGEST_SECTION", len(TEXT) + 30)
    assert len(list(sections(text))) == 4 and outlines(annotator, [text], NAMES) == [whole]
    assert list(sections("x" * (len(TEXT) + 31))) == [(0, len(TEXT) + 30), (len(TEXT) + 30, len(TEXT) + 31)]


def test_stanzas_chains_overrule_the_models_antecedents(annotator, predictor):
    from stanza.models.coref.coref_chain import CorefChain, CorefMention

    def referent_of_she(*chains):
        document.coref = [CorefChain(0, [CorefMention(*m) for m in chain], "", None) for chain in chains]
        (outline := Outline()).add(document)
        [prediction] = predictor([Passage(text, outline.sentences)])
        follow_chains(text, prediction, outline.chains)
        she = next(index for index, mention in enumerate(prediction.mentions) if mention.start == text.index("She"))
        return resolve(text, prediction)[she].name

    text = "Acme's founder is Tam Ruiz. Ada Lovelace was born in London. She married Tam Ruiz, a pilot."
    document = annotator.pipeline("\n\n".join(re.split(r"(?<=\.) ", text)))
    text, she = document.text, (2, 0, 1)
    assert referent_of_she() == "Ada Lovelace"
    assert referent_of_she([(1, 0, 2), she], [(0, 3, 5), (2, 2, 7)]) == "Ada Lovelace"
    assert referent_of_she([she]) is None
    assert referent_of_she([(0, 0, 3), she]) is None  # "Acme's founder" is not Acme.
    text = text.replace("married Tam Ruiz", "married Kit Ames")
    assert referent_of_she([(0, 4, 6), she]) == "Tam Ruiz"
