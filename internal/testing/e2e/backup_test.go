//go:build integration

package e2e_test

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

var restoreAll = flag.Bool("restore.all", false, "have Spark restore every view of the conformance tables, and not a few")

func TestSparkRestoresABackup(t *testing.T) {
	t.Parallel()
	views := []string{"equality_deletes/current", "deletion_vectors/tags", "schema_evolution/tags"}
	if *restoreAll {
		views = nil
	}
	args := append([]string{mounttest.Binary(t), filepath.Join(servertest.Root(t), "testdata/spark"), t.TempDir()}, views...)
	restored := strings.Fields(servertest.Spark(t, "testdata/spark_restores.py", args...))
	if t.Logf("%d views: %s", len(restored), restored); len(restored) < max(1, len(views)) {
		t.Errorf("not all of %q were restored", views)
	}
}

// Each way takes an old snapshot, and then the current one to the same place.
func TestEveryWayToCopyABackup(t *testing.T) {
	t.Parallel()
	table := filepath.Join(servertest.Root(t), "testdata/spark/warehouse/db/deletion_vectors")
	m, client := mounttest.Mount(t, table), startEndpoint(t, nil, table).client()
	run := func(words ...string) { servertest.Run(t, servertest.Command(words[0], words[1:]...)) }
	for way, copyTo := range map[string]func(backup, dir string){
		"cp":    func(backup, dir string) { run(mounttest.Binary(t), "cp", table, backup, dir) },
		"rsync": func(backup, dir string) { run("rsync", "-rt", m.Path(backup)+"/", dir) },
		"S3":    func(backup, dir string) { downloadPrefix(t, client, backup+"/", dir) },
	} {
		dir := t.TempDir()
		for _, view := range []string{"tags/before_compaction", "current"} {
			copyTo(view+"/backup", dir)
			got := mounttest.Run(t, "cat", dir, "snapshot.txt", "rows.csv")
			if got.Stdout != m.Read(t, view, "snapshot.txt")+m.Read(t, view, "rows.csv") {
				t.Errorf("%s of %s: the copy has another snapshot or other rows: %.200s%s", way, view, got.Stdout, got.Stderr)
			}
		}
	}
}

func downloadPrefix(t *testing.T, client *s3.Client, prefix, dir string) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	listing, err := client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: aws.String("iceberg"), Prefix: &prefix})
	check(err)
	for _, listed := range listing.Contents {
		object, err := client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: listing.Name, Key: listed.Key})
		check(err)
		contents, err := io.ReadAll(object.Body)
		check(err)
		path := filepath.Join(dir, strings.TrimPrefix(*listed.Key, prefix))
		check(os.MkdirAll(filepath.Dir(path), 0o700))
		check(os.WriteFile(path, contents, 0o600))
	}
}
