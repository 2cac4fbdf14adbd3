import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.time.LocalDate;
import java.util.*;
import java.util.zip.CRC32;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.expressions.*;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.types.*;

/**
 * Iceberg Java as the writer of the planning benchmark's table, and as a peer on it.
 *
 * <p>{@code write DIR DAYS FILES_PER_DAY}: metadata only, one manifest a day, then 3 files on 2026-08-25.
 * <p>{@code append DIR}: commits one more file, on 2026-08-26.
 * <p>{@code plan DIR QUERY RUNS}: QUERY is date, id, customer or all. Run 1 is cold, the later ones have a warm JVM.
 * Each prints the seconds taken, the number of files and the sum of their paths' CRC-32s.
 */
public class MillionFiles {
  static final long ROWS = 1_000_000;
  static final int LAST_DAY = (int) LocalDate.of(2026, 8, 25).toEpochDay();
  static final Schema SCHEMA = new Schema(
      Types.NestedField.required(1, "id", Types.LongType.get()),
      Types.NestedField.optional(2, "date", Types.DateType.get()),
      Types.NestedField.optional(3, "ts", Types.TimestampType.withZone()),
      Types.NestedField.optional(4, "customer_id", Types.LongType.get()),
      Types.NestedField.optional(5, "region", Types.StringType.get()),
      Types.NestedField.optional(6, "sku", Types.StringType.get()),
      Types.NestedField.optional(7, "quantity", Types.IntegerType.get()),
      Types.NestedField.optional(8, "amount", Types.DecimalType.of(12, 2)),
      Types.NestedField.optional(9, "discount", Types.DoubleType.get()),
      Types.NestedField.optional(10, "note", Types.StringType.get()));

  public static void main(String[] args) throws Exception {
    if (args[0].equals("write")) write(args[1], Integer.parseInt(args[2]), Integer.parseInt(args[3]));
    else if (args[0].equals("append")) append(args[1]);
    else for (int run = 1; run <= Integer.parseInt(args[3]); run++) plan(args[1], args[2]);
    System.exit(0);
  }

  static void write(String dir, int days, int perDay) {
    PartitionSpec spec = PartitionSpec.builderFor(SCHEMA).identity("date").build();
    Table table = new HadoopTables(new Configuration()).create(SCHEMA, spec, Map.of(
        "write.metadata.delete-after-commit.enabled", "true", "write.metadata.previous-versions-max", "1"), dir);
    Random random = new Random(1);
    long n = 0;
    for (int day = LAST_DAY - days; day <= LAST_DAY; day++) {
      AppendFiles append = table.newFastAppend();
      for (int i = 0; i < (day == LAST_DAY ? 3 : perDay); i++) append.appendFile(file(dir, spec, day, n++, random));
      append.commit();
    }
  }

  static void append(String dir) {
    Table table = new HadoopTables(new Configuration()).load(dir);
    long n = Long.parseLong(table.currentSnapshot().summary().get("total-data-files"));
    table.newFastAppend().appendFile(file(dir, table.spec(), LAST_DAY + 1, n, new Random(n))).commit();
  }

  static DataFile file(String dir, PartitionSpec spec, int day, long n, Random r) {
    long noon = (day * 86_400L + r.nextInt(80_000)) * 1_000_000, customer = r.nextInt(100_000_000);
    Object[][] bounds = {
      {n * ROWS, n * ROWS + ROWS - 1}, {day, day}, {noon + r.nextInt(1_000_000), noon + 3_600_000_000L + r.nextInt(1_000_000)},
      {customer, customer + 100_000}, {"apac", "us"}, {"SKU-0" + (10_000 + r.nextInt(9_000)), "SKU-9" + (10_000 + r.nextInt(9_000))},
      {1, 50 + r.nextInt(50)}, {BigDecimal.valueOf(r.nextInt(500), 2), BigDecimal.valueOf(r.nextInt(9_000_000) + 500, 2)},
      {0.0, r.nextDouble()}, {"a" + Long.toHexString(r.nextLong() >>> 8), "z" + Long.toHexString(r.nextLong() >>> 8)}};
    Map<Integer, Long> sizes = new HashMap<>(), values = new HashMap<>(), nulls = new HashMap<>();
    Map<Integer, ByteBuffer> lower = new HashMap<>(), upper = new HashMap<>();
    for (int id = 1; id <= bounds.length; id++) {
      sizes.put(id, 1_000_000L + r.nextInt(9_000_000));
      values.put(id, ROWS);
      nulls.put(id, id > 8 ? r.nextInt(5_000) : 0L);
      lower.put(id, Conversions.toByteBuffer(SCHEMA.findType(id), bounds[id - 1][0]));
      upper.put(id, Conversions.toByteBuffer(SCHEMA.findType(id), bounds[id - 1][1]));
    }
    String partition = "date=" + LocalDate.ofEpochDay(day);
    UUID write = new UUID(day * 0x9E3779B97F4A7C15L, ~day * 0xC2B2AE3D27D4EB4FL);
    return DataFiles.builder(spec).withPartitionPath(partition).withSplitOffsets(List.of(4L))
        .withPath(String.format("%s/data/%s/%05d-%d-%s-0-00001.parquet", dir, partition, n % 100_000, n, write))
        .withFileSizeInBytes(50_000_000L + r.nextInt(9_000_000))
        .withMetrics(new Metrics(ROWS, sizes, values, nulls, Map.of(9, 0L), lower, upper)).build();
  }

  static void plan(String dir, String query) throws Exception {
    Expression filter = switch (query) {
      case "date" -> Expressions.equal("date", "2026-08-25");
      case "id" -> Expressions.equal("id", 4_000_000L);
      case "customer" -> Expressions.equal("customer_id", 50_000_000L);
      default -> Expressions.alwaysTrue();
    };
    long start = System.nanoTime(), files = 0, sum = 0;
    CRC32 crc = new CRC32();
    try (var tasks = new HadoopTables(new Configuration()).load(dir).newScan().filter(filter).planFiles()) {
      for (var task : tasks) {
        crc.reset();
        crc.update(task.file().location().getBytes());
        sum += crc.getValue();
        files++;
      }
    }
    System.out.println((System.nanoTime() - start) / 1e9 + " " + files + " " + sum);
  }
}
