"""Train a small Stanza pipeline on UD English EWT and GUM, and score it on their dev splits.

    python benchmarks/train_stanza.py KIT/data/annotation FOLDER [PROCESSOR...]

FOLDER gets the layout of a downloaded model, so it serves as `--stanza-dir`. Processors that it has are kept.
"""

import gzip
import json
import re
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import stanza
import torch
from stanza.models import lemmatizer, mwt_expander, ner_tagger, parser, tagger, tokenizer
from stanza.models.common.utils import ud_scores
from stanza.models.ner.scorer import score_by_entity
from stanza.models.ner.utils import bio2_to_bioes
from stanza.utils.datasets import prepare_tokenizer_data

FILES, SHORT = (f"--train_file {name}.conllu --eval_file dev.conllu" for name in ("train", "short"))
TRAINERS = {
    "tokenize": (
        tokenizer,
        "--lang en --txt_file train.txt --label_file train.labels --mwt_json_file dev.mwt --dev_txt_file dev.txt"
        " --dev_label_file dev.labels --dev_conll_gold dev.conllu --conll_file ./out.conllu",
    ),
    "mwt": (mwt_expander, f"{FILES} --gold_file dev.conllu --output_file ./out.conllu --dict_only"),
    "pos": (tagger, f"{SHORT} --share_hid --no_pretrain --fix_eval_interval"),
    "lemma": (lemmatizer, f"{FILES} --output_file ./out.conllu --dict_only"),
    "depparse": (parser, f"{SHORT} --no_pretrain --no_char --no_ufeats --optim adam --no_checkpoint"),
    "ner": (ner_tagger, "--train_file short.json --eval_file dev.json --no_pretrain --optim adam"),
}
SMALL = {
    "tokenize": "--steps 1200 --eval_steps 300 --shuffle_steps 600 --lr0 0.01"
    " --hidden_dim 32 --emb_dim 16 --max_seqlen 200 --batch_size 24 --dropout 0.05 --unit_dropout 0.03"
    " --feat_unit_dropout 0.03",
    "pos": "--max_steps 1400 --eval_interval 200 --batch_size 32 --lr 0.006 --hidden_dim 64 --num_layers 1"
    " --word_emb_dim 48 --word_cutoff 2 --char_emb_dim 16 --char_hidden_dim 40 --transformed_dim 40"
    " --deep_biaff_hidden_dim 64 --dropout 0.1 --word_dropout 0.03",
    "depparse": "--max_steps 1500 --eval_interval 300 --batch_size 600 --lr 0.004 --beta2 0.95 --weight_decay 0"
    " --second_optim_start_step 1200 --second_lr 0.0008 --second_warmup_steps 0 --hidden_dim 64 --num_layers 2"
    " --word_emb_dim 24 --word_cutoff 5 --tag_emb_dim 32 --deep_biaff_hidden_dim 48 --dropout 0.08 --word_dropout 0.03",
    "ner": "--max_steps 1000 --eval_interval 200 --batch_size 32 --lr 0.006 --patience 0 --hidden_dim 48"
    " --word_emb_dim 32 --char_emb_dim 16 --char_hidden_dim 24 --no_input_transform --dropout 0.3",
}
# Names of the types as Stanza's own English model has them.
TYPES = {"PER": "PERSON", "person": "PERSON", "ORG": "ORG", "organization": "ORG", "LOC": "LOC", "place": "LOC"}
ID, FORM, LEMMA, UPOS, XPOS, FEATS, HEAD, DEPREL, DEPS, MISC = range(10)


class Tree(NamedTuple):
    text: str
    opens_paragraph: bool
    rows: list[list[str]]

    @property
    def words(self):
        return [row for row in self.rows if row[ID].isdigit()]


def read_trees(conllu):
    for block in conllu.strip().split("\n\n"):
        rows = [line.split("\t") for line in block.split("\n") if not line.startswith("#")]
        text = re.search(r"(?m)^# text = (.*)", block)[1]
        yield Tree(text, bool(re.search(r"(?m)^# new(par|doc)", block)), [row for row in rows if "." not in row[ID]])


def name_tags(words):
    """BIO tags. EWT has them. GUM has nested noun phrases, of which the proper nouns around the head are the name."""
    if tags := [re.search(r"NER=([^|]+)", word[MISC])[1] for word in words if "NER=" in word[MISC]]:
        return [tag[:2] + TYPES[tag[2:]] if tag[2:] in TYPES else "O" for tag in tags]
    tags, opened, phrases = ["O"] * len(words), [], []
    for index, word in enumerate(words):
        entities = re.search(r"Entity=([^|]+)", word[MISC])
        for kind in re.findall(r"\(\d+-(\w+)|\)", entities[1] if entities else ""):
            if kind:
                opened.append((index, kind))
            elif opened:
                phrases.append((*opened.pop(), index + 1))
    for start, kind, end in sorted(phrases, key=lambda phrase: phrase[2] - phrase[0], reverse=True):
        head = next(i for i in range(start, end) if not start < int(words[i][HEAD]) <= end)
        if kind not in TYPES or words[head][UPOS] != "PROPN" or tags[head] != "O":
            continue
        if kind == "person" and any(word[DEPREL] == "det" and int(word[HEAD]) == head + 1 for word in words):
            continue  # "The Secretary" is a title.
        parts = ("flat",) if kind == "person" else ("flat", "compound", "amod", "nmod")
        name = [head]
        for _ in range(3):
            name += [
                i
                for i in range(start, end)
                if int(words[i][HEAD]) - 1 in name
                and words[i][DEPREL] in parts
                and words[i][XPOS].startswith("NNP")
                and not any(word[FORM] in (",", "(", "in", "at") for word in words[min(i, head) : max(i, head)])
            ]
        tags[min(name) : max(name) + 1] = [f"B-{TYPES[kind]}"] + [f"I-{TYPES[kind]}"] * (max(name) - min(name))
    return tags


