"""ray job submit --working-dir jobs -- python extract.py INPUT... --out KB"""

import sys

from dist_kbp.cli.submitting import run_job

sys.exit(run_job("extract"))
