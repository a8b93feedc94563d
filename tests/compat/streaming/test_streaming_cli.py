import json
import shlex
import tarfile
from pathlib import Path

import pytest

from fastmr.cli import main

pytestmark = pytest.mark.usefixtures("desk")


def fastmr(line):
    return main(shlex.split(line))


def test_the_parts_are_written_and_the_counters_and_status_shown(tmp_path, capsys):
    assert fastmr(f"streaming -input one.txt -mapper report.sh -output file:{tmp_path}/out") == 0
    assert (tmp_path / "out/part-00000").read_text() == "chai\t15\n"
    shown = capsys.readouterr().err
    assert "shop/tasks: 11" in shown
    assert "map task 0: status: nearly done" in shown


def test_verbose_shows_the_log_as_it_comes(capsys):
    assert fastmr("streaming -input one.txt -mapper report.sh -output - -verbose -q") == 0
    rows, log = capsys.readouterr()
    assert rows == "chai\t15\n"
    assert "map task 0: reporter:counter:shop,fraction,1.5\n" in log


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        ("-mapper com.example.Tokens", "Java class com.example.Tokens"),
        ("-reducer aggregate", "have the mapper write TYPE:name"),
        ("-partitioner com.example.Bands", "Java class com.example.Bands"),
        ("-inputformat org.apache.hadoop.mapred.lib.CombineTextInputFormat", "CombineText"),
        ("-outputformat org.apache.hadoop.mapred.MapFileOutputFormat", "MapFile"),
        ("-D mapred.output.key.comparator.class=a.b.Order", "a.b.Order"),
        ("-D mapred.output.value.groupfn.class=a.b.Groups", "a.b.Groups"),
        ("-D mapred.output.compress=true -D mapred.output.compression.codec=a.Snappy", "a.Snappy"),
        ("-io typedbytes", "typedbytes"),
        ("-libjars extra.jar", "-libjars"),
        ("-inputreader StreamXmlRecord,begin=a", "-inputreader"),
        ("-mapdebug gdb.sh", "-mapdebug"),
        ("-background", "-background"),
        ("-jt yarn", "-jt"),
        ("-D verbose", "NAME=VALUE"),
        ("-conf one.txt", "-conf one.txt"),
        ("-files one.txt#a,odd.txt#a", "both shipped as a"),
        ("-files one.txt#../a", "holds a /"),
        ("-archives absent.tgz", "absent.tgz"),
        ("-reducer absent.py", "absent.py: no such script"),
        ("-mapper tools/upper.sh", "run bit"),
        ("-numReduceTasks -1", "num_reducers"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(flags, named, tmp_path, capsys):
    assert fastmr(f"streaming -input one.txt -mapper cat -output {tmp_path}/out {flags}") == 1
    assert named in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_an_unknown_flag_is_refused_by_name(capsys):
    with pytest.raises(SystemExit):
        fastmr("streaming -input one.txt -output - -sortKeys")
    assert "-sortKeys" in capsys.readouterr().err


def test_shipping_changes_no_original(tmp_path):
    command = "sh -c './upper.sh; : > stop.txt'"
    flags = ["-files", "tools/*", "-input", "one.txt", "-mapper", command, "-output", "-"]
    assert main(["streaming", *flags, "-q"]) == 0
    assert Path("tools/stop.txt").read_text() == "the\na\n"
    assert Path("tools/upper.sh").stat().st_mode & 0o111 == 0


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    with tarfile.open(tmp_path / "kit.tar", "w") as archive:
        archive.add("one.txt", "../../../escaped")
    flags = f"-archives {tmp_path}/kit.tar --temp-dir {tmp_path}"
    assert fastmr(f"streaming -input one.txt -mapper cat -output - {flags}") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["kit.tar"]


def test_skew_predicts_a_streaming_jobs_parts(tmp_path, capsys):
    flags = "-input text.txt -mapper words.py -reducer cat"
    assert fastmr(f"skew streaming {flags} -r 3 --json") == 0
    (predicted,) = json.loads(capsys.readouterr().out)["sweep"]
    assert fastmr(f"streaming {flags} -numReduceTasks 3 -output {tmp_path}/out") == 0
    parts = sorted(tmp_path.glob("out/part-*"))
    assert predicted["records"] == [part.read_bytes().count(b"\n") for part in parts]
