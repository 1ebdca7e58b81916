"""The `serve` command."""

import os
import sys
from argparse import Namespace

from dist_kbp.cli.display import Commands, printable


def register(commands: Commands) -> None:
    about = "explore and correct a knowledge base in your browser"
    serve = commands.add_parser("serve", help=about, description=about)
    add = serve.add_argument
    add("kb", metavar="KB", help="a folder, or URL/NAME of a published one, which is read-only")
    add("--port", type=int, default=8000, help="default: 8000; 0 takes any that is free")
    add("--host", default="127.0.0.1", metavar="ADDRESS", help="default: 127.0.0.1; beyond loopback it needs a token")
    add("--token", metavar="TEXT", help="what visitors must give; DIST_KBP_TOKEN keeps it out of the list of processes")
    add("--allow-host", action="append", default=[], metavar="NAME", help="another name that visitors reach it by")
    add("--read-only", action="store_true", help="take no corrections")
    add("--author", metavar="NAME", help="of the corrections (default: your user name)")
    add("--model", metavar="FOLDER", help="for Why and Try it (default: the one that built KB)")
    serve.set_defaults(run=_serve)


def _serve(options: Namespace) -> None:
    from dist_kbp.web.explorer import Explorer
    from dist_kbp.web.server import listening, run

    token = options.token or os.environ.get("DIST_KBP_TOKEN") or None
    with listening(options.host, options.port, token, options.allow_host) as door:
        explorer = Explorer(options.kb, author=options.author, model=options.model, read_only=options.read_only)
        print(f"Opening {printable(explorer.name)}...", file=sys.stderr)
        run(explorer, door, lambda: print(f"Serving at {door.url} (Ctrl-C stops it)", flush=True))
