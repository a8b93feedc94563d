package twins;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;

/** The jobs over order_id,item,amount rows. */
final class Orders {
  static void revenue(Job job) {
    Twin.mapLines(job, Amounts.class, Text.class, IntWritable.class);
    job.setReducerClass(CountAndSum.class);
  }

  static void sample(Job job) {
    Twin.mapLines(job, Ids.class, Text.class, Text.class);
    job.setReducerClass(FirstFew.class);
  }

  private static boolean isOrder(String[] fields) {
    return fields.length == 3 && !fields[0].equals("order_id");
  }

  static class Amounts extends Mapper<LongWritable, Text, Text, IntWritable> {
    // Reused, as a tuned job would: this one is also timed.
    private final Text item = new Text();
    private final IntWritable amount = new IntWritable();

    @Override
    protected void map(LongWritable offset, Text line, Context out)
        throws IOException, InterruptedException {
      String[] fields = line.toString().split(",");
      if (isOrder(fields)) {
        item.set(fields[1]);
        amount.set(Integer.parseInt(fields[2]));
        out.write(item, amount);
      }
    }
  }

  static class CountAndSum extends Reducer<Text, IntWritable, Text, Text> {
    @Override
    protected void reduce(Text item, Iterable<IntWritable> amounts, Context out)
        throws IOException, InterruptedException {
      long count = 0;
      long sum = 0;
      for (IntWritable amount : amounts) {
        count++;
        sum += amount.get();
      }
      out.write(item, new Text(count + "\t" + sum));
    }
  }

  static class Ids extends Mapper<LongWritable, Text, Text, Text> {
    @Override
    protected void map(LongWritable offset, Text line, Context out)
        throws IOException, InterruptedException {
      String[] fields = line.toString().split(",");
      if (isOrder(fields)) {
        out.write(new Text(fields[1]), new Text(fields[0]));
      }
    }
  }

  static class FirstFew extends Reducer<Text, Text, Text, Text> {
    @Override
    protected void reduce(Text item, Iterable<Text> ids, Context out)
        throws IOException, InterruptedException {
      int size = out.getConfiguration().getInt("sample.size", 3);
      boolean copy = out.getConfiguration().getBoolean("sample.copy", true);
      List<Text> sample = new ArrayList<>();
      for (Iterator<Text> rest = ids.iterator(); sample.size() < size && rest.hasNext(); ) {
        sample.add(copy ? new Text(rest.next()) : rest.next());
      }
      out.write(item, new Text(sample.toString()));
    }
  }
}
