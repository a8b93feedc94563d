package twins;

import java.io.IOException;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.TextInputFormat;

/**
 * Hadoop's own text input, asked for `twins.maps` splits. The local client overwrites
 * mapreduce.job.maps with 1, where a cluster's would pass it on to this call.
 */
public final class SeveralMaps extends TextInputFormat {
  @Override
  public InputSplit[] getSplits(JobConf job, int overwritten) throws IOException {
    return super.getSplits(job, job.getInt("twins.maps", overwritten));
  }
}
