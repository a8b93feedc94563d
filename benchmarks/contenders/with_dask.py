import dask.dataframe as dd


def group(source, output, cluster):
    with cluster.as_current():
        amounts = dd.read_csv(source, usecols=["item", "amount"]).groupby("item")["amount"]
        return amounts.agg(["count", "sum"]).compute().sort_index().reset_index()
