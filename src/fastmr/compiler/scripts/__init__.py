"""Compiling a whole script that reads standard input, from its first line to its last.

None of the script runs in our own interpreter. Native code can reach only the stand-ins in this
package, so a script that compiles can have no effect but its output.
"""
