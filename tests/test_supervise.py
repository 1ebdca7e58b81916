import json
import re

import pytest

from dist_kbp.cli import main
from dist_kbp.errors import KbpError
from dist_kbp.evaluation.examples import read_examples
from dist_kbp.evaluation.labelled import read_labelled
from dist_kbp.pipeline import supervising
from dist_kbp.pipeline.supervising import supervise
from dist_kbp.schema.slots import default_slots
from tests.seeded import people, write_seeded

NO_MODEL = {"annotator": "lists", "filter": False}
NEWS = "Ona Vask was born in Reno on June 3, 1971. Ona Vask is a surgeon. She once flew to Oslo."


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    return write_seeded(tmp_path_factory.mktemp("seeded"))


@pytest.fixture(scope="module")
def fixed(seeded, tmp_path_factory):
    return (out := tmp_path_factory.mktemp("fixed")), supervise(*seeded, out, **NO_MODEL)


def labels_of(folder, word):
    pairs = read_labelled(str(folder / "train.jsonl"))
    return {label for own in pairs if word in " ".join(own.instance.marked()) for label in own.labels or ["none"]}


def test_a_chance_match_is_a_negative_and_counts_as_noise(fixed):
    folder, report = fixed
    assert labels_of(folder, "born in {") == {"per:city_of_birth"}
    assert labels_of(folder, "flew to") == labels_of(folder, "she] left") == {"none"}
    born, title = (next(own for own in report.slots if own.slot == name) for name in ("per:born_in", "per:title"))
    assert (born.seeds, born.matched, born.positives, born.noise) == (220, 110, 110, 0.5)
    assert (title.positives, title.noise) == (110, 0.5)
    assert json.loads((folder / "report.json").read_text())["files"] == report.files


def test_facts_that_the_seeds_lack_are_counted_and_not_made_negatives(seeded, tmp_path):
    rows = seeded[0].read_text().splitlines()
    kept = [row for row in rows if not (row.startswith("Edith") and "Birth place" in row)]
    (tmp_path / "seeds.csv").write_text("\n".join(kept))
    report = supervise(tmp_path / "seeds.csv", seeded[1], tmp_path / "out", **NO_MODEL)
    assert next(own.missing for own in report.slots if own.slot == "per:born_in") == 11
    assert labels_of(tmp_path / "out", "born in {") == {"per:city_of_birth"}


def test_values_that_hold_no_filler_are_counted_with_an_example(seeded, tmp_path, capsys):
    (tmp_path / "more.csv").write_text("subject,property,value\nEdith Brel,dob,2-May-70\nAlice Brel,dob,n/a")
    options = f"--corpus {seeded[1]} --out {tmp_path}/out --annotator lists --recipe paper"
    assert main(f"supervise {seeded[0]} {tmp_path}/more.csv {options}".split()) == 0
    assert "1 value held no filler of the slot, as 'Edith Brel', '2-May-70'" in capsys.readouterr().out


def test_no_subject_is_in_both_files_and_the_default_architecture_reads_them(fixed):
    train, dev = (read_examples(str(fixed[0] / name), default_slots()) for name in ("train.jsonl", "dev.jsonl"))
    assert dev and not {own.id.split(":")[0] for own in train} & {own.id.split(":")[0] for own in dev}


def test_the_default_models_filter_drops_what_too_few_facts_cannot_show(tmp_path):
    few = list(people())[:4]
    seeds = [{"subject": name, "property": "birth place", "value": facts["Birth place"]} for name, facts, _ in few]
    for name, rows in (("seeds", seeds), ("corpus", [{"text": text, "title": name} for name, _, text in few])):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for is_filtered, expected in ((False, True), (True, False)):
        supervise(tmp_path / "seeds.jsonl", tmp_path / "corpus.jsonl", tmp_path / "out", filter=is_filtered)
        assert ("per:city_of_birth" in labels_of(tmp_path / "out", "flew to")) is expected
        assert labels_of(tmp_path / "out", "born in {") == {"per:city_of_birth"}


