package servertest

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// A Catalog is a running catalog service.
type Catalog struct {
	*Server
	URI string
}

// REST starts Apache Iceberg's REST fixture over the JdbcCatalog "prod" in a
// SQLite file. Its tables go under rest/ in s3, and it vends keys to only that.
func REST(t testing.TB, s3 *S3, sqliteFile string) *Catalog {
	t.Helper()
	jars, classes, port := Tool(t, "rest")+"/*", t.TempDir(), FreePort(t)
	Run(t, Command("javac", "-proc:none", "-cp", jars, "-d", classes, javaSource(t, "RestServer.java")))
	keys := s3.AssumeRole(t, "rest/")
	cmd := Java("-cp", classes+":"+jars, "org.apache.iceberg.rest.RestServer", strconv.Itoa(port))
	cmd.Env = append(cmd.Env,
		"CATALOG_TYPE=jdbc", "CATALOG_URI=jdbc:sqlite:"+sqliteFile, "CATALOG_CLIENTS=1", "CATALOG_WAREHOUSE=s3://"+Bucket+"/rest",
		"CATALOG_IO__IMPL=org.apache.iceberg.aws.s3.S3FileIO", "CATALOG_S3_ENDPOINT="+s3.Endpoint, "CATALOG_S3_PATH__STYLE__ACCESS=true",
		"CATALOG_INCLUDE__CREDENTIALS=true", "CATALOG_S3_ACCESS__KEY__ID="+keys.AccessKeyID,
		"CATALOG_S3_SECRET__ACCESS__KEY="+keys.SecretAccessKey, "CATALOG_S3_SESSION__TOKEN="+keys.SessionToken)
	uri := "http://" + Address(port)
	return &Catalog{Start(t, cmd, Answering(uri+"/v1/config")), uri}
}

// Planning starts Apache Iceberg's REST adapter over the tables in warehouse/db, and a view
// db.big_sales. Its plans have four tasks to a page, and every third is deferred.
func Planning(t testing.TB, warehouse string) *Catalog {
	t.Helper()
	jars, classes, port := Tool(t, "rest")+"/*", t.TempDir(), FreePort(t)
	Run(t, Command("javac", "-proc:none", "-cp", jars, "-d", classes, javaSource(t, "PlanningServer.java")))
	cmd := Java("-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classes+":"+jars,
		"org.apache.iceberg.rest.PlanningServer", strconv.Itoa(port), warehouse)
	uri := "http://" + Address(port)
	return &Catalog{Start(t, cmd, Answering(uri+"/v1/config")), uri}
}

// Glue starts moto, which takes any keys. URI is for glue.endpoint.
func Glue(t testing.TB) *Catalog {
	t.Helper()
	port := FreePort(t)
	cmd := Python(t, "-m", "moto.server", "-H", "127.0.0.1", "-p", strconv.Itoa(port))
	return &Catalog{Start(t, cmd, Listening(port)), "http://" + Address(port)}
}

// Metastore starts Hive Metastore 2.3 on Derby. The warehouse is a file: or hdfs: URI.
func Metastore(t testing.TB, warehouse string) *Catalog {
	t.Helper()
	port := FreePort(t)
	cmd := Java("-cp", SparkJars(t), "-Dhive.metastore.warehouse.dir="+warehouse, "-Dhive.metastore.schema.verification=false",
		"-Ddatanucleus.schema.autoCreateAll=true", "-Ddatanucleus.connectionPoolingType=DBCP", "-Dderby.system.durability=test",
		javaSource(t, "Metastore.java"), strconv.Itoa(port))
	cmd.Dir = t.TempDir()
	return &Catalog{Start(t, cmd, Listening(port)), "thrift://" + Address(port)}
}

// Java returns a Command for a JVM of modest size.
func Java(args ...string) *exec.Cmd {
	return Command("java", append([]string{"-Xmx1g"}, args...)...)
}

func javaSource(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(Root(t), "internal", "testing", "servertest", "testdata", name)
}
