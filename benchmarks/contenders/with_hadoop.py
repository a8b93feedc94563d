"""Hadoop's local job runner, on every core and with a cluster's block size."""

import os

import live_hadoop

from benchmarks.jobs import GREP_PATTERN, streaming_flags

CONF = {"mapreduce.local.map.tasks.maximum": os.cpu_count(), "fs.local.block.size": 128 << 20}


def item_revenue(source, output):
    return live_hadoop.job_command("item_revenue", [source], output, conf=CONF)


def streaming(source, output):
    settings = [f"-D{name}={value}" for name, value in CONF.items()]
    return live_hadoop.streaming_command(*settings, *streaming_flags(source, output))


def example(name, *arguments, **conf):
    quick_polls = {
        f"mapreduce.client.{n}.pollinterval": 5 for n in ("completion", "progressmonitor")
    }
    settings = [f"-D{name}={value}" for name, value in (CONF | quick_polls | conf).items()]
    return live_hadoop.command(
        "org.apache.hadoop.examples.ExampleDriver", name, *settings, *arguments
    )


def tera_sort(source, output):
    conf = {"mapreduce.job.reduces": 4, "mapreduce.local.reduce.tasks.maximum": os.cpu_count()}
    return example("terasort", source, output, **conf)


def grep(source, output):
    return example("grep", source, output, GREP_PATTERN)
