//go:build integration

package release_test

import (
	"archive/zip"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
	"icebergfs/internal/testing/storagetest"
)

// Keys on disk hold the endpoint, the login variables and the files' URIs, so all must be as when a release wrote them.
const (
	fixedEndpoint = "127.0.0.1:9871"
	fixedSource   = "s3://" + servertest.Bucket + "/db"
)

var fixedEnv = []string{
	"AWS_ACCESS_KEY_ID=" + servertest.AccessKey, "AWS_SECRET_ACCESS_KEY=" + servertest.SecretKey, "AWS_REGION=" + servertest.Region,
	"AWS_ENDPOINT_URL=http://" + fixedEndpoint, "AWS_EC2_METADATA_DISABLED=true", "NO_GCE_CHECK=true", "HOME=/nonexistent",
}

// These have delete files and deletion vectors, a file of several blocks, and widened columns.
var remoteTables = []string{"upgraded", "row_groups", "schema_evolution"}

func TestWhatAReleaseStoredIsUsed(t *testing.T) {
	t.Parallel()
	server := servertest.MinIO(t)
	for _, table := range remoteTables {
		server.Upload(t, filepath.Join(sparkTables(t), table), "db/"+table)
	}
	fetches := countFetches(t, server.Endpoint)
	t.Run("the disk cache", func(t *testing.T) { holdCaches(t, fetches) })
	t.Run("the record of cp", holdCopies)
}

// onRemote runs a command on the remoteTables, and returns what it prints.
func onRemote(t *testing.T, name string, args ...string) string {
	t.Helper()
	command := mounttest.Command(t, append([]string{name, fixedSource, "-p", "s3.endpoint=http://" + fixedEndpoint}, args...)...)
	command.Env = fixedEnv
	return servertest.Run(t, command)
}

// holdStored gives observe each release's archive, and holds what it sees to the facts beside that archive.
func holdStored(t *testing.T, archiveName, factsName string, store func(archive string), observe func(archive string) facts) {
	for _, archive := range recorded(t, archiveName) {
		observe(archive).holdTo(t, filepath.Join(filepath.Dir(archive), factsName))
	}
	if recordTo != "" {
		archive := filepath.Join(recordTo, archiveName)
		store(archive)
		observe(archive).record(t, factsName)
	}
}

// holdCaches also fails if chunks are now built in another way under their old keys.
func holdCaches(t *testing.T, fetches *atomic.Int64) {
	local := mounttest.Mount(t, sparkTables(t))
	dirName := fmt.Sprintf("icebergfs-%d-v1", os.Geteuid())
	readThrough := func(cache string) facts {
		seen := facts{}
		for _, table := range remoteTables {
			names := everyFile(t, local, table)
			fetches.Store(0)
			got := onRemote(t, "cat", append(names, ".icebergfs/stats.json", "--cache", cache)...)
			for _, name := range names {
				var same bool
				if got, same = strings.CutPrefix(got, local.Read(t, name)); !same {
					t.Fatalf("%s has other bytes than the stored table gives", name)
				}
			}
			var stats map[string]any
			check(t, json.Unmarshal([]byte(got), &stats))
			seen[table+": requests for data or manifests"] = fmt.Sprint(fetches.Load())
			seen[table+": manifests that the index lacks"] = fmt.Sprint(stats["index_writes"])
			seen[table+": chunks built again"] = fmt.Sprint(stats["columns_encoded"])
		}
		return seen
	}
	holdStored(t, "cache.zip", "cache.tsv", func(archive string) {
		cache := t.TempDir()
		t.Log("with an empty cache:", readThrough(cache))
		file, err := os.Create(archive)
		check(t, err)
		zipped := zip.NewWriter(file)
		check(t, errors.Join(zipped.AddFS(os.DirFS(filepath.Join(cache, dirName))), zipped.Close(), file.Close()))
	}, func(archive string) facts {
		cache := t.TempDir()
		zipped, err := zip.OpenReader(archive)
		check(t, err)
		check(t, errors.Join(os.CopyFS(filepath.Join(cache, dirName), zipped), zipped.Close()))
		return readThrough(cache)
	})
}

// everyFile names the rows, served files and stored files of each snapshot of a table.
func everyFile(t *testing.T, m *mounttest.Mounted, table string) []string {
	names := []string{table + "/current/rows.csv"}
	for _, pattern := range []string{"raw/*.*", "raw/deletes/*", "*.parquet"} {
		paths, _ := fs.Glob(os.DirFS(m.Dir), path.Join(table, "snapshots/*", pattern))
		names = append(names, paths...)
	}
	if len(names) < 5 {
		t.Fatalf("only %v are listed", names)
	}
	return names
}

// holdCopies uses tar, since the record holds times in nanoseconds and a zip does not.
func holdCopies(t *testing.T) {
	const whole, narrower = "upgraded/current/csv", "upgraded/current/shard.0-of-2/csv"
	fresh := t.TempDir()
	onRemote(t, "cp", narrower, fresh)
	holdStored(t, "copy.tar.gz", "copy.tsv", func(archive string) {
		dest := t.TempDir()
		onRemote(t, "cp", whole, dest)
		servertest.Run(t, servertest.Command("tar", "--format=posix", "--owner=0", "--group=0", "-czf", archive, "-C", dest, "."))
	}, func(archive string) facts {
		dest := t.TempDir()
		servertest.Run(t, servertest.Command("tar", "-xzf", archive, "-C", dest))
		check(t, os.WriteFile(filepath.Join(dest, "mine.csv"), []byte("mine"), 0o600))
		printed := onRemote(t, "cp", "--delete", narrower, dest)
		want := csvFiles(t, fresh)
		want["mine.csv"] = "mine"
		if got := csvFiles(t, dest); !maps.Equal(got, want) {
			t.Errorf("%s: after cp --delete it has %.30q, and should have %.30q", archive, got, want)
		}
		return facts{"cp --delete of half its files prints": strings.TrimSpace(printed)}
	})
}

func csvFiles(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.csv"))
	for _, file := range paths {
		text, err := os.ReadFile(file)
		check(t, err)
		files[filepath.Base(file)] = string(text)
	}
	return files
}

// countFetches serves target at fixedEndpoint, and counts the requests for what the cache should hold.
func countFetches(t *testing.T, target string) *atomic.Int64 {
	proxy, err := storagetest.NewProxy(target)
	check(t, err)
	var fetches atomic.Int64
	proxy.Inject(func(r *http.Request) storagetest.Fault {
		switch path.Ext(r.URL.Path) {
		case ".parquet", ".puffin", ".avro":
			fetches.Add(1)
		}
		return storagetest.NoFault
	})
	var listener net.Listener
	mounttest.Eventually(t, fixedEndpoint+" is free", func() bool {
		listener, err = net.Listen("tcp", fixedEndpoint)
		return err == nil
	})
	server := &http.Server{Handler: proxy}
	go server.Serve(listener) //nolint:errcheck // it ends only by Close
	t.Cleanup(func() { server.Close() })
	return &fetches
}
