import os

from mrjob.compat import jobconf_from_env
from mrjob.job import MRJob


class Settings(MRJob):
    def mapper(self, _, line):
        name = jobconf_from_env("map.input.file").rpartition("/")[2]
        yield name, len(line) > int(jobconf_from_env("my.limit", "0"))

    def reducer(self, name, flags):
        place = jobconf_from_env("mapreduce.task.partition")
        yield name, [sum(flags), place, jobconf_from_env("missing"), os.sep]


if __name__ == "__main__":
    Settings.run()
