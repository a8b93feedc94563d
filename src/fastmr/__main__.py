"""`python -m fastmr`."""

import sys

from fastmr.cli import main

sys.exit(main())
