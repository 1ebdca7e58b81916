"""The `publish` command."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from typing import Any

import dist_kbp
from dist_kbp.cli.display import Commands


def add_credentials(parser: ArgumentParser) -> None:
    about = "Each has a variable, such as DIST_KBP_API_KEY, which keeps a secret out of the list of processes."
    add = parser.add_argument_group("credentials for the search server", about).add_argument
    add("--api-key", metavar="KEY", help="an encoded API key")
    add("--user", metavar="NAME", help="for basic authentication")
    add("--password", metavar="TEXT", help="the user's")
    add("--ca-file", metavar="FILE", help="the PEM certificate of your own authority")


def credentials_of(options: Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in ("api_key", "user", "password", "ca_file")}


def register(commands: Commands) -> None:
    publish = commands.add_parser("publish", help="copy a knowledge base to Elasticsearch or OpenSearch")
    add = publish.add_argument
    add("kb", metavar="KB")
    add("--url", required=True, help="the server's, such as http://127.0.0.1:9200")
    add("--index", required=True, metavar="NAME", help="its name there; URL/NAME then works as KB")
    add("--workers", type=int, metavar="N", help="the most files to send at once (default: 8)")
    add("--address", metavar="RAY", help="a running Ray cluster (default: this machine)")
    add_credentials(publish)
    publish.set_defaults(run=lambda options: run(options, options.kb, options.url, options.index, options.workers))


def run(options: Namespace, kb: str, url: str, index: str | None = None, workers: int | None = None) -> None:
    with redirect_stdout(sys.stderr):  # Ray prints a notice when a worker or a node dies.
        done = dist_kbp.publish(
            kb, url, index, workers=workers, address=options.address, progress=True, **credentials_of(options)
        )
    counts = ", ".join(f"{done.counts[table]:,} {table}" for table in ("documents", "entities", "facts"))
    print(f"Published {counts} to {done.url} in {done.seconds:.1f} s.")
