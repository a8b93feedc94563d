import pyarrow.compute as pc

import fastmr as mr


@mr.batch
def mapper(orders):
    return pc.utf8_upper(orders["item"]), pc.multiply(orders["amount"].cast("int64"), 3)


job = mr.Job(mapper, mr.Sum())
