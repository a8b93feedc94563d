#!/bin/sh
# Stands in for the `hadoop` command that mrjob calls, so that all jobs can share one JVM.
# Files are local, and a streaming job goes to the recorder through two named pipes.
here=$(dirname "$0")
local_path() { echo "/${1#file:/}" | tr -s /; }
for last; do :; done
case "$1 $2" in
"version ") echo "Hadoop 3.5.0" ;;
"fs -mkdir") mkdir -p "$(local_path "$last")" ;;
"fs -put") cp -R "$3" "$(local_path "$4")" ;;
"fs -copyToLocal") cp "$(local_path "$3")" "$4" ;;
"fs -test") test -e "$(local_path "$last")" ;;
"fs -ls")
    find "$(local_path "$last")" -type f \
        -printf '-rw-r--r--   1 user group %s 2020-01-01 00:00 %p\n' | grep . ;;
"jar "*)
    shift 2
    printf '%s\0' "$@" >"$here/request"
    exit "$(cat "$here/reply")" ;;
*) echo "not provided: $*" >&2 && exit 1 ;;
esac
