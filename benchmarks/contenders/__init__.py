"""One module for each tool, with one function for each kind of work that the tool can do.

Every function takes `(source, output, **options)`. A library's does the work: it writes
tab-separated rows to `output`, or returns a table when that is None. A program's returns the
command line. Each module imports only its own tool, because start-up is timed.
"""