def write_conllu(name, trees):
    """Of the features only number stays, since each slows the tagger."""
    with open(f"{name}.conllu", "w", encoding="utf-8") as file:
        for tree in trees:
            for row in tree.rows:
                number = re.search(r"Number=\w+", row[FEATS])
                file.write("\t".join([*row[:FEATS], number[0] if number else "_", row[HEAD], row[DEPREL], "_", "_\n"]))
            file.write("\n")


def write_text(name, trees):
    text = "".join(("\n\n" if tree.opens_paragraph else " ") + tree.text for tree in trees)
    Path(f"{name}.txt").write_text(text.lstrip() + "\n\n", encoding="utf-8")
    write_conllu(name, trees)
    prepare_tokenizer_data.main(f"{name}.txt {name}.conllu -o ./{name}.labels -m ./{name}.mwt".split())


def write_names(name, trees):
    """Stanza tags "Acme's" as one token in raw text and as two in given words, so it learns both."""
    sentences = []
    for index, tree in enumerate(trees):
        tags = name_tags(tree.words)
        if index % 4 == 0 or set(tags) != {"O"}:  # Most sentences with no name are left out.
            words = {int(w[ID]): {"text": w[FORM], "ner": tag} for w, tag in zip(tree.words, tags, strict=True)}
            sentences.append(list(words.values()))
            if joined := [row for row in tree.rows if "-" in row[ID]]:
                for row in joined:
                    first, last = map(int, row[ID].split("-"))
                    words = {number: word for number, word in words.items() if not first < number <= last}
                    words[first] = words[first] | {"text": row[FORM]}
                sentences.append(list(words.values()))
    Path(f"{name}.json").write_text(json.dumps(sentences))


def train(trees, held_out, folder, options, processors=TRAINERS):
    """`held_out` picks each processor's best step."""
    # A batch takes as many steps as its longest word and its longest sentence.
    short = [tree for tree in trees if 3 < len(tree.rows) <= 45 and all(len(row[FORM]) <= 15 for row in tree.rows)]
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_text("train", trees)
        write_text("dev", held_out)
        write_conllu("short", short)
        write_names("short", short)
        write_names("dev", held_out)
        for name in processors:
            if not (folder / "en" / name / "small.pt").exists():
                started, (trainer, flags) = time.process_time(), TRAINERS[name]
                flags = f"--shorthand en_small --save_name small.pt --cpu {flags} {options.get(name, '')}"
                trainer.main(["--save_dir", str(folder / "en" / name), *flags.split()])
                print(f"{name}: trained in {time.process_time() - started:.0f} s of CPU")
    english = {"lang_name": "English", "packages": {"default": dict.fromkeys(TRAINERS, "small")}}
    (folder / "resources.json").write_text(json.dumps({"en": english | {name: {"small": {}} for name in TRAINERS}}))


def score(trees, folder):
    """F1 from raw text by the CoNLL 2018 scorer, and that of names on the true words."""
    pipeline = stanza.Pipeline(
        "en", dir=str(folder), download_method=None, logging_level="ERROR", depparse_resolve_head_constraints=False
    )
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        write_text("dev", trees)
        document = pipeline(Path("dev.txt").read_text(encoding="utf-8"), processors=set(TRAINERS) - {"ner"})
        Path("out.conllu").write_text(f"{document:C}\n\n", encoding="utf-8")
        scores = ud_scores("dev.conllu", "out.conllu")
    words = stanza.Document([[{"id": int(w[ID]), "text": w[FORM]} for w in tree.words] for tree in trees])
    found = [[token.ner for token in sentence.tokens] for sentence in pipeline(words, processors="ner").sentences]
    names = score_by_entity(found, [bio2_to_bioes(name_tags(tree.words)) for tree in trees], verbose=False)[2]
    return {name: scores[name].f1 for name in "Words Sentences XPOS Lemmas UAS LAS".split()} | {"Names": names}


def main(data, folder, *processors):
    def read(name):
        return list(read_trees(gzip.decompress(Path(data, f"{name}.conllu.gz").read_bytes()).decode()))

    torch.set_flush_denormal(True)
    folder, ewt, gum = Path(folder).resolve(), read("ewt-train"), read("gum-train")
    train(ewt[200:] + gum[:-200], ewt[:200] + gum[-200:], folder, SMALL, processors or TRAINERS)
    for name in () if processors else ("ewt-dev", "gum-dev"):
        print(name, *(f"{measure} {f1:.3f}" for measure, f1 in score(read(name), folder).items()), sep="  ")


if __name__ == "__main__":
    main(*sys.argv[1:])
