"""The commands that account for and correct a knowledge base: `explain` and `correct`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import dist_kbp
from dist_kbp.cli.display import Commands, correction_text, entity_explanation, fact_explanation
from dist_kbp.cli.querying import output, print_json

if TYPE_CHECKING:
    from dist_kbp import Correction, Corrections

_FACT = "a fact's id, or its subject, slot and filler"


def register(commands: Commands) -> None:
    explain = commands.add_parser("explain", help="show why mentions are one entity, or why a fact has its score")
    explain.add_argument("kb", metavar="KB")
    explain.add_argument("name", metavar="NAME", help="an entity's name or id, or a fact's id")
    explain.add_argument("slot", nargs="?", metavar="SLOT", help="explain the entity's facts in this slot")
    explain.add_argument("filler", nargs="?", metavar="FILLER", help="and only the one with this filler")
    explain.add_argument("--json", action="store_true", help="print one array, of mentions or of facts")
    explain.set_defaults(run=_explain)

    correct = commands.add_parser(
        "correct", help="reject or confirm a fact, merge or split entities, forget a document"
    )
    correct.add_argument("kb", metavar="KB")
    actions = correct.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)

    def action(name: str, help: str) -> ArgumentParser:
        parser = actions.add_parser(name, help=help, description=help)
        parser.add_argument("--author", metavar="NAME", help="default: your user name")
        parser.add_argument("--note", metavar="TEXT", help="your reason, for the log")
        parser.set_defaults(run=_correct)
        return parser

    action("reject", "remove a wrong fact").add_argument("fact", nargs="+", metavar="FACT", help=_FACT)
    action("confirm", "vouch for a fact").add_argument("fact", nargs="+", metavar="FACT", help=_FACT)
    merge = action("merge", "make two entities one, under the first's name and id")
    merge.add_argument("entities", nargs=2, metavar="ENTITY", help="a name or an id")
    add = action("split", "make a new entity of some of an entity's mentions").add_argument
    add("entity", metavar="ENTITY", help="a name or an id")
    add("--document", nargs="+", action="extend", default=[], metavar="ID", help="the mentions in these documents")
    add("--name", nargs="+", action="extend", default=[], metavar="NAME", help="the mentions by these names")
    action("forget", "erase a document, and keep it out of later runs").add_argument("document", metavar="ID")
    action("undo", "take back a correction").add_argument("number", type=int, metavar="N", help="its number in the log")

    log = actions.add_parser("log", help="list the corrections")
    log.add_argument("--json", action="store_true", help="print one array")
    log.set_defaults(run=_log)
    training = actions.add_parser("export", help="write confirmed and rejected facts as passages for `train`")
    training.add_argument("--out", metavar="FILE", help="default: standard output")
    training.set_defaults(run=_export)


def _explain(options: Namespace) -> None:
    from dist_kbp.query.naming import is_id

    kb = dist_kbp.KnowledgeBase(options.kb)
    if options.slot:
        facts = kb.facts(options.name, options.slot, options.filler)
    else:
        try:
            mentions, matches = kb.mentions(options.name), kb.screen([options.name])[options.name]
        except dist_kbp.UnknownNameError:
            if not is_id(options.name):
                raise
            facts = [kb.fact(options.name)]
        else:
            if options.json:
                print_json(mentions)
            else:
                print("\n\n".join(entity_explanation(match, mentions, len(matches) > 1) for match in matches))
            return
    if options.json:
        print_json(facts)
    else:
        print("\n\n".join(map(fact_explanation, facts)))


def _fact_id(options: Namespace) -> str:
    if len(options.fact) == 1:
        return str(options.fact[0])
    if len(options.fact) != 3:
        raise dist_kbp.InputError(f'Give {_FACT}, each in quotes if it has spaces: "Ona Brel" per:title sculptor')
    facts = dist_kbp.KnowledgeBase(options.kb).facts(*options.fact)
    if len(facts) > 1:
        choices = "; ".join(f"{fact.id} ({fact.subject}, in {fact.evidence[0].doc_id})" for fact in facts[:10])
        raise dist_kbp.InputError(f"{len(facts)} facts fit that. Give the id of one: {choices}")
    return facts[0].id


def _apply(corrections: "Corrections", options: Namespace) -> "Correction":
    note = options.note
    match options.action:
        case "reject":
            return corrections.reject(_fact_id(options), note)
        case "confirm":
            return corrections.confirm(_fact_id(options), note)
        case "merge":
            return corrections.merge(options.entities[0], options.entities[1], note)
        case "split":
            return corrections.split(options.entity, documents=options.document, names=options.name, note=note)
        case "forget":
            return corrections.forget(options.document, note)
    return corrections.undo(options.number, note)


def _correct(options: Namespace) -> None:
    print(correction_text(_apply(dist_kbp.Corrections(options.kb, options.author), options)))


def _log(options: Namespace) -> None:
    from dataclasses import asdict

    from dist_kbp.kb.corrections import in_force

    log = dist_kbp.Corrections(options.kb).log()
    standing = {correction.number for correction in in_force(log, with_undos=True)}
    if options.json:
        print(json.dumps([asdict(own) | {"undone": own.number not in standing} for own in log], ensure_ascii=False))
    elif log:
        print("\n".join(correction_text(own) + " [undone]" * (own.number not in standing) for own in log))
    else:
        print("There are no corrections.", file=sys.stderr)


def _export(options: Namespace) -> None:
    corrections = dist_kbp.Corrections(options.kb)
    with output(options.out, "jsonl") as file:
        count = corrections.export_training(file)
    print(f"Wrote {count:,} passages.", file=sys.stderr)
