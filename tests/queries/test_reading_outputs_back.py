"""Every row that a job writes is there when its output is read again."""

import pyarrow as pa
import pytest

import fastmr as mr
from fastmr.cli import main


@pytest.mark.parametrize("output_format", ["text", "csv", "jsonl", "parquet"])
@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("cells", [[None, "a", None, " ", "b", None], [None, None]])
def test_rows_whose_cells_are_all_missing(output_format, width, cells, tmp_path):
    table = pa.table({name: pa.array(cells, pa.string()) for name in "xyz"[:width]})
    mr.select(table, tmp_path / "out", output_format=output_format)
    read = mr.select(tmp_path / "out").to_arrow()
    assert [column.to_pylist() for column in read.columns] == [cells] * width


def with_named_outputs(number, word):
    mr.current_task().write("seen", word, -number)
    mr.current_task().write("by/word/part", word, -number)
    yield word, number


def test_the_first_row_of_a_named_output_is_no_header(tmp_path):
    mr.Job(with_named_outputs).run([(1, "a"), (2, "b")], tmp_path / "out")
    read = mr.select(tmp_path / "out" / "seen-*").to_arrow()
    assert read.to_pydict() == {"0": ["a", "b"], "1": ["-1", "-2"]}


@pytest.mark.parametrize("output_format", ["sequence", "parquet"])
def test_load_leaves_out_named_outputs_unless_they_are_asked_for(output_format, tmp_path):
    out = tmp_path / "out"
    mr.Job(with_named_outputs, output_format=output_format).run([(1, "a"), (2, "b")], out)
    assert list(mr.Job().run(mr.load(out))) == [("a", 1), ("b", 2)]
    for named in ("seen-*", "by/word"):
        assert list(mr.Job().run(mr.load(out / named))) == [("a", -1), ("b", -2)]


def test_the_command_writes_sequence_files(tmp_path):
    (tmp_path / "in.csv").write_text("item\ntea\ntea\n")
    flags = ["--by", "item", "--format", "sequence", "-o", str(tmp_path / "out")]
    assert main(["aggregate", str(tmp_path / "in.csv"), *flags]) == 0
    assert list(mr.Job().run(mr.load(tmp_path / "out"))) == [("tea", 2)]
