"""ray job submit --working-dir jobs -- python publish.py KB --url URL --index NAME"""

import sys

from dist_kbp.cli import main

sys.exit(main(["publish", "--address", "auto", *sys.argv[1:]]))
