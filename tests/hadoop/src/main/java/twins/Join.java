package twins;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;

/** An inner join in the reducer. */
final class Join {
  static void define(Job job) {
    Twin.mapPairs(job, TagSide.class, Text.class, Text.class);
    job.setReducerClass(PairUp.class);
  }

  static class TagSide extends Mapper<Text, Text, Text, Text> {
    @Override
    protected void map(Text key, Text value, Context out) throws IOException, InterruptedException {
      String file = ((FileSplit) out.getInputSplit()).getPath().getName();
      out.write(key, new Text((file.startsWith("left") ? "L" : "R") + value));
    }
  }

  static class PairUp extends Reducer<Text, Text, Text, Text> {
    @Override
    protected void reduce(Text key, Iterable<Text> values, Context out)
        throws IOException, InterruptedException {
      List<String> lefts = new ArrayList<>();
      List<String> rights = new ArrayList<>();
      for (Text value : values) {
        (value.charAt(0) == 'L' ? lefts : rights).add(value.toString().substring(1));
      }
      if (lefts.isEmpty() || rights.isEmpty()) {
        out.getCounter("join", "unmatched_keys").increment(1);
      }
      for (String left : lefts) {
        for (String right : rights) {
          out.write(key, new Text(left + "\t" + right));
        }
      }
    }
  }
}
