package org.apache.iceberg.rest;

import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Scan;
import org.apache.iceberg.Schema;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.inmemory.InMemoryCatalog;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.types.Types;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.server.Server;

/** Serves the tables under WAREHOUSE/db with Iceberg's own scan planning. They were written there, or at file:/warehouse. */
public class PlanningServer {
  public static void main(String[] args) throws Exception {
    var catalog = new InMemoryCatalog();
    var db = Namespace.of("db");
    catalog.initialize("prod", Map.of());
    catalog.createNamespace(db);
    for (var dir : Files.list(Path.of(args[1], "db")).toList()) {
      var name = dir.getFileName().toString();
      var metadata = "file:/warehouse/db/" + name + "/metadata/";
      var hint = Files.readString(dir.resolve("metadata/version-hint.text")).strip();
      String current = null;
      for (var file : Files.list(dir.resolve("metadata")).toList()) {
        new InMemoryFileIO().addFile(metadata + file.getFileName(), Files.readAllBytes(file));
        new InMemoryFileIO().addFile(file.toString(), Files.readAllBytes(file));
        if (file.getFileName().toString().startsWith("v" + hint + ".")) {
          current = metadata + file.getFileName();
        }
      }
      catalog.registerTable(TableIdentifier.of(db, name), current);
    }
    catalog.buildView(TableIdentifier.of(db, "big_sales")).withDefaultNamespace(db)
        .withSchema(new Schema(Types.NestedField.optional(1, "id", Types.LongType.get())))
        .withQuery("spark", "SELECT id FROM sales WHERE amount > 100").create();

    var plans = new AtomicLong();
    var adapter = new RESTCatalogAdapter(catalog);
    adapter.setPlanningBehavior(new RESTCatalogAdapter.PlanningBehavior() {
      @Override
      public int numberFileScanTasksPerPlanTask() {
        return 4;
      }

      @Override
      public boolean shouldPlanTableScanAsync(Scan<?, FileScanTask, ?> scan) {
        return plans.incrementAndGet() % 3 == 0;
      }
    });
    var handler = new ServletContextHandler();
    handler.addServlet(new RESTCatalogServlet(adapter), "/*");
    var server = new Server(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])));
    server.setHandler(handler);
    server.start();
    server.join();
  }
}
