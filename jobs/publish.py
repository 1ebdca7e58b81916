"""ray job submit --working-dir jobs -- python publish.py KB --url URL --index NAME"""

import sys

from dist_kbp.cli.submitting import run_job

sys.exit(run_job("publish"))
