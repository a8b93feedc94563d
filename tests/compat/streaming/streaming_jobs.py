"""Streaming jobs, their inputs, and what real Hadoop Streaming made of them."""

import bz2
import gzip
import hashlib
import json
import random
import shlex
import shutil
import tarfile
import zipfile
from pathlib import Path

from sequence_reference import draw, masked, written

from fastmr.storage import block_codecs

HERE = Path(__file__).parent
RECORDINGS = HERE / "recordings.json"

MAPRED = "org.apache.hadoop.mapred"
LIB = f"{MAPRED}.lib"
BY_FIELDS = f"-partitioner {LIB}.KeyFieldBasedPartitioner"
COMPARATOR = f"-D mapreduce.job.output.key.comparator.class={LIB}.KeyFieldBasedComparator"
COMPRESS = "mapreduce.output.fileoutputformat.compress"
CODECS = "org.apache.hadoop.io.compress"
KEY_FIELDS = "-D stream.num.map.output.key.fields"
SORT_BY = f"{COMPARATOR} -D mapreduce.partition.keycomparator.options"
PARTITION_BY = "-D mapreduce.partition.keypartitioner.options"
WORD_COUNT = "-mapper words.py -reducer total.py"
GATHER = "'awk -f gather.awk'"
CAT = "-mapper cat -reducer cat"
AS_SEQUENCE = f"-outputformat {MAPRED}.SequenceFileOutputFormat"
N_LINES = f"-inputformat {LIB}.NLineInputFormat -mapper cat"
FIXED = f"-inputformat {MAPRED}.FixedLengthInputFormat -mapper cat -reducer NONE"
ONE_LINE = "-input one.txt -reducer NONE"

