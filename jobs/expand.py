"""ray job submit --working-dir jobs -- python expand.py KB QUERIES --out RUN [--corpus INPUT...]"""

import sys

from dist_kbp.cli import main

sys.exit(main(["expand", "--address", "auto", *sys.argv[1:]]))
