"""One task as a process of its own: `python -m fastmr.compat.mrjob JOB --mapper [ARGUMENT...]`.

JOB is a script, or MODULE:CLASS for a job that another program imported.
"""

import os
import pkgutil
import sys

from fastmr.compat.mrjob.session import run_script

if __name__ == "__main__":
    job, *arguments = sys.argv[1:]
    if os.path.exists(job):
        run_script(job, arguments)
    else:
        pkgutil.resolve_name(job)(arguments).execute()
