package s3server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/testing/vfstest"
	"icebergfs/internal/vfs"
)

func TestTheBucket(t *testing.T) {
	t.Parallel()
	e, ctx := startOn(t, twoFiles), t.Context()
	if buckets := must(e.ListBuckets(ctx, nil)).Buckets; len(buckets) != 1 || *buckets[0].Name != "iceberg" {
		t.Errorf("got %v", buckets)
	}
	if region := must(e.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: testBucket})).BucketRegion; *region != Region {
		t.Errorf("got %s", *region)
	}
	if at := must(e.GetBucketLocation(ctx, &s3.GetBucketLocationInput{Bucket: testBucket})).LocationConstraint; at != "" {
		t.Errorf("got %s", at)
	}
	_, err := e.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: aws.String("other")})
	expectFailure(t, err, noSuchBucket.name)
}

func TestRangesAndConditions(t *testing.T) {
	t.Parallel()
	e := startOn(t, twoFiles)
	const whole = "0123456789"
	etag := e.head("a").header.Get("ETag")
	at, before := vfstest.ModTime.Format(http.TimeFormat), vfstest.ModTime.Add(-time.Second).Format(http.TimeFormat)
	for _, c := range []struct {
		headers []string
		status  int
		body    string
	}{
		{[]string{"Range", "bytes=2-4"}, 206, "234"},
		{[]string{"Range", "bytes=8-"}, 206, "89"},
		{[]string{"Range", "bytes=8-9223372036854775807"}, 206, "89"},
		{[]string{"Range", "bytes=-3"}, 206, "789"},
		{[]string{"Range", "bytes=-30"}, 206, whole},
		{[]string{"Range", "bytes=10-"}, 416, ""},
		{[]string{"Range", "bytes=-0"}, 416, ""},
		{[]string{"Range", "bytes=4-2"}, 200, whole},
		{[]string{"Range", "bytes=0-1,4-5"}, 200, whole},
		{[]string{"Range", "bytes=2-4", "If-Range", etag}, 206, "234"},
		{[]string{"Range", "bytes=2-4", "If-Range", `"old"`}, 200, whole},
		{[]string{"If-Match", `"old", ` + etag}, 200, whole},
		{[]string{"If-Match", `"old"`}, 412, ""},
		{[]string{"If-Match", etag, "If-Unmodified-Since", before}, 200, whole},
		{[]string{"If-Unmodified-Since", before}, 412, ""},
		{[]string{"If-Unmodified-Since", at}, 200, whole},
		{[]string{"If-None-Match", etag}, 304, ""},
		{[]string{"If-None-Match", `"old"`, "If-Modified-Since", at}, 200, whole},
		{[]string{"If-Modified-Since", at}, 304, ""},
		{[]string{"If-Modified-Since", before}, 200, whole},
	} {
		if a := e.get("a", c.headers...); a.status != c.status || c.status < 400 && a.body != c.body {
			t.Errorf("%q: got %d %q", c.headers, a.status, a.body)
		}
	}
	for header, want := range map[string]string{"bytes=-3": "bytes 7-9/10", "bytes=10-": "bytes */10"} {
		if got := e.get("a", "Range", header).header.Get("Content-Range"); got != want {
			t.Errorf("%s: got %q", header, got)
		}
	}
}

func TestAListedSizeIsTheSizeThatIsRead(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	must(table.Append(table.write("eu", 1, 2, 3), must(table.WritePositionDeletes(table.files[0], 0))))
	e := serve(t, table.Dir(), Options{})
	for _, prefix := range []string{"", "about/", "raw/", "parquet/", "csv.gz/", "rows.csv", "where.id.eq.99/jsonl/"} {
		objects := must(e.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: testBucket, Prefix: &prefix})).Contents
		if len(objects) == 0 {
			t.Errorf("%q lists nothing", prefix)
		}
		for _, o := range objects {
			head, got := e.head(*o.Key), e.get(*o.Key)
			if size := strconv.FormatInt(*o.Size, 10); len(got.body) != int(*o.Size) || head.header.Get("Content-Length") != size || got.header.Get("ETag") != *o.ETag {
				t.Errorf("%s is listed with %s bytes, and has %d: %v", *o.Key, size, len(got.body), head.header)
			}
			if *o.Size > 9 {
				e.expectBody(e.get(*o.Key, "Range", "bytes=3-8"), got.body[3:9])
			}
		}
	}
	e.expectBody(e.get("where.id.eq.2/rows.csv"), "id,region\n2,eu\n")
	for key := range strings.FieldsSeq(e.get("raw/files.txt").body) {
		if a := e.head(key); a.status != http.StatusOK {
			t.Errorf("files.txt has %q, which gives %d", key, a.status)
		}
	}
}

// A faultyFile promises one size, has another, and fails from an offset on.
type faultyFile struct {
	promised, size, failsAt int64
}

func (f faultyFile) Attr(context.Context) (vfs.Attr, error) {
	return vfs.Attr{Size: f.promised, Immutable: true}, nil
}

func (f faultyFile) Open(context.Context) (storage.File, error) { return f, nil }
func (f faultyFile) Size() int64                                { return f.size }

func (f faultyFile) Version() vfs.Version { return vfstest.File("").Version() }

func (f faultyFile) Close() error { return nil }

