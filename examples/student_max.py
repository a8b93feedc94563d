"""Find the top marks of each gender in three age bands, one band to a part.

    fastmr run examples/student_max.py data/students.tsv -o out

The lines hold id, name, age, gender and marks.
"""

import fastmr as mr
from fastmr import java

AGE, GENDER, MARKS = 2, 3, 4


def mapper(offset, student):
    yield java.decode(student.split("\t")[GENDER]), student


def reducer(gender, students):
    top = -1
    for student in students:
        top = max(top, java.parse_int(student.split("\t")[MARKS]))
    yield gender, top


# The bands are under 19, from 19 to 30, and from 31 on.
job = mr.Job(mapper, reducer, partitioner=mr.ByRanges([19, 31], value=AGE), num_reducers=3)
