"""ray job submit --working-dir jobs -- python extract.py INPUT... --out KB"""

import sys

from dist_kbp.cli import main

sys.exit(main(["extract", "--address", "auto", *sys.argv[1:]]))
