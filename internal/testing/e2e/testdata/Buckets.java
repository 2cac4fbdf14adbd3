import static org.apache.iceberg.types.Types.NestedField.optional;

import java.math.*;
import java.nio.ByteBuffer;
import java.time.*;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.iceberg.*;
import org.apache.iceberg.data.*;
import org.apache.iceberg.hadoop.HadoopTables;
import org.apache.iceberg.io.OutputFileFactory;
import org.apache.iceberg.transforms.Transforms;
import org.apache.iceberg.types.*;

/**
 * {@code Buckets DIR} writes a table with a column of every type that has a bucket, and a file in each format.
 * It prints a line for each column: its name, and then the bucket of 100 of each row.
 */
public class Buckets {
  static final Random random = new Random(100);

  public static void main(String[] args) throws Exception {
    var fields = new ArrayList<>(List.of(optional(1, "row", Types.LongType.get())));
    for (var name : ("int long date time timestamp timestamptz timestamp_ns timestamptz_ns string uuid fixed[5] binary "
        + "decimal(9,2) decimal(18,0) decimal(38,10)").split(" ")) {
      fields.add(optional(fields.size() + 1, name.replaceAll("\\W+", "_") + "_key", Types.fromPrimitiveString(name)));
    }
    var schema = new Schema(fields);
    var table = new HadoopTables(new Configuration()).create(schema, PartitionSpec.unpartitioned(), Map.of("format-version", "3"), args[0]);
    var rows = new ArrayList<GenericRecord>();
    for (var format : List.of(FileFormat.PARQUET, FileFormat.ORC, FileFormat.AVRO)) {
      // A file of one row is judged by its bounds alone.
      for (int count : List.of(100, 1, 1)) {
        var file = OutputFileFactory.builderFor(table, 0, rows.size()).format(format).build().newOutputFile();
        var writer = new GenericFileWriterFactory.Builder(table).dataFileFormat(format).build().newDataWriter(file, table.spec(), null);
        try (writer) {
          for (int n = 0; n < count; n++) {
            var row = GenericRecord.create(schema);
            row.set(0, (long) rows.size());
            for (int i = 1; i < fields.size(); i++) row.set(i, random.nextInt(10) == 0 ? null : value(fields.get(i).type()));
            writer.write(row);
            rows.add(row);
          }
        }
        table.newFastAppend().appendFile(writer.toDataFile()).commit();
      }
    }
    var internal = new InternalRecordWrapper(schema.asStruct());
    for (int i = 1; i < fields.size(); i++) {
      var bucket = Transforms.<Object>bucket(100).bind(fields.get(i).type());
      var line = new StringBuilder(fields.get(i).name());
      for (var row : rows) line.append(" ").append(Objects.requireNonNullElse(bucket.apply(internal.wrap(row).get(i, Object.class)), 0));
      System.out.println(line);
    }
    System.exit(0);
  }

  /** Numbers are of every width and sign, and times lie on both sides of 1970. */
  static Object value(Type type) {
    long any = random.nextLong() >> random.nextInt(64);
    var nanos = LocalDateTime.ofEpochSecond(random.nextInt(), random.nextInt(1_000_000_000), ZoneOffset.UTC);
    var micros = nanos.withNano(nanos.getNano() / 1000 * 1000);
    var bytes = new byte[type.typeId() == Type.TypeID.FIXED ? 5 : random.nextInt(24)];
    random.nextBytes(bytes);
    return switch (type.typeId()) {
      case INTEGER -> Integer.valueOf((int) any);
      case LONG -> Long.valueOf(any);
      case DATE -> micros.toLocalDate();
      case TIME -> micros.toLocalTime();
      case TIMESTAMP -> ((Types.TimestampType) type).shouldAdjustToUTC() ? micros.atOffset(ZoneOffset.UTC) : micros;
      case TIMESTAMP_NANO -> ((Types.TimestampNanoType) type).shouldAdjustToUTC() ? nanos.atOffset(ZoneOffset.UTC) : nanos;
      case STRING -> new String(random.ints(bytes.length, 0, 5).map(i -> List.of(0x61, 0x20, 0xe9, 0x6771, 0x1f600).get(i)).toArray(), 0, bytes.length);
      case UUID -> new UUID(random.nextLong(), random.nextLong());
      case FIXED -> bytes;
      case BINARY -> ByteBuffer.wrap(bytes);
      default -> {
        var decimal = (Types.DecimalType) type;
        var unscaled = new BigInteger(random.nextInt(128), random).mod(BigInteger.TEN.pow(decimal.precision()));
        yield new BigDecimal(any < 0 ? unscaled.negate() : unscaled, decimal.scale());
      }
    };
  }
}
