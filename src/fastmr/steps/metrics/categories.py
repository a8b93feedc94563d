"""Min and Max of a column whose categories have an order of their own."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from fastmr._core import Column, Kind
from fastmr.records.categories import ranks_of
from fastmr.records.shape import Field
from fastmr.steps.metrics.basic import GroupMetric, KeyGroups, Metric


class CategoryExtreme(GroupMetric):
    use = "cell"

    def __init__(self, of: Metric) -> None:
        super().__init__(of.column, name=of.name)
        self.label = of.label

    def fields(self, inputs: Sequence[Field]) -> Sequence[Field]:
        return [inputs[0]._replace(name=self.name_for(inputs), nullable=True)]

    def compute(self, groups: KeyGroups) -> Sequence[tuple[Field, Column]]:
        [column], [field] = groups.columns, groups.inputs
        ranks = ranks_of(column, field)
        places = np.array(ranks.values)
        if self.label == "min":
            places = len(field.categories or ()) - places
        if ranks.validity is not None:
            places[np.asarray(ranks.validity) == 0] = -1
        # With its row in the low bits, the best place also says where it was found.
        starts = np.asarray(groups.bounds.values)[:-1]
        best = np.maximum.reduceat(places << 32 | np.arange(len(places)), starts)
        rows = Column.wrap(Kind.INDEX, best.astype(np.uint32))
        return [(self.fields(groups.inputs)[0], column.take(rows))]
