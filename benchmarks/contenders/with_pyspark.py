import os
import sys

from pyspark import SparkConf, SparkContext


def item_revenue(source, output):
    def orders(lines):
        for line in lines:
            order_id, item, amount = line.split(",")
            if order_id != "order_id":
                yield item, (1, int(amount))

    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    conf = SparkConf().setMaster("local[*]").set("spark.ui.enabled", "false")
    with SparkContext(conf=conf.setAppName("item revenue")) as spark:
        pairs = spark.textFile(source).mapPartitions(orders)
        totals = pairs.reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]), numPartitions=1)
        lines = totals.sortByKey().map(lambda row: f"{row[0]}\t{row[1][0]}\t{row[1][1]}")
        lines.saveAsTextFile(output)
