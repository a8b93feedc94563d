package twins;

import java.io.IOException;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;

/** Top marks by gender in three age bands. */
final class StudentMax {
  private static final int AGE = 2;
  private static final int GENDER = 3;
  private static final int MARKS = 4;

  static void define(Job job) {
    Twin.mapLines(job, ByGender.class, Text.class, Text.class);
    job.setPartitionerClass(ByAge.class);
    job.setReducerClass(TopMarks.class);
  }

  private static String field(Text student, int position) {
    return student.toString().split("\t")[position];
  }

  static class ByGender extends Mapper<LongWritable, Text, Text, Text> {
    @Override
    protected void map(LongWritable offset, Text student, Context out)
        throws IOException, InterruptedException {
      out.write(new Text(field(student, GENDER)), student);
    }
  }

  static class ByAge extends Partitioner<Text, Text> {
    @Override
    public int getPartition(Text gender, Text student, int reducers) {
      int age = Integer.parseInt(field(student, AGE));
      return (age <= 18 ? 0 : age <= 30 ? 1 : 2) % reducers;
    }
  }

  static class TopMarks extends Reducer<Text, Text, Text, IntWritable> {
    @Override
    protected void reduce(Text gender, Iterable<Text> students, Context out)
        throws IOException, InterruptedException {
      int top = -1;
      for (Text student : students) {
        top = Math.max(top, Integer.parseInt(field(student, MARKS)));
      }
      out.write(gender, new IntWritable(top));
    }
  }
}
