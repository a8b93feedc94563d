package twins;

import java.io.IOException;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;

/** Sums in arrival order, in one of Java's four number types. */
final class NumberSum {
  static void define(Job job) {
    Class<?> value = Types.named(job.getConfiguration().get("sum.type"));
    Twin.mapPairs(job, Parse.class, Text.class, value);
    if (job.getConfiguration().getBoolean("sum.combine", false)) {
      job.setCombinerClass(Add.class);
    }
    job.setReducerClass(Add.class);
  }

  static class Parse extends Mapper<Text, Text, Text, Writable> {
    @Override
    protected void map(Text key, Text value, Context out) throws IOException, InterruptedException {
      out.write(key, Types.parse(out.getConfiguration().get("sum.type"), value.toString()));
    }
  }

  static class Add extends Reducer<Text, Writable, Text, Writable> {
    @Override
    protected void reduce(Text key, Iterable<Writable> values, Context out)
        throws IOException, InterruptedException {
      Writable total = Types.parse(out.getConfiguration().get("sum.type"), "0");
      for (Writable value : values) {
        if (total instanceof IntWritable sum) {
          sum.set(sum.get() + ((IntWritable) value).get());
        } else if (total instanceof LongWritable sum) {
          sum.set(sum.get() + ((LongWritable) value).get());
        } else if (total instanceof FloatWritable sum) {
          sum.set(sum.get() + ((FloatWritable) value).get());
        } else if (total instanceof DoubleWritable sum) {
          sum.set(sum.get() + ((DoubleWritable) value).get());
        }
      }
      out.write(key, total);
    }
  }
}
