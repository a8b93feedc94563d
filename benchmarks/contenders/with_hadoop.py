"""Hadoop's local job runner, on every core and with a cluster's block size."""

import os

import live_hadoop

from benchmarks.jobs import streaming_flags

CONF = {"mapreduce.local.map.tasks.maximum": os.cpu_count(), "fs.local.block.size": 128 << 20}


def item_revenue(source, output):
    return live_hadoop.job_command("item_revenue", [source], output, conf=CONF)


def streaming(source, output):
    settings = [f"-D{name}={value}" for name, value in CONF.items()]
    return live_hadoop.streaming_command(*settings, *streaming_flags(source, output))
