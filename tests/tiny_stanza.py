"""A real Stanza pipeline that knows only the sentences below, and trains in seconds."""

from benchmarks.train_stanza import read_trees, train

SENTENCES = {
    # Word, lemma, Penn tag, head, relation, and any name tag.
    "Ada Lovelace was born in London.": """
        Ada Ada NNP 4 nsubj:pass B-PER; Lovelace Lovelace NNP 1 flat I-PER; was be VBD 4 aux:pass;
        born bear VBN 0 root; in in IN 6 case; London London NNP 4 obl B-LOC; . . . 4 punct""",
    "She married Tam Ruiz, a pilot.": """
        She she PRP 2 nsubj; married marry VBD 0 root; Tam Tam NNP 2 obj B-PER; Ruiz Ruiz NNP 3 flat I-PER;
        , , , 7 punct; a a DT 7 det; pilot pilot NN 3 appos; . . . 2 punct""",
    "Acme's founder is Tam Ruiz.": """
        Acme Acme NNP 3 nmod:poss B-ORG; 's 's POS 1 case; founder founder NN 5 nsubj; is be VBZ 5 cop;
        Tam Tam NNP 0 root B-PER; Ruiz Ruiz NNP 5 flat I-PER; . . . 5 punct""",
}
TEXT = " ".join(SENTENCES)
_UNIVERSAL = {"NNP": "PROPN", "NN": "NOUN", "PRP": "PRON", "IN": "ADP", "DT": "DET", "POS": "PART"}
_SMALL = "--hidden_dim 32 --num_layers 1 --dropout 0 --word_dropout 0 --max_steps 60 --eval_interval 30 --lr 0.01"
_OPTIONS = {
    "tokenize": "--steps 150 --eval_steps 50 --lr0 0.01 --hidden_dim 16 --batch_size 8 --max_seqlen 100",
    "pos": f"{_SMALL} --no_char --deep_biaff_hidden_dim 16",
    "depparse": f"{_SMALL} --deep_biaff_hidden_dim 16 --no_second_optim",
    "ner": f"{_SMALL} --char_hidden_dim 16",
}


def _conllu():
    yield "# newpar"
    for text, words in SENTENCES.items():
        yield f"# text = {text}"
        if text.startswith("Acme's"):
            yield "1-2\tAcme's" + "\t_" * 8
        for number, word in enumerate(words.split(";"), 1):
            form, lemma, tag, head, relation, name = [*word.split(), "O"][:6]
            universal = _UNIVERSAL.get(tag, "VERB" if tag.startswith("V") else "PUNCT")
            features = "Number=Sing" if tag.startswith("N") else "_"
            yield "\t".join([str(number), form, lemma, universal, tag, features, head, relation, "_", f"NER={name}"])
        yield ""


def train_tiny(folder):
    trees = list(read_trees("\n".join(_conllu())))
    train(trees * 8, trees * 2, folder, _OPTIONS)
