"""ray job submit --working-dir jobs -- python expand.py KB QUERIES --out RUN [--corpus INPUT...]"""

import sys

from dist_kbp.cli.submitting import run_job

sys.exit(run_job("expand"))
