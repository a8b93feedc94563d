package twins;

import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;

/** What a Java programmer would write in place of fastmr's Columns, Words and metrics. */
final class Metrics {
  static void ofColumns(Job job) {
    Twin.mapLines(job, Columns.class, Text.class, Types.named(valueType(job.getConfiguration())));
    reduceBy(job);
  }

  static void ofWords(Job job) {
    job.getConfiguration().set("value.type", "int");
    if (job.getConfiguration().getBoolean("words.pieces", false)) {
      Twin.mapPairs(job, Words.Pieces.class, Text.class, IntWritable.class);
    } else {
      Twin.mapLines(job, Words.Tokens.class, Text.class, IntWritable.class);
    }
    reduceBy(job);
  }

  private static void reduceBy(Job job) {
    Configuration conf = job.getConfiguration();
    job.setReducerClass(Report.class);
    if (conf.get("metrics.combiner") != null) {
      job.setCombinerClass(Combine.class);
    }
  }

  private static String valueType(Configuration conf) {
    return conf.get("value.type");
  }

  /** Reads a CSV that has a header and no quotes. */
  static class Columns extends Mapper<LongWritable, Text, Text, Writable> {
    @Override
    protected void map(LongWritable offset, Text line, Context out)
        throws IOException, InterruptedException {
      if (offset.get() == 0) {
        return;
      }
      Configuration conf = out.getConfiguration();
      String[] fields = line.toString().split(",", -1);
      StringJoiner key = new StringJoiner("\t");
      for (int position : conf.getInts("columns.key")) {
        key.add(fields[position]);
      }
      String value = fields[conf.getInt("columns.value", -1)];
      out.write(new Text(key.toString()), Types.parse(valueType(conf), value));
    }
  }

  static class Combine extends Reducer<Text, Writable, Text, Writable> {
    @Override
    protected void reduce(Text key, Iterable<Writable> values, Context out)
        throws IOException, InterruptedException {
      String type = valueType(out.getConfiguration());
      String metric = out.getConfiguration().get("metrics.combiner");
      out.write(key, Types.parse(type, measure(metric, type, printed(values))));
    }
  }

  static class Report extends Reducer<Text, Writable, Text, Text> {
    @Override
    protected void reduce(Text key, Iterable<Writable> values, Context out)
        throws IOException, InterruptedException {
      List<String> numbers = printed(values);
      StringJoiner row = new StringJoiner("\t");
      for (String metric : out.getConfiguration().getStrings("metrics")) {
        row.add(measure(metric, valueType(out.getConfiguration()), numbers));
      }
      out.write(key, new Text(row.toString()));
    }
  }

  private static List<String> printed(Iterable<Writable> values) {
    List<String> numbers = new ArrayList<>();
    values.forEach(value -> numbers.add(value.toString()));
    return numbers;
  }

  private static String measure(String metric, String type, List<String> numbers) {
    if (metric.equals("count")) {
      return String.valueOf(numbers.size());
    }
    return type.equals("double")
        ? String.valueOf(ofDoubles(metric, numbers.stream().map(Double::valueOf).toList()))
        : exactly(metric, numbers.stream().map(BigDecimal::new).toList());
  }

  private static double ofDoubles(String metric, List<Double> numbers) {
    double sum = 0;
    for (double number : numbers) {
      sum += number;
    }
    return switch (metric) {
      case "sum" -> sum;
      case "mean" -> sum / numbers.size();
      case "min" -> Collections.min(numbers);
      case "max" -> Collections.max(numbers);
      default -> throw new IllegalArgumentException("no metric is called " + metric);
    };
  }

  /** Integers are decimals of scale 0, and print as a long would. */
  private static String exactly(String metric, List<BigDecimal> numbers) {
    BigDecimal sum = numbers.stream().reduce(BigDecimal.ZERO, BigDecimal::add);
    BigDecimal count = BigDecimal.valueOf(numbers.size());
    // Of equal numbers, min() and max() return the first: let that be the one with most digits.
    numbers = numbers.stream().sorted(Comparator.comparing(BigDecimal::scale).reversed()).toList();
    return switch (metric) {
      case "sum" -> sum.toPlainString();
      case "mean" -> String.valueOf(sum.divide(count, new MathContext(120)).doubleValue());
      case "min" -> Collections.min(numbers).toPlainString();
      case "max" -> Collections.max(numbers).toPlainString();
      default -> throw new IllegalArgumentException("no metric is called " + metric);
    };
  }
}
