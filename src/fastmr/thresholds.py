"""The sizes at which the engine cuts up its work, changes its way of doing it, or refuses.

No output depends on them. Tests make them small, so that small inputs cross them.
"""


class Thresholds:
    text_block_bytes = (512 << 10) - 1024  # With its padding and index, just under a pooled size.
    piece_bytes = 2 << 20  # What a thread takes of a local file at a time.
    bundle_bytes = 480 << 10  # Small files are read together, up to this size.
    codec_piece_bytes = 1 << 17  # What is decompressed at a time.
    table_chunk_rows = (1 << 13) - 32  # A chunk's columns stay in a core's own cache.
    table_piece_rows = 1 << 18  # What a thread takes of a table at a time.
    longest_csv_row = 32 << 20
    largest_binary_record = 256 << 20  # Also of a block, once it is unpacked.
    largest_fold_table = 512 << 20  # Larger ones gain little, and are slow to stop.
    largest_sent_table = 64 << 20  # Of a join on a cluster, where each task holds a copy.
    largest_kept_result = 32 << 20  # A result that is written is also kept in memory, if no larger.
    run_block_bytes = 32 << 20  # The most in one block of a run in memory.
    shared_block_bytes = 64 << 10  # Runs that are smaller share a block of this size.
    small_run_bytes = 16 << 10  # Copying such a run is quicker than merging it.
    carried_index_bytes = 2 << 10  # On a cluster, a map's report takes so small an index along.
    index_group_bytes = 8 << 20  # Of the maps' indexes, what one process cuts up for the reducers.
    report_bytes = 8 << 20  # After so many, a merge reports and sees if it must stop.
    least_garbage_bytes = 8 << 20  # That a compiled step's state gathers before it is collected.
    brief_seconds = 0.3  # Steps that take CPython less get code that is quick to make.
    huge_page_seconds = 0.002  # If one takes longer to get, small pages are the quicker.
    largest_script_heap = 1 << 30  # A compiled script that needs more runs as a process.
    spooled_script_bytes = 2 << 20  # Of a compiled script's input, what is kept in memory.
    smallest_upload_part = 8 << 20  # Of an object that goes to S3 in parts.
    largest_object_copy = 1 << 30  # In one request to S3. 10,000 make an object of any size.
    download_piece_bytes = 1 << 20  # What is taken at a time from S3's answer.
    long_stage_seconds = 3.0  # A stage that takes longer says why any step was interpreted.
    named_output_bytes = 8 << 20  # A task's named outputs spill above this.
    census_window_bytes = 4 << 20  # A sweep is quickest over long blocks.
    generated_block_rows = 1 << 18  # The rows that are drawn at a time.


THRESHOLDS = Thresholds()
