package twins;

import java.io.IOException;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.GenericOptionsParser;

/** Finds a twin by its name in tests/cases/README.md, and runs one from the command line. */
public final class Twin {
  /** Usage: [-D name=value]... JOB REDUCERS OUTPUT INPUT... */
  public static void main(String[] arguments) throws Exception {
    Configuration conf = configuration();
    List<String> rest = List.of(new GenericOptionsParser(conf, arguments).getRemainingArgs());
    int reducers = Integer.parseInt(rest.get(1));
    Job job = create(rest.get(0), conf, reducers, rest.subList(3, rest.size()), rest.get(2));
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }

  /** Hadoop's defaults, except that the client notices at once when a job has ended. */
  static Configuration configuration() {
    Configuration conf = new Configuration();
    conf.setInt(Job.COMPLETION_POLL_INTERVAL_KEY, 5);
    conf.setInt(Job.PROGRESS_MONITOR_POLL_INTERVAL_KEY, 5);
    return conf;
  }

  static Job create(
      String name, Configuration conf, int reducers, List<String> inputs, String output)
      throws IOException {
    Job job = Job.getInstance(conf, name);
    job.setNumReduceTasks(reducers);
    for (String input : inputs) {
      FileInputFormat.addInputPath(job, new Path(input));
    }
    FileOutputFormat.setOutputPath(job, new Path(output));
    switch (name) {
      case "item_revenue" -> Orders.revenue(job);
      case "sample_orders" -> Orders.sample(job);
      case "word_count" -> Words.wordCount(job);
      case "token_count" -> Words.tokenCount(job);
      case "articles_and_words" -> Words.articlesAndWords(job);
      case "int_sort" -> Sorts.integers(job);
      case "identity_sort" -> Sorts.identity(job);
      case "offsets" -> {}
      case "student_max" -> StudentMax.define(job);
      case "list_values" -> Lists.values(job);
      case "typed_keys" -> Lists.typedKeys(job);
      case "secondary_sort" -> SecondarySort.define(job);
      case "number_sum" -> NumberSum.define(job);
      case "typed_sequence" -> TypedSequence.define(job);
      case "join" -> Join.define(job);
      case "column_metrics" -> Metrics.ofColumns(job);
      case "word_metrics" -> Metrics.ofWords(job);
      default -> throw new IllegalArgumentException("no twin is called " + name);
    }
    return job;
  }

  @SuppressWarnings("rawtypes")
  static void mapLines(Job job, Class<? extends Mapper> mapper, Class<?> key, Class<?> value) {
    job.setMapperClass(mapper);
    job.setMapOutputKeyClass(key);
    job.setMapOutputValueClass(value);
  }

  static void mapPairs(
      Job job, Class<? extends Mapper<Text, Text, ?, ?>> mapper, Class<?> key, Class<?> value) {
    job.setInputFormatClass(KeyValueTextInputFormat.class);
    mapLines(job, mapper, key, value);
  }

  /** Passes each pair on. */
  public static class Identity extends Mapper<Text, Text, Text, Text> {}
}