def test_ray_gives_the_same_files(seeded, fixed, tmp_path, monkeypatch):
    monkeypatch.setattr(supervising, "_WORTH_STARTING_RAY", 0)
    monkeypatch.setattr(supervising, "shard_size", lambda files: 8000)
    monkeypatch.setattr(supervising, "_SMALLEST_SHARD", 0)
    assert supervise(*seeded, tmp_path, workers=2, **NO_MODEL) == fixed[1]
    assert (tmp_path / "train.jsonl").read_bytes() == (fixed[0] / "train.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "seeds are empty"),
        (["Edith Brel,shoe size,9"], "No property of the seeds holds a slot.*'shoe size'"),
        (["Nobody Atall,born,1900"], "match nothing: no document names.*'Nobody Atall'"),
        (["Edith Brel,born,1801"], "match nothing: no sentence has"),
        (["Edith Brel,dob,5/2/70"], "no value holds a filler.*'Edith Brel', '5/2/70'"),
        (["Edith Brel,born,1801", "Edith Brel,born,1802"], "contradictory: 'Edith Brel' has.*1801.*1802"),
        ([f"{name},birth place,{facts['Birth place']}" for name, facts, _ in people()][:2], "Too few.*has 2"),
    ],
)
def test_useless_seeds_are_explained_and_nothing_is_written(seeded, tmp_path, rows, cause):
    (tmp_path / "seeds.csv").write_text("\n".join(["subject,property,value", *rows]))
    with pytest.raises(KbpError, match=cause):
        supervise(tmp_path / "seeds.csv", seeded[1], tmp_path / "out", **NO_MODEL)
    assert not (tmp_path / "out").exists()


def test_excluded_documents_are_not_read_and_other_files_are_not_overwritten(seeded, tmp_path):
    (tmp_path / "ids.txt").write_text("Edith Brel\r\nAlice Brel\r\n")
    report = supervise(*seeded, tmp_path / "out", recipe="paper", annotator="lists", exclude=tmp_path / "ids.txt")
    assert report.documents == 108 and "Edith Brel" not in (tmp_path / "out" / "train.jsonl").read_text()
    with pytest.raises(KbpError, match="did not write"):
        supervise(*seeded, tmp_path, **NO_MODEL)


@pytest.mark.parametrize("recipe", ["paper", "fixed"])
def test_a_whole_tac_2010_run_needs_no_default_model(seeded, tmp_path, monkeypatch, capsys, recipe):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dist_kbp.models.predictor.Predictor.load", None)
    entities = (
        f'<entity type="PER" name="{name}"><facts>'
        + "".join(f'<fact name="{field}">{value}</fact>' for field, value in facts.items() if field != "Occupation(s)")
        + f'<fact name="occupation">{facts["Occupation(s)"][:-1]}</fact></facts></entity>'
        for name, facts, _ in people()
    )
    (tmp_path / "kb.xml").write_text(f"<knowledge_base>{''.join(entities)}</knowledge_base>")
    (tmp_path / "source.sgm").write_text(f"<DOC><DOCID> EX1 </DOCID><TEXT><P>{NEWS}</P></TEXT></DOC>")
    (tmp_path / "queries.xml").write_text(
        '<kbpslotfill><query id="SF1"><name>Ona Vask</name><docid>EX1</docid><enttype>PER</enttype>'
        "<ignore>per:age per:religion</ignore></query></kbpslotfill>"
    )
    options = f"--recipe {recipe} --annotator lists --no-filter"
    assert main(f"supervise kb.xml --corpus {seeded[1]} --out distant {options}".split()) == 0
    train = capsys.readouterr().out.partition("To train on it: dist-kbp ")[2]
    assert main(train.split()) == 0
    for collation in ("ubc1", "ubc2", "ubc3"):
        assert main(f"extract source.sgm --model MODEL --annotator lists --collation {collation} --out kb".split()) == 0
        assert main(f"expand kb queries.xml --out {collation} --run-id {collation}".split()) == 0
        lines = [line.split("\t") for line in (tmp_path / collation / "responses.tsv").read_text().splitlines()]
        filled = {line[1]: line[3:] for line in lines if line[3] != "NIL"}
        expected = {"per:date_of_birth": "1971-06-03", "per:city_of_birth": "Reno", "per:title": "surgeon"}
        assert filled == {slot: ["EX1", filler] for slot, filler in expected.items()}
        assert len(lines) == 26 - 2 and ["SF1", "per:spouse", collation, "NIL"] in lines


def test_the_papers_conjunctions_take_their_tags_from_stanza(stanza_dir, tmp_path):
    seeds, corpus = write_seeded(tmp_path)
    supervise(seeds, corpus, tmp_path / "out", recipe="paper", annotator="lists", most=20)
    options = f"--architecture svm --recipe paper --set features=mintz --stanza-dir {stanza_dir}"
    assert main(f"train {options} --train {tmp_path}/out/train.jsonl --out {tmp_path}/svm".split()) == 0
    features = json.loads((tmp_path / "svm" / "svm.json").read_text())["features"]
    assert any(re.search(r"PERSON\* was/\S+ born/\S+ in/\S+ LOCATION", feature) for feature in features)
    assert main(f"extract {corpus} --model {tmp_path}/svm --annotator lists --out {tmp_path}/kb".split()) == 1
