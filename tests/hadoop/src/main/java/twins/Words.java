package twins;

import java.io.IOException;
import java.util.StringTokenizer;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** The jobs over words. */
final class Words {
  private static final IntWritable ONE = new IntWritable(1);

  static void wordCount(Job job) {
    Twin.mapPairs(job, Pieces.class, Text.class, IntWritable.class);
    job.setCombinerClass(IntSumReducer.class);
    job.setReducerClass(IntSumReducer.class);
  }

  static void tokenCount(Job job) {
    Twin.mapLines(job, Tokens.class, Text.class, IntWritable.class);
    job.setCombinerClass(IntSumReducer.class);
    job.setReducerClass(IntSumReducer.class);
  }

  static void articlesAndWords(Job job) {
    Twin.mapPairs(job, TitleAndPieces.class, Text.class, IntWritable.class);
    job.setPartitionerClass(ByValue.class);
    job.setCombinerClass(FirstValue.class);
    job.setReducerClass(KeyOnly.class);
  }

  static class Tokens extends Mapper<LongWritable, Text, Text, IntWritable> {
    private final Text token = new Text(); // Reused, as a tuned job would: this one is also timed.

    @Override
    protected void map(LongWritable offset, Text line, Context out)
        throws IOException, InterruptedException {
      for (var tokens = new StringTokenizer(line.toString()); tokens.hasMoreTokens(); ) {
        token.set(tokens.nextToken());
        out.write(token, ONE);
      }
    }
  }

  static class Pieces extends Mapper<Text, Text, Text, IntWritable> {
    @Override
    protected void map(Text title, Text body, Context out)
        throws IOException, InterruptedException {
      for (String piece : body.toString().split("\\W+")) {
        out.write(new Text(piece), ONE);
      }
    }
  }

  static class TitleAndPieces extends Pieces {
    @Override
    protected void map(Text title, Text body, Context out)
        throws IOException, InterruptedException {
      out.write(title, new IntWritable(0));
      super.map(title, body, out);
    }
  }

  static class ByValue extends Partitioner<Text, IntWritable> {
    @Override
    public int getPartition(Text key, IntWritable value, int reducers) {
      return value.get();
    }
  }

  static class FirstValue extends Reducer<Text, IntWritable, Text, IntWritable> {
    @Override
    protected void reduce(Text key, Iterable<IntWritable> values, Context out)
        throws IOException, InterruptedException {
      out.write(key, values.iterator().next());
    }
  }

  static class KeyOnly extends Reducer<Text, IntWritable, Text, NullWritable> {
    @Override
    protected void reduce(Text key, Iterable<IntWritable> values, Context out)
        throws IOException, InterruptedException {
      out.write(key, NullWritable.get());
    }
  }
}
