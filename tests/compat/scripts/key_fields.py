from mrjob.job import MRJob
from mrjob.protocol import RawProtocol


class KeyFields(MRJob):
    INTERNAL_PROTOCOL = OUTPUT_PROTOCOL = RawProtocol
    PARTITIONER = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"
    JOBCONF = {  # noqa: RUF012
        "stream.num.map.output.key.fields": 2,
        "mapreduce.partition.keypartitioner.options": "-k1,1",
        "mapreduce.job.output.key.comparator.class": (
            "org.apache.hadoop.mapred.lib.KeyFieldBasedComparator"
        ),
        "mapreduce.partition.keycomparator.options": "-k1,1n -k2,2nr",
        "mapreduce.job.reduces": 3,
    }

    def mapper(self, _, line):
        user, film, _stars, time = line.split("\t")
        yield user, f"{time}\t{film}"

    def reducer(self, user, visits):
        yield user, next(visits)


if __name__ == "__main__":
    KeyFields.run()
