package twins;

import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator;
import org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedPartitioner;
import org.apache.hadoop.mapreduce.lib.partition.TotalOrderPartitioner;

/** The jobs whose reducer writes every record. */
final class Sorts {
  static void identity(Job job) {
    Twin.mapPairs(job, Twin.Identity.class, Text.class, Text.class);
    if (job.getConfiguration().get(KeyFieldBasedPartitioner.PARTITIONER_OPTIONS) != null) {
      job.setPartitionerClass(KeyFieldBasedPartitioner.class);
    }
    if (job.getConfiguration().get(KeyFieldBasedComparator.COMPARATOR_OPTIONS) != null) {
      job.setSortComparatorClass(KeyFieldBasedComparator.class);
    }
  }

  static void integers(Job job) throws IOException {
    Twin.mapPairs(job, IntegerKeys.class, IntWritable.class, Text.class);
    Configuration conf = job.getConfiguration();
    if (conf.get("sort.boundaries") == null) {
      job.setPartitionerClass(EqualRanges.class);
      return;
    }
    Path file = FileOutputFormat.getOutputPath(job).suffix(".boundaries");
    try (Writer boundaries =
        SequenceFile.createWriter(
            conf,
            Writer.file(file),
            Writer.keyClass(IntWritable.class),
            Writer.valueClass(NullWritable.class))) {
      for (int boundary : conf.getInts("sort.boundaries")) {
        boundaries.append(new IntWritable(boundary), NullWritable.get());
      }
    }
    TotalOrderPartitioner.setPartitionFile(conf, file);
    job.setPartitionerClass(TotalOrderPartitioner.class);
  }

  static class IntegerKeys extends Mapper<Text, Text, IntWritable, Text> {
    @Override
    protected void map(Text key, Text value, Context out) throws IOException, InterruptedException {
      out.write(new IntWritable(Integer.parseInt(key.toString())), value);
    }
  }

  static class EqualRanges extends Partitioner<IntWritable, Text> {
    @Override
    public int getPartition(IntWritable key, Text value, int reducers) {
      return (int) ((long) key.get() * reducers >> 31);
    }
  }
}