JOBS = {
    # Steps and reducer counts
    "word_count": f"-input text.txt {WORD_COUNT}",
    "word_count_r3": f"-input text.txt {WORD_COUNT} -numReduceTasks 3",
    "float_sums": "-input floats.tsv -mapper cat -reducer 'total.py float' -numReduceTasks 2",
    "value_order": f"-input pairs.tsv -mapper cat -reducer {GATHER} -numReduceTasks 3",
    "cat_reducer": f"-input pairs.tsv {CAT}",
    "no_reducer_given": "-input odd.txt -mapper cat -numReduceTasks 2",
    "identity_reducer": f"-input pairs.tsv -mapper cat -reducer {LIB}.IdentityReducer",
    "reducer_none": "-input odd.txt -mapper cat -reducer NONE -numReduceTasks 2",
    "zero_reducers": f"-input odd.txt {CAT} -combiner false -numReduceTasks 0",
    "no_steps": "-input odd.txt -numReduceTasks 2",
    "no_mapper_map_only": "-input odd.txt -reducer NONE",
    "command_without_mapper_fails": "-input odd.txt -reducer cat",
    "empty_partitions": "-input one.txt -mapper cat -reducer 'wc -l' -numReduceTasks 4",
    "flag_beats_property": f"-D mapreduce.job.reduces=5 -input pairs.tsv {CAT} -numReduceTasks 2",
    "old_property_name": f"-Dmapred.reduce.tasks=3 -D vendor.knob=on -input pairs.tsv {CAT}",
    "jobconf_beats_d": (
        f"-D mapreduce.job.reduces=4 -input pairs.tsv -jobconf mapred.reduce.tasks=2 {CAT}"
    ),
    "jobconf_and_flag": f"-input pairs.tsv {CAT} -jobconf mapred.reduce.tasks=3 -numReduceTasks 2",
    "conf_file": f"-conf site.xml -input pairs.tsv {CAT}",
    "double_dashes": "--input pairs.tsv --mapper cat --reducer cat --numReduceTasks 2",
    # Combiners
    "combiner": f"-input text.txt {WORD_COUNT} -combiner total.py -numReduceTasks 2",
    "combiner_order": f"-input pairs.tsv -mapper cat -combiner {GATHER} -reducer {GATHER}",
    "combiner_of_three_spills": (
        f"-D io.sort.mb=1 -input many.tsv -mapper cat -combiner {GATHER} -reducer {GATHER}"
    ),
    "combiner_cuts_keys_as_a_reducer": (
        f"{KEY_FIELDS}=2 -input triples.tsv -mapper cat -combiner cat -reducer {GATHER}"
    ),
    "combiner_changes_keys": f"-input pairs.tsv {CAT} -combiner 'env LC_ALL=C sort -r'",
    "identity_combiner": f"-input pairs.tsv {CAT} -combiner {LIB}.IdentityReducer",
    "combiner_without_reducer": "-input text.txt -mapper words.py -combiner total.py",
    # Lines
    "trailing_tabs": "-input odd.txt -mapper cat -reducer show.sh",
    "cr_only_input": f"-input cr.txt {WORD_COUNT}",
    "line_ends_and_bom": "-input ends.txt -mapper show.sh -reducer NONE",
    "line_ends_in_output": f"{ONE_LINE} -mapper 'cat - ends.txt'",
    "bytes_that_are_not_utf8": f"-input bytes.tsv {CAT} -numReduceTasks 5",
    "mapper_with_no_input": "-input empty.txt -mapper 'wc -l' -reducer cat",
    "offsets_as_keys": (
        "-D stream.map.input.ignoreKey=false -D stream.map.input.field.separator=: "
        "-input ends.txt -mapper cat -reducer NONE"
    ),
    "record_delimiter": f"-D textinputformat.record.delimiter=a -input text.txt {CAT}",
    "key_value_input": (
        "-input odd.txt -inputformat org.apache.hadoop.mapred.KeyValueTextInputFormat "
        "-outputformat org.apache.hadoop.mapred.TextOutputFormat -mapper show.sh -reducer NONE"
    ),
    "identity_mapper": (
        "-input pairs.tsv -inputformat KeyValueTextInputFormat -io text "
        f"-mapper {LIB}.IdentityMapper -reducer {GATHER}"
    ),
    # Fields and separators
    "two_key_fields": f"{KEY_FIELDS}=2 -input triples.tsv {CAT} -numReduceTasks 3",
    "too_few_fields": f"{KEY_FIELDS}=3 -input odd.txt -mapper cat -reducer show.sh",
    "map_separator": (
        f"-D stream.map.output.field.separator=. {KEY_FIELDS}=2 -input dotted.txt {CAT}"
    ),
    "spaces_as_separators": (
        "-D 'stream.map.output.field.separator= ' -D 'mapred.textoutputformat.separator=  ' "
        f"-input text.txt {CAT}"
    ),
    "long_separator": (
        f"-D stream.map.output.field.separator=:: {KEY_FIELDS}=2 -input colons.txt {CAT}"
    ),
    "typed_backslash_t": f"-D 'stream.map.output.field.separator=\\t' -input odd.txt {CAT}",
    "bad_number_fails": f"{KEY_FIELDS}=two -input odd.txt {CAT}",
    "map_separator_map_only": (
        "-D stream.map.output.field.separator=. -input dotted.txt -mapper cat -reducer NONE"
    ),
    "empty_separator": f"-D stream.map.output.field.separator= -input odd.txt {CAT}",
    "zero_key_fields": f"{KEY_FIELDS}=0 -input odd.txt {CAT}",
    "reduce_separators": (
        "-D stream.reduce.input.field.separator=. -D stream.reduce.output.field.separator=. "
        "-D stream.num.reduce.output.key.fields=2 -D mapred.textoutputformat.separator=, "
        f"-input dotted.txt {CAT}"
    ),
    "key_only_output": f"-D stream.reduce.output=keyonlytext -input odd.txt {CAT}",
    "key_only_input": (
        "-D stream.reduce.input=keyonlytext -input odd.txt -mapper cat -reducer show.sh"
    ),
    "key_only_map_output": (
        "-D stream.map.output=keyonlytext -input odd.txt -mapper cat -reducer NONE"
    ),
    # The key-field partitioner and comparator
    "secondary_sort": (
        f"{KEY_FIELDS}=3 {PARTITION_BY}=-k1,1 {SORT_BY}='-k1,1 -k2,2nr -k3' "
        f"-input triples.tsv {CAT} {BY_FIELDS} -numReduceTasks 3"
    ),
    "secondary_sort_old_names": (
        f"-D stream.map.output.field.separator=. {KEY_FIELDS}=4 "
        "-D map.output.key.field.separator=. -D mapred.text.key.partitioner.options=-k1,2 "
        f"-D mapred.output.key.comparator.class={LIB}.KeyFieldBasedComparator "
        "-D 'mapred.text.key.comparator.options=-k2,2nr -k1' "
        f"-input dotted.txt {CAT} {BY_FIELDS} -numReduceTasks 3"
    ),
    "tied_keys_stay_apart": f"{KEY_FIELDS}=2 {SORT_BY}=-k2,2n -input triples.tsv {CAT}",
    "tied_keys_without_reducer": f"{KEY_FIELDS}=2 {SORT_BY}=-k1,1r -input triples.tsv -mapper cat",
    "tied_keys_in_a_combiner": (
        f"{KEY_FIELDS}=2 -D stream.num.reduce.output.key.fields=2 {SORT_BY}=-k1,1 "
        f"-input triples.tsv {CAT} -combiner cat"
    ),
    "numbers": f"{SORT_BY}=-n -input numbers.tsv {CAT}",
    "numbers_by_new_class_name": (
        "-D mapreduce.job.output.key.comparator.class="
        "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator "
        f"-D mapreduce.partition.keycomparator.options=-k1,1n -input odd_numbers.tsv {CAT}"
    ),
    "numbers_reversed": f"{SORT_BY}=-nr -input numbers.tsv {CAT}",
    "numbers_before_other_fields": f"{KEY_FIELDS}=2 {SORT_BY}=-k1n -input ranks.tsv {CAT}",
    "rn_is_not_an_option": f"{SORT_BY}=-rn -input numbers.tsv {CAT}",
    "bare_letters_and_characters": (
        f"{KEY_FIELDS}=2 {SORT_BY}='-r -k 1.2,1.3 -k2,2n -k1,1' -input triples.tsv {CAT}"
    ),
    "one_key_lacks_the_field": f"{KEY_FIELDS}=2 {SORT_BY}=-k2,2nr -input headed.tsv {CAT}",
    "comparator_without_options": f"{COMPARATOR} -input pairs.tsv {CAT}",
    "options_without_classes": (
        f"{KEY_FIELDS}=2 {PARTITION_BY}=-k1,1 -D mapreduce.partition.keycomparator.options=-k2nr "
        f"-input triples.tsv {CAT} -numReduceTasks 3"
    ),
    "partition_by_field_count": (
        f"{KEY_FIELDS}=3 -D num.key.fields.for.partition=2 {PARTITION_BY}=-k3 "
        f"-input triples.tsv {CAT} {BY_FIELDS} -numReduceTasks 3"
    ),
    "partition_by_string_hash": f"-input bytes.tsv -mapper cat {BY_FIELDS} -numReduceTasks 7",
    "partition_repairs_utf8": (
        f"{PARTITION_BY}='-k1.2,1.5 -k4 -k1.1,1.1' -input bytes.tsv -mapper cat {BY_FIELDS} "
        "-numReduceTasks 7"
    ),
    "long_key_separator": (
        f"-D map.output.key.field.separator=:: {PARTITION_BY}=-k2,2 {SORT_BY}='-k1,1r -k1' "
        f"-input colons.txt -mapper cat {BY_FIELDS} -numReduceTasks 3"
    ),
    "partitioner_as_property": (
        f"{KEY_FIELDS}=2 -D mapred.partitioner.class={LIB}.KeyFieldBasedPartitioner "
        f"{PARTITION_BY}=-k2,2 -input triples.tsv {CAT} -numReduceTasks 3"
    ),
    "hash_partitioner": (
        f"-input pairs.tsv {CAT} -partitioner {LIB}.HashPartitioner -numReduceTasks 3"
    ),
    # Inputs and splits
    "two_maps": f"-D mapreduce.job.maps=2 -input pairs.tsv -mapper cat -reducer {GATHER}",
    "two_maps_lose_a_row": "-D mapred.map.tasks=2 -input pairs.tsv -mapper 'sed 1d' -reducer NONE",
    "folder": "-input folder -mapper 'wc -l' -reducer NONE",
    "seven_maps": "-D mapreduce.job.maps=7 -input 'folder/*' -mapper 'wc -l' -reducer NONE",
    "minimum_split_size": (
        "-D mapreduce.job.maps=50 -D mapred.min.split.size=700 -input pairs.tsv "
        "-mapper 'wc -l' -reducer NONE"
    ),
    "maximum_split_size_is_unread": (
        "-D mapred.max.split.size=100 -input pairs.tsv -mapper 'wc -l' -reducer NONE"
    ),
    "several_inputs": (
        "-input one.txt,cr.txt odd.txt -input 'folder/{a,b}*' -mapper 'wc -l' -reducer NONE"
    ),
    "nested_folders": (
        "-D mapred.input.dir.recursive=true -input nested -mapper 'wc -l' -reducer NONE"
    ),
    "nested_folders_fail": f"-input nested {CAT}",
    "missing_input_fails": f"-input absent.txt {CAT}",
    "compressed_input": f"-input text.txt.gz text.txt.bz2 {WORD_COUNT}",
    "gzip_output": (
        f"-D {COMPRESS}=true -D {COMPRESS}.codec={CODECS}.GzipCodec -input one.txt pairs.tsv "
        f"{CAT} -numReduceTasks 2"
    ),
    "deflate_output": "-D mapred.output.compress=true -input pairs.tsv -mapper cat -reducer NONE",
    "lazy_output": f"-input one.txt {CAT} -numReduceTasks 4 -lazyOutput",
    # Command strings, shipped files and the environment
    "no_shell": f"""{ONE_LINE} -mapper 'arguments.sh $HOME * a|b > c\\d'""",
    "quotes_end_words": (
        f"{ONE_LINE} -mapper " + shlex.quote("""arguments.sh --x="a b"c '' 'd "e' f\tg "open h""")
    ),
    "pipeline_in_a_shell": """-input text.txt -mapper 'sh -c "./words.py | cut -f1 | uniq"'""",
    "script_without_shebang": f"{ONE_LINE} -mapper bare",
    "file": "-input one.txt -file tools/upper.sh tools/stop.txt -mapper tools/upper.sh",
    "files": (
        "-files tools/stop.txt#common,tools/lower.sh -input text.txt "
        "-mapper 'grep -v -w -F -f common' -reducer ./lower.sh"
    ),
    "folder_as_file": f"-files tools#kit {ONE_LINE} -mapper 'cat - kit/stop.txt'",
    "archives": (
        f"-archives tools/kit.tgz#a,tools/kit.zip {ONE_LINE} "
        "-mapper 'cat - a/stop.txt kit.zip/stop.txt'"
    ),
    "cache_flags": (
        f"{ONE_LINE} -cacheFile tools/stop.txt#list -cacheArchive tools/kit.tgz#b "
        "-mapper 'cat - list b/stop.txt'"
    ),
    "missing_file_fails": f"{ONE_LINE} -file absent.py -mapper cat",
    "missing_script_fails": f"{ONE_LINE} -mapper absent.py",
    "cmdenv": (
        f"-D B=property {ONE_LINE} -cmdenv A=1=2 -cmdenv 'B=two words C=3' "
        "-mapper 'variables.sh A B C'"
    ),
    "properties_in_the_environment": (
        "-D mapred.job.name='My job' -D my.odd-name=é -D mapred.map.tasks=2 -input folder/a.tsv "
        "-reducer NONE -mapper 'variables.sh mapreduce_job_name my_odd_name "
        "map_input_file mapreduce_map_input_file map_input_start mapreduce_map_input_length "
        "mapreduce_task_partition mapred_task_is_map mapreduce_job_reduces mapreduce_job_maps "
        "mapreduce_input_fileinputformat_inputdir'"
    ),
    "environment_of_reducers": (
        "-input pairs.tsv -mapper cat -numReduceTasks 2 -reducer 'variables.sh "
        "mapred_task_partition mapreduce_task_ismap mapreduce_job_reduces map_input_file'"
    ),
    "truncated_environment": (
        f"-D stream.jobconf.truncate.limit=4 -D a=1234567 {ONE_LINE} -mapper 'variables.sh a'"
    ),
    # Binary formats, and splits by lines
    "sequence_input": f"-input typed.seq -inputformat {MAPRED}.SequenceFileInputFormat {CAT}",
    "sequence_input_as_text": (
        f"-input typed.seq -inputformat {MAPRED}.SequenceFileAsTextInputFormat {CAT}"
    ),
    "sequence_input_of_nulls": (
        "-input nulls.seq -inputformat SequenceFileInputFormat -mapper cat -reducer NONE"
    ),
    "sequence_splits": (
        "-D fs.local.block.size=120000 -D fs.file.impl.disable.cache=true -D dfs.blocksize=120000 "
        f"-input many.seq -inputformat {MAPRED}.SequenceFileInputFormat -mapper cat -reducer NONE"
    ),
    "sequence_output": f"-input pairs.tsv {CAT} {AS_SEQUENCE} -numReduceTasks 12",
    "sequence_output_of_maps": f"-input many.tsv -mapper cat -reducer NONE {AS_SEQUENCE}",
    "sequence_output_by_record": f"-D {COMPRESS}=true -input pairs.tsv {CAT} {AS_SEQUENCE}",
    "sequence_output_by_block": (
        f"-D {COMPRESS}=true -D {COMPRESS}.type=BLOCK -D io.seqfile.compress.blocksize=300000 "
        f"-input many.tsv {CAT} {AS_SEQUENCE}"
    ),
    "snappy_and_lz4_input": f"-input many.snappy many.lz4 {CAT}",
    "n_lines": (
        f"-D mapred.line.input.format.linespermap=4 -input odd.txt {N_LINES} -reducer NONE"
    ),
    "n_lines_of_every_ending": f"-input ends.txt {N_LINES} -reducer NONE",
    "n_lines_without_offsets": (
        f"-D stream.map.input.ignoreKey=true -input odd.txt empty.txt {N_LINES} -reducer NONE"
    ),
    "fixed_length": f"-D fixedlengthinputformat.record.length=4 -input one.txt {FIXED}",
    "short_fixed_record_fails": f"-D fixedlengthinputformat.record.length=3 -input one.txt {FIXED}",
    # The aggregate package
    "aggregate": "-input aggregates.tsv -mapper cat -reducer aggregate -numReduceTasks 2",
    "aggregate_of_three_spills": (
        "-D io.sort.mb=1 -D mapreduce.map.sort.spill.percent=0.5 -input many-aggregates.tsv "
        "-mapper cat -combiner false -reducer Aggregate"
    ),
    "aggregate_with_few_uniques": (
        "-D aggregate.max.num.unique.values=1 -input aggregates.tsv -mapper cat -reducer aggregate"
    ),
    "aggregate_without_a_type_fails": "-input one.txt -mapper cat -reducer aggregate",
    # Standard error and exit status
    "counters": "-input one.txt -mapper report.sh -reducer report.sh -numReduceTasks 3",
    "counters_of_a_combiner": "-input one.txt -mapper cat -combiner report.sh -reducer cat",
    "reporter_prefix": f"-D stream.stderr.reporter.prefix=note: {ONE_LINE} -mapper report.sh",
    "grep_without_a_match_fails": f"{ONE_LINE} -mapper 'grep absent'",
    "exit_status_forgiven": (
        f"-D stream.non.zero.exit.is.failure=false {ONE_LINE} -mapper 'grep -c absent'"
    ),
    "reducer_with_no_input_fails": "-input one.txt -mapper cat -reducer 'grep .' -numReduceTasks 3",
    "head_of_small_input": "-input pairs.tsv -mapper 'head -n 2' -reducer 'head -n 1'",
    "head_of_large_input_fails": "-input many.tsv -mapper 'head -n 2' -reducer NONE",
    "head_of_large_input_forgiven": (
        "-D stream.minRecWrittenToEnableSkip_=0 -input many.tsv -mapper 'head -n 2' -reducer NONE"
    ),
}


