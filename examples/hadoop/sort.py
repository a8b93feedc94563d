"""Hadoop's `sort` example: sort SequenceFiles by key into new ones.

    fastmr run examples/hadoop/sort.py IN -r 4 -o OUT

The shuffle does all the work, so there is no mapper and no reducer.
"""

import fastmr as mr

input_format = mr.SequenceFiles

job = mr.Job(output_format="sequence")
