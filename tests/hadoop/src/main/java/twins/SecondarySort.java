package twins;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;

/** Each name's records, largest number first. */
final class SecondarySort {
  static void define(Job job) {
    Twin.mapLines(job, Parse.class, Key.class, Text.class);
    job.setPartitionerClass(ByName.class);
    job.setGroupingComparatorClass(SameName.class);
    job.setReducerClass(Trace.class);
  }

  static class Key implements WritableComparable<Key> {
    final Text name = new Text();
    int number;

    @Override
    public void write(DataOutput out) throws IOException {
      name.write(out);
      out.writeInt(number);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      name.readFields(in);
      number = in.readInt();
    }

    @Override
    public int compareTo(Key other) {
      int byName = name.compareTo(other.name);
      return byName != 0 ? byName : Integer.compare(other.number, number);
    }

    @Override
    public String toString() {
      return name + "\t" + number;
    }
  }

  static class Parse extends Mapper<LongWritable, Text, Key, Text> {
    @Override
    protected void map(LongWritable offset, Text line, Context out)
        throws IOException, InterruptedException {
      String[] fields = line.toString().split("\t", -1);
      Key key = new Key();
      key.name.set(fields[0]);
      key.number = Integer.parseInt(fields[1]);
      out.write(key, new Text(fields[2]));
    }
  }

  static class ByName extends Partitioner<Key, Text> {
    @Override
    public int getPartition(Key key, Text tag, int reducers) {
      return (key.name.hashCode() & Integer.MAX_VALUE) % reducers;
    }
  }

  static class SameName extends WritableComparator {
    SameName() {
      super(Key.class, true);
    }

    @Override
    @SuppressWarnings("rawtypes")
    public int compare(WritableComparable a, WritableComparable b) {
      return ((Key) a).name.compareTo(((Key) b).name);
    }
  }

  static class Trace extends Reducer<Key, Text, Text, Text> {
    @Override
    protected void reduce(Key key, Iterable<Text> tags, Context out)
        throws IOException, InterruptedException {
      int limit = out.getConfiguration().getInt("secondary.limit", Integer.MAX_VALUE);
      int first = key.number;
      List<String> seen = new ArrayList<>();
      for (Iterator<Text> rest = tags.iterator(); seen.size() < limit && rest.hasNext(); ) {
        Text tag = rest.next();
        seen.add(key.number + ":" + tag);
      }
      out.write(key.name, new Text(first + "\t" + String.join(",", seen) + "\t" + key.number));
    }
  }
}