def arguments(name):
    """A job's flags but -output, to be run in a folder that `lay_out` has filled."""
    return shlex.split(JOBS[name])


def lay_out(folder):
    """Fill `folder` with the jobs' scripts and inputs."""
    shutil.copytree(HERE / "scripts", folder, dirs_exist_ok=True)
    for name, content in _inputs().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with tarfile.open(folder / "tools/kit.tgz", "w:gz") as archive:
        archive.add(folder / "tools/stop.txt", "stop.txt")
    with zipfile.ZipFile(folder / "tools/kit.zip", "w") as archive:
        archive.writestr("stop.txt", "zipped\n")


def _inputs():
    rng = random.Random(7)
    words = ["chai", "dosa", "idli", "poha", "upma", "café", "चाय", "Vada", "a", "the"]
    pieces = [b"a", b"\x00", "é".encode(), "😀".encode(), b"\xff", b"\xed\xa0\x80", b"\xe2\x82"]
    pieces += [b"\xf0\x9f", b"\xc0\xaf", b"\xf4\x90", b"\xe0\x80"]

    odd_numbers = ["007", "7", "1e-05", "2.5e-05", "2.5e-07", "+5", " 4", "abc", "-007", "-7", ".5"]

    def lines(count, line):
        return "".join(f"{line(n)}\n" for n in range(count))

    def word():
        return rng.choice(words)

    def number():
        return rng.choice([rng.randint(-20, 200), round(rng.uniform(-20, 20), 2), "0.50", "-0"])

    def typed(count, key, value):
        return [(draw(rng, key), draw(rng, value)) for _ in range(count)]

    def aggregated(_):
        whole, text = f"{rng.choice('+-0')}{rng.randrange(2**63)}", rng.choice("a\uff5e😀") + word()
        kind, value = rng.choice(
            [(f"LongValue{name}", whole) for name in ("Sum", "Max", "Min", "SUM")]
            + [(name, text) for name in ("StringValueMax", "StringValueMin", "UniqValueCount")]
            + [("ValueHistogram", text), ("ValueHistogram", f"{text}\t{rng.randrange(9)}")]
            + [("DoubleValueSum", rng.uniform(-1e3, 1e3))]
        )
        return f"{kind}:{rng.choice(['a', 'b:c', 'é'])}\t{value}"

    text = lines(60, lambda _: " ".join(rng.choices(words, k=rng.randrange(6))))
    return {
        "text.txt": text,
        "text.txt.gz": gzip.compress(text.encode()),
        "text.txt.bz2": bz2.compress(text[:200].encode()),
        "cr.txt": text.replace("\n", "\r"),
        "one.txt": "chai\t15\n",
        "empty.txt": "",
        "odd.txt": "no tab\n\n\tno key\nno value\t\na\tb\tc\td\na\t\t\nx\\ty\n  \nlast",
        "ends.txt": "\ufeffa\tb\r\nc\rd\n\r\n\r\re\x0b\u2028f\r",
        "pairs.tsv": lines(200, lambda n: f"{word()}\t{n}"),
        "many.tsv": lines(90_000, lambda n: f"{word()}\t{n}"),
        "floats.tsv": lines(500, lambda _: f"{word()}\t{rng.random() * 10 ** rng.randrange(9)}"),
        "triples.tsv": lines(80, lambda n: f"{word()}\t{rng.randint(-5, 15)}\t{n}"),
        "numbers.tsv": lines(150, lambda n: f"{number()}\t{n}"),
        "odd_numbers.tsv": lines(40, lambda n: f"{odd_numbers[n * 7 % 11]}\t{n}"),
        "ranks.tsv": lines(60, lambda n: f"{rng.randrange(4)}.{rng.choice('25')}\t{n % 7}\t{n}"),
        "headed.tsv": "heading\n" + lines(30, lambda n: f"{word()}\t{n * 7 % 30}"),
        "dotted.txt": lines(40, lambda _: ".".join(str(rng.randrange(12)) for _ in range(5))),
        "colons.txt": lines(30, lambda n: f"{word()}::{word()}{':' * (n % 5)}{n}::x"),
        "bytes.tsv": b"".join(
            b"%s\t%d\n" % (b"".join(rng.choices(pieces, k=rng.randrange(5))), n) for n in range(150)
        ),
        "folder/a.tsv": lines(70, lambda n: f"{word()}\t{n}"),
        "folder/b.tsv": lines(25, lambda n: f"{word()}\t{n}"),
        "folder/c.tsv": "",
        "folder/_hidden": "x\n",
        "nested/top.txt": "a\n",
        "nested/inner/deep.txt": "b\nc\n",
        "tools/stop.txt": "the\na\n",
        "tools/upper.sh": "#!/bin/sh\ncat - stop.txt | tr a-z A-Z\n",  # Shipped with no run bit.
        "tools/lower.sh": "#!/bin/sh\ntr A-Z a-z\n",
        "site.xml": (
            "<configuration><property><name>mapred.reduce.tasks</name><value>3</value></property>"
            "</configuration>"
        ),
        "typed.seq": written(
            typed(40, "DoubleWritable", "BytesWritable"), "DoubleWritable", "BytesWritable"
        )[0],
        "nulls.seq": written(
            typed(5, "VLongWritable", "NullWritable"), "VLongWritable", "NullWritable"
        )[0],
        "many.seq": written(typed(3000, "Text", "Text"), "Text", "Text")[0],
        "many.snappy": b"".join(block_codecs.compress([text.encode() * 400], "snappy")),
        "many.lz4": b"".join(block_codecs.compress([text.encode() * 450], "lz4")),
        "aggregates.tsv": lines(400, aggregated),
        "many-aggregates.tsv": lines(40_000, aggregated),
    }


def outcome(output, counters):
    """What is compared: the counters, and each file's text or, if it is long, its digest."""
    files = {}
    for path in sorted(output.glob("[!.]*")):
        content = masked(path.read_bytes())
        digest = f"{len(content)} bytes, SHA-256 {hashlib.sha256(content).hexdigest()}"
        files[path.name] = (
            content.decode(errors="surrogateescape") if len(content) < 600 else digest
        )
    return {"files": files, "counters": dict(sorted(counters.items()))}


def recorded():
    """Each job's outcome on Hadoop; None where it failed."""
    return json.loads(RECORDINGS.read_text())
