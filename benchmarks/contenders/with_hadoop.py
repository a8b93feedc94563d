"""Hadoop's local job runner, on every core and with a cluster's block size."""

import os

import live_hadoop

from benchmarks.jobs import streaming_flags

CONF = [
    f"-Dmapreduce.local.map.tasks.maximum={os.cpu_count()}",
    f"-Dfs.local.block.size={128 << 20}",
]


def item_revenue(source, output):
    return live_hadoop.command("twins.Twin", *CONF, "item_revenue", 1, output, source)


def streaming(source, output):
    return live_hadoop.streaming_command(*CONF, *streaming_flags(source, output))
