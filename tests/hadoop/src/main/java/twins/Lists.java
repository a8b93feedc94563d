package twins;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.zip.CRC32;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;

/** The jobs that show the order in which values arrive. */
final class Lists {
  static void values(Job job) {
    Twin.mapPairs(job, FanOut.class, Text.class, Text.class);
    if (job.getConfiguration().getBoolean("list.combine", false)) {
      job.setCombinerClass(Bracket.class);
    }
    job.setReducerClass(Listing.class);
  }

  static void typedKeys(Job job) {
    Class<?> key = Types.named(job.getConfiguration().get("key.type"));
    Twin.mapPairs(job, TypedKeys.class, key, Text.class);
    job.setReducerClass(Listing.class);
  }

  private static Text append(Text text, String tail) {
    Text longer = new Text(text);
    longer.append(tail.getBytes(US_ASCII), 0, tail.length());
    return longer;
  }

  /** Joins values by commas without decoding them, and returns how many there were. */
  private static int join(Iterable<Text> values, ByteArrayOutputStream list) {
    int count = 0;
    for (Text value : values) {
      if (count++ > 0) {
        list.write(',');
      }
      list.write(value.getBytes(), 0, value.getLength());
    }
    return count;
  }

  static class FanOut extends Mapper<Text, Text, Text, Text> {
    @Override
    protected void map(Text key, Text value, Context out) throws IOException, InterruptedException {
      int fanout = out.getConfiguration().getInt("list.fanout", 0);
      if (fanout <= 0) {
        out.write(key, value);
      }
      for (int i = 0; i < fanout; i++) {
        out.write(append(key, String.valueOf(i % 3)), append(value, "." + i));
      }
    }
  }

  static class TypedKeys extends Mapper<Text, Text, Writable, Text> {
    @Override
    protected void map(Text key, Text value, Context out) throws IOException, InterruptedException {
      out.write(Types.parse(out.getConfiguration().get("key.type"), key.toString()), value);
    }
  }

  static class Bracket extends Reducer<Text, Text, Text, Text> {
    @Override
    protected void reduce(Text key, Iterable<Text> values, Context out)
        throws IOException, InterruptedException {
      var list = new ByteArrayOutputStream();
      list.write('(');
      int count = join(values, list);
      list.write(')');
      boolean rekeys = out.getConfiguration().getBoolean("list.rekey", false);
      out.write(rekeys ? new Text("" + count % 3) : key, new Text(list.toByteArray()));
    }
  }

  static class Listing extends Reducer<Writable, Text, Writable, Text> {
    @Override
    protected void reduce(Writable key, Iterable<Text> values, Context out)
        throws IOException, InterruptedException {
      var list = new ByteArrayOutputStream();
      int count = join(values, list);
      if (out.getConfiguration().getBoolean("list.digest", false)) {
        CRC32 crc = new CRC32();
        crc.update(list.toByteArray());
        out.write(key, new Text("%d %d %08x".formatted(count, list.size(), crc.getValue())));
      } else {
        out.write(key, new Text(list.toByteArray()));
      }
    }
  }
}
