package twins;

import java.io.IOException;
import java.util.HexFormat;
import org.apache.hadoop.io.BooleanWritable;
import org.apache.hadoop.io.ByteWritable;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.ShortWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.VIntWritable;
import org.apache.hadoop.io.VLongWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat;

/** Turns lines of a key and a value into a SequenceFile of the classes twins.key and twins.value. */
final class TypedSequence {
  static void define(Job job) {
    job.setInputFormatClass(KeyValueTextInputFormat.class);
    job.setMapperClass(Converter.class);
    job.setOutputKeyClass(parse(job.getConfiguration().get("twins.key"), "00").getClass());
    job.setOutputValueClass(parse(job.getConfiguration().get("twins.value"), "00").getClass());
    job.setOutputFormatClass(SequenceFileOutputFormat.class);
  }

  static Writable parse(String type, String text) {
    return switch (type) {
      case "Text" -> new Text(text);
      case "BytesWritable" -> new BytesWritable(HexFormat.of().parseHex(text));
      case "ByteWritable" -> new ByteWritable(Byte.parseByte(text));
      case "ShortWritable" -> new ShortWritable(Short.parseShort(text));
      case "IntWritable" -> new IntWritable(Integer.parseInt(text));
      case "VIntWritable" -> new VIntWritable(Integer.parseInt(text));
      case "LongWritable" -> new LongWritable(Long.parseLong(text));
      case "VLongWritable" -> new VLongWritable(Long.parseLong(text));
      case "FloatWritable" -> new FloatWritable(Float.parseFloat(text));
      case "DoubleWritable" -> new DoubleWritable(Double.parseDouble(text));
      case "BooleanWritable" -> new BooleanWritable(Boolean.parseBoolean(text));
      case "NullWritable" -> NullWritable.get();
      default -> throw new IllegalArgumentException("no Writable is called " + type);
    };
  }

  public static class Converter extends Mapper<Text, Text, Writable, Writable> {
    @Override
    protected void map(Text key, Text value, Context context)
        throws IOException, InterruptedException {
      var conf = context.getConfiguration();
      context.write(
          parse(conf.get("twins.key"), key.toString()),
          parse(conf.get("twins.value"), value.toString()));
    }
  }
}
