package twins;

import java.math.BigDecimal;
import java.util.HexFormat;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.DoubleWritable;
import org.apache.hadoop.io.FloatWritable;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Writable;

/** Hadoop's types, by the names that the jobs' settings use. */
final class Types {
  static Writable parse(String type, String text) {
    return switch (type) {
      case "int" -> new IntWritable(Integer.parseInt(text));
      case "long" -> new LongWritable(Long.parseLong(text));
      case "float" -> new FloatWritable(Float.parseFloat(text));
      case "double" -> new DoubleWritable(Double.parseDouble(text));
      case "bytes" -> new BytesWritable(HexFormat.of().parseHex(text));
      case "null" -> NullWritable.get();
      case "decimal" -> new Decimal(new BigDecimal(text));
      default -> throw new IllegalArgumentException("no type is called " + type);
    };
  }

  static Class<?> named(String type) {
    return parse(type, "00").getClass();
  }

  /** A BigDecimal in the 8 bytes that fastmr counts for one: its digits, then a byte of scale. */
  static class Decimal extends LongWritable {
    Decimal() {}

    Decimal(BigDecimal number) {
      super(Math.multiplyExact(number.unscaledValue().longValueExact(), 256) + number.scale());
    }

    @Override
    public String toString() {
      return BigDecimal.valueOf(get() >> 8, (int) get() & 255).toPlainString();
    }
  }
}
