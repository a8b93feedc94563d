def from_arrow(table):
    return table.to_pandas()


def spread_of_group(values, index):
    return values.max() - values.min()


def spread(source, output, engine=None):
    amounts = source.groupby("item")["amount"]
    if engine:
        return amounts.agg(spread_of_group, engine=engine).reset_index()
    return amounts.apply(lambda group: spread_of_group(group.to_numpy(), None)).reset_index()
