#!/bin/sh
# Make the tabs that a step receives visible.
tr '\t' '|'
