from mrjob.job import MRJob
from mrjob.protocol import JSONValueProtocol


class JsonRecords(MRJob):
    INPUT_PROTOCOL = OUTPUT_PROTOCOL = JSONValueProtocol

    def mapper(self, _, review):
        for tag in review.get("tags", []):
            yield tag, {"user": review["user"], "stars": review["stars"]}

    def reducer(self, tag, reviews):
        yield None, {"tag": tag, "best": max(reviews, key=lambda review: review["stars"])}


if __name__ == "__main__":
    JsonRecords.run()
