//go:build integration

package e2e_test

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

// replaceRows commits three files in place of the old ones. Each row has the commit's number, and one that does not compress.
func replaceRows(table *tablegen.Table, old []tablegen.File, commit int64) (files []tablegen.File, err error) {
	for _, region := range []string{"asia", "eu", "us"} {
		partition := schema.Value{Bytes: []byte(region)}
		file, err := table.WriteData([]schema.Value{partition}, func(yield func(tablegen.Row) bool) {
			for n := uint64(0); n < 20_000 && yield(tablegen.Row{{Int: commit}, partition, {Int: int64(n * 0x9E3779B97F4A7C15)}}); {
				n++
			}
		})
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	_, err = table.Commit(tablegen.Commit{Add: files, Remove: old})
	return files, err
}

// keepCommitting writes a table, and replaces its rows again and again until the test ends.
func keepCommitting(t *testing.T, dir string) {
	table, err := tablegen.Create(dir, tablegen.Config{
		Fields: []schema.Field{tablegen.Column(1, "commit", "long"), tablegen.Column(2, "region", "string"), tablegen.Column(3, "noise", "long")},
		Spec:   []tablegen.PartitionField{{SourceID: 2, Name: "region", Transform: "identity"}},
	})
	var files []tablegen.File
	if err == nil {
		files, err = replaceRows(table, nil, 0)
	}
	if err != nil {
		t.Fatal(err)
	}
	var writer sync.WaitGroup
	t.Cleanup(writer.Wait)
	writer.Go(func() {
		for commit := int64(1); t.Context().Err() == nil; commit++ {
			if files, err = replaceRows(table, files, commit); err != nil {
				t.Error(err)
				return
			}
			time.Sleep(300 * time.Millisecond)
		}
	})
}

func TestS3ClientsReadThroughTheEndpoint(t *testing.T) {
	t.Parallel()
	set, warehouse := filepath.Join(servertest.Root(t), "testdata", "spark"), t.TempDir()
	if err := os.CopyFS(warehouse, os.DirFS(filepath.Join(set, "warehouse"))); err != nil {
		t.Fatal(err)
	}
	keepCommitting(t, filepath.Join(warehouse, "live"))
	e := startEndpoint(t, nil, warehouse, "--refresh", "10ms")
	// They run at once and not as parallel tests, so that the writer never waits for a turn.
	var clients sync.WaitGroup
	for _, client := range []string{"boto3", "aws", "rclone", "duckdb", "polars", "pyarrow", "dask"} {
		clients.Go(func() {
			t.Run(client, func(t *testing.T) {
				command := servertest.Python(t, "testdata/s3_clients.py", client, servertest.Tool(t, "s3"), set)
				command.Env = append(command.Env, e.clientEnv()...)
				t.Log(servertest.Run(t, command))
			})
		})
	}
	clients.Wait()
}

func getText(ctx context.Context, client *s3.Client, bucket, key string) (string, error) {
	object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: &key})
	if err != nil {
		return "", err
	}
	defer object.Body.Close()
	text, err := io.ReadAll(object.Body)
	return string(text), err
}

func writeTemporary(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheEndpointRunsAsAService(t *testing.T) {
	t.Parallel()
	certified := httptest.NewTLSServer(nil) // for its certificate, and a client that trusts it
	defer certified.Close()
	private, err := x509.MarshalPKCS8PrivateKey(certified.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	notify := &net.UnixAddr{Name: filepath.Join(t.TempDir(), "notify"), Net: "unixgram"}
	manager, err := net.ListenUnixgram(notify.Net, notify)
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	metrics := servertest.Address(servertest.FreePort(t))
	e := startEndpoint(t, []string{"NOTIFY_SOCKET=" + notify.Name}, sparkSalesTable(t),
		"--bucket", "audited", "--path", "tags/audited", "--metrics-address", metrics, "--debug", "-p", "token=hush-property",
		"--key-file", writeTemporary(t, []byte("ICEBERGFS_ACCESS_KEY_ID=reports\nICEBERGFS_SECRET_ACCESS_KEY=hush=key\n")),
		"--tls-cert", writeTemporary(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw})),
		"--tls-key", writeTemporary(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	message := make([]byte, 100)
	_ = manager.SetDeadline(time.Now().Add(mounttest.Patience))
	if n, err := manager.Read(message); string(message[:n]) != fmt.Sprint("READY=1\nMAINPID=", e.Process.Pid) {
		t.Errorf("systemd got %q, %v", message[:n], err)
	}

	e.secret = "hush=key"
	client := e.client(func(o *s3.Options) { o.HTTPClient = certified.Client() })
	if count, err := getText(t.Context(), client, "audited", "count.txt"); count != "300\n" || !strings.HasPrefix(e.url, "https://") {
		t.Errorf("%s gave %q, %v", e.url, count, err)
	}
	listed, err := client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: aws.String("audited"), Prefix: aws.String("raw/")})
	if err != nil {
		t.Fatal(err)
	}
	if stored, err := getText(t.Context(), client, "audited", *listed.Contents[0].Key); int64(len(stored)) != *listed.Contents[0].Size {
		t.Errorf("a stored file gave %d bytes, %v", len(stored), err)
	}
	if figures := soakGauges(t, metrics); figures["s3_requests"] != 3 || figures["s3_bytes_sent"] == 0 || figures["plans"] == 0 {
		t.Errorf("the metrics are %v", figures)
	}
	arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", e.Process.Pid))
	if e.stop(); strings.Contains(e.log()+string(arguments), "hush") || !strings.Contains(e.log(), "path=/audited/count.txt") {
		t.Errorf("a secret shows, or a request does not, in %q or in the log", arguments)
	}
}

func TestTheEndpointHoldsALocalTableToItsDirectory(t *testing.T) {
	t.Parallel()
	config := tablegen.Config{Fields: []schema.Field{tablegen.Column(1, "id", "long")}}
	other, err := tablegen.Create(t.TempDir(), config)
	if err != nil {
		t.Fatal(err)
	}
	files, _, err := other.WriteRows([]tablegen.Row{{{Int: 7}}})
	if err != nil {
		t.Fatal(err)
	}
	table, err := tablegen.Create(t.TempDir(), config)
	if err == nil {
		_, err = table.Append(files...)
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := getText(t.Context(), startEndpoint(t, nil, table.Dir()).client(), "iceberg", "rows.csv"); !strings.Contains(fmt.Sprint(err), "--allow-path") {
		t.Errorf("got %v", err)
	}
	if rows, err := getText(t.Context(), startEndpoint(t, nil, table.Dir(), "--allow-path", other.Dir()).client(), "iceberg", "rows.csv"); rows != "id\n7\n" {
		t.Errorf("got %q, %v", rows, err)
	}
}
