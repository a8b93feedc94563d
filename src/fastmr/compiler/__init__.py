"""Compiles plain Python functions to native code that gives exactly CPython's results.

The compiler walks a function's syntax tree and writes LLVM's text form as it goes, so one piece of
code both types and translates each construct. What it learns too late, such as the type of a list
that starts empty, it remembers, and it walks the tree again until it has learnt nothing new.

Whatever native code cannot do exactly, it *bails* on: the record's effects are undone, and CPython
runs that record instead. So CPython produces every error that a user sees.
"""
