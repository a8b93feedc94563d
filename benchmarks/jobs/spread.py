import fastmr as mr


@mr.numeric
def spread(amounts):
    return amounts.max() - amounts.min()


job = mr.Job(mr.Columns(key="item", value="amount"), spread)
