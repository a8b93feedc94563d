package twins;

import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapred.LocalJobRunner;
import org.apache.hadoop.mapreduce.Counter;
import org.apache.hadoop.mapreduce.CounterGroup;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.streaming.StreamJob;
import org.apache.hadoop.util.ToolRunner;

/** Runs many jobs in one JVM: a line of JSON comes in for each, and one goes out. */
public final class Server {
  record Request(
      String job,
      int reducers,
      Map<String, String> conf,
      List<String> inputs,
      String output,
      List<String> streaming) {}

  record Reply(boolean succeeded, Map<String, Long> counters) {}

  private static final Reply FAILED = new Reply(false, Map.of());

  public static void main(String[] arguments) throws Exception {
    PrintStream replies = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    System.setOut(System.err); // Streaming prints its usage there.
    ObjectMapper json = new ObjectMapper();
    var requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line; (line = requests.readLine()) != null; ) {
      Reply reply = answer(json.readValue(line, Request.class));
      awaitJobThreads();
      replies.println(json.writeValueAsString(reply));
    }
    System.exit(0);
  }

  /** A local job counts as complete before its thread has logged why it failed, or cleaned up. */
  private static void awaitJobThreads() throws InterruptedException {
    for (Thread thread : Thread.getAllStackTraces().keySet()) {
      if (thread.getClass().getEnclosingClass() == LocalJobRunner.class) {
        thread.join();
      }
    }
  }

  private static Reply answer(Request request) {
    Configuration conf = Twin.configuration();
    String scratch = System.getProperty("user.dir");
    conf.set("hadoop.tmp.dir", scratch + "/tmp");
    conf.set("mapreduce.jobtracker.staging.root.dir", scratch + "/staging");
    try {
      if (request.streaming != null) {
        Streaming tool = new Streaming();
        int status = ToolRunner.run(conf, tool, request.streaming.toArray(String[]::new));
        return status == 0 ? success(tool.counters()) : FAILED;
      }
      request.conf.forEach(conf::set);
      Job job = Twin.create(request.job, conf, request.reducers, request.inputs, request.output);
      return job.waitForCompletion(false) ? success(job.getCounters()) : FAILED;
    } catch (Exception refusal) {
      refusal.printStackTrace();
      return FAILED;
    }
  }

  /** Task counters go by their bare names, and all others as group/name. */
  private static Reply success(Counters counters) {
    Map<String, Long> values = new HashMap<>();
    for (CounterGroup group : counters) {
      boolean ofTasks = group.getName().equals(TaskCounter.class.getName());
      for (Counter counter : group) {
        values.put((ofTasks ? "" : group.getName() + "/") + counter.getName(), counter.getValue());
      }
    }
    return new Reply(true, values);
  }

  private static final class Streaming extends StreamJob {
    Counters counters() throws IOException {
      return new Counters(running_.getCounters());
    }
  }
}