func (f faultyFile) ReadAt(_ context.Context, p []byte, offset int64) (int, error) {
	if offset+int64(len(p)) > f.failsAt {
		return 0, fault.NotFound("the stored file has gone")
	}
	return len(p), nil
}

func TestAFailureNeverPassesForAnObject(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	e := startOn(t, vfstest.Dir{
		"stream": vfstest.Stream{Text: "half", Err: fault.Corrupt("a page is <damaged>")},
		"early":  faultyFile{promised: size, size: size},
		"late":   faultyFile{promised: size, size: size, failsAt: size - 1},
		"grown":  faultyFile{promised: 10, size: 20, failsAt: 20},
		"busy":   vfstest.Stream{Err: fault.Transient("storage is down")},
		"dir":    twoFiles,
	})
	e.expectError(e.get("stream"), internalError, "a page is <damaged>")
	if a := e.head("stream"); a.status != http.StatusInternalServerError || !strings.Contains(a.header.Get("X-Amz-Error-Message"), "damaged") {
		t.Errorf("got %+v", a)
	}
	e.expectError(e.get("busy"), serviceUnavailable, "storage is down")
	e.expectError(e.get("early"), preconditionFailed, "has gone")
	e.expectError(e.get("grown"), preconditionFailed, "20 bytes")
	for _, key := range []string{"dir", "dir/", "dir/a/b", "dir//a", "none"} {
		e.expectError(e.get(key), noSuchKey, "")
	}
	late := must(e.GetObject(t.Context(), &s3.GetObjectInput{Bucket: testBucket, Key: aws.String("late")})).Body
	defer late.Close()
	if _, err := io.ReadAll(late); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a failure in mid-body gave %v", err)
	}
}

func TestTheParametersOfAGet(t *testing.T) {
	t.Parallel()
	e := startOn(t, vfstest.Dir{"a": vfstest.File("0123456789"), "empty": vfstest.File("")})
	got := must(e.GetObject(t.Context(), &s3.GetObjectInput{
		Bucket: testBucket, Key: aws.String("a"), PartNumber: aws.Int32(1), VersionId: aws.String("null"),
		ResponseContentType: aws.String("text/csv"), ResponseContentDisposition: aws.String("attachment; filename=a.csv\r\nX-Added: 1"),
	}))
	defer got.Body.Close()
	expectEqual(t, []string{string(must(io.ReadAll(got.Body))), *got.ContentRange, *got.ContentType, *got.ContentDisposition, fmt.Sprint(*got.PartsCount)},
		[]string{"0123456789", "bytes 0-9/10", "text/csv", "attachment; filename=a.csv  X-Added: 1", "1"})
	e.expectBody(e.get("empty?partNumber=1"), "")
	e.expectError(e.get("a?partNumber=2"), invalidPartNumber, "one part")
	e.expectError(e.get("a?partNumber=0"), invalidArgument, "from 1")
	e.expectError(e.get("a?partNumber=1", "Range", "bytes=0-1"), invalidRequest, "not both")
	e.expectError(e.get("a?versionId=7"), invalidArgument, "snapshots/")
	e.expectError(e.get(strings.Repeat("x", maxKeyLength+1)), keyTooLong, "")
}

func TestAnAnswerTellsItsRealPathAndItsErrno(t *testing.T) {
	t.Parallel()
	warehouse := t.TempDir()
	table := newOrders(filepath.Join(warehouse, "t"))
	must(0, os.Symlink("loop", filepath.Join(warehouse, "loop")))
	e := serve(t, warehouse, Options{SourceDir: warehouse})
	pinned := fmt.Sprint("t/snapshots/", table.snapshot)
	for target, want := range map[string][]string{
		"/t/count.txt": {"200", "", pinned + "/count.txt"}, "/t/where=id%3E1": {"404", "EISDIR", pinned + "/where%3Did%3E1"},
		"?prefix=t/csv/": {"200", "", pinned + "/csv/"}, "?prefix=t/tags/none/": {"400", "ENOENT", ""}, "?prefix=t/where.x.eq.1/": {"400", "EINVAL", ""},
		"/" + strings.Repeat("long", 75): {"404", "ENOENT", ""}, "/loop/count.txt": {"400", "ELOOP", ""},
	} {
		a := send(e.signed(http.MethodGet, "/iceberg"+target))
		expectEqual(t, []string{strconv.Itoa(a.status), a.header.Get("X-Icebergfs-Errno"), a.header.Get(realPathHeader)}, want)
		if strings.Contains(a.body, warehouse) {
			t.Errorf("%s shows the server's path: %s", target, a.body)
		}
	}
}

func TestStoppingLetsARequestFinish(t *testing.T) {
	t.Parallel()
	const size = 32 << 20 // more than the sockets hold
	e := startOn(t, vfstest.Dir{"large": faultyFile{promised: size, size: size, failsAt: size}})
	body := must(e.GetObject(t.Context(), &s3.GetObjectInput{Bucket: testBucket, Key: aws.String("large")})).Body
	defer body.Close()
	stopped := make(chan error)
	go func() { stopped <- e.stop() }()
	if n, err := io.Copy(io.Discard, body); n != size || err != nil || <-stopped != nil {
		t.Errorf("got %d bytes, %v", n, err)
	}
}
