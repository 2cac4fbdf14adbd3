package s3server

import (
	"cmp"
	"context"
	"encoding/xml"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/process/httpd"
	"icebergfs/internal/process/keys"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/vfstest"
	"icebergfs/internal/vfs"
	"icebergfs/snapshotview"
)

const testHold = time.Minute

var (
	testKey    = keys.Key{ID: "reader", Secret: "a/secret+key", Tables: keys.Everything}
	testBucket = aws.String("iceberg")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// An endpoint is a running Server whose clock a test can put forward.
type endpoint struct {
	*s3.Client
	t       *testing.T
	server  *Server
	address string
	stop    func() error
	ahead   atomic.Int64
}

func start(t *testing.T, root vfs.Root, options Options) *endpoint {
	memory := must(cache.New(cache.Options{}))
	options.Bucket, options.MainLink, options.Hold = *testBucket, "current", testHold
	options.Cache, options.HTTP = memo.Unseal(memory), testHTTP(options.HTTP)
	if !options.Anonymous && options.Keys == nil {
		options.Keys = keys.Only(testKey)
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	e := &endpoint{t: t, server: must(New(t.Context(), root, options)), address: listener.Addr().String()}
	began := time.Now() // the clock stands still, so that a slow machine changes nothing
	e.server.now = func() time.Time { return began.Add(time.Duration(e.ahead.Load())) }
	e.Client = e.clientWith(testKey)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() {
		ended <- e.server.Serve(ctx, listener)
		close(ended)
	}()
	e.stop = func() error {
		cancel()
		return <-ended
	}
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections()
		if err := cmp.Or(e.stop(), memory.Close()); err != nil {
			t.Error(err)
		}
	})
	return e
}

func testHTTP(options httpd.Options) httpd.Options {
	options.Downloads, options.WritePatience, options.Logger = 64, time.Minute, slog.New(slog.DiscardHandler)
	return options
}

func startOn(t *testing.T, dir vfstest.Dir) *endpoint {
	return start(t, &vfstest.Root{Dir: dir}, Options{})
}

// serve starts an endpoint that sees each commit at once.
func serve(t *testing.T, source string, options Options) *endpoint {
	files := must(snapshotview.Open(t.Context(), source, snapshotview.Options{Refresh: time.Nanosecond, Confined: true}))
	t.Cleanup(func() { files.Close() })
	return start(t, must(vfs.RootOf(files)), options)
}

func (e *endpoint) clientWith(key keys.Key) *s3.Client {
	return s3.New(s3.Options{
		BaseEndpoint: aws.String("http://" + e.address), Region: Region, UsePathStyle: true, Retryer: aws.NopRetryer{},
		Credentials:                credentials.NewStaticCredentialsProvider(key.ID, key.Secret, ""),
		ResponseChecksumValidation: aws.ResponseChecksumValidationWhenRequired,
	})
}

func (e *endpoint) wait(d time.Duration) { e.ahead.Add(int64(d)) }

// request makes one for a target that is sent as it is spelled. headers are names and values in turn.
func (e *endpoint) request(method, target string, headers ...string) *http.Request {
	r := must(http.NewRequestWithContext(e.t.Context(), method, "http://"+e.address+target, nil))
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Set(pair[0], pair[1])
	}
	return r
}

func (e *endpoint) signed(method, target string, headers ...string) *http.Request {
	r := e.request(method, target, headers...)
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	must(0, signer.SignHTTP(r.Context(), aws.Credentials{AccessKeyID: testKey.ID, SecretAccessKey: testKey.Secret}, r, emptyPayload, "s3", "eu-west-1", e.server.now()))
	return r
}

type answer struct {
	status int
	header http.Header
	body   string
	errorDocument
}

func send(r *http.Request) (a answer) {
	response, err := http.DefaultClient.Do(r)
	must(0, err)
	defer response.Body.Close()
	a = answer{status: response.StatusCode, header: response.Header, body: string(must(io.ReadAll(response.Body)))}
	if a.Code = a.header.Get("X-Amz-Error-Code"); a.status >= 400 && r.Method != http.MethodHead && a.Code != "" {
		must(0, xml.Unmarshal([]byte(a.body), &a.errorDocument))
	}
	return a
}

func (e *endpoint) get(key string, headers ...string) answer {
	return send(e.signed(http.MethodGet, "/iceberg/"+key, headers...))
}

func (e *endpoint) head(key string) answer { return send(e.signed(http.MethodHead, "/iceberg/"+key)) }

func (e *endpoint) expectBody(a answer, want string) {
	e.t.Helper()
	if a.status >= 300 || a.body != want {
		e.t.Errorf("got %d %q, want %q", a.status, a.body, want)
	}
}

func (e *endpoint) expectError(a answer, want code, reason string) {
	e.t.Helper()
	if a.status != want.status || a.Code != want.name || !strings.Contains(a.Message, reason) {
		e.t.Errorf("got %d %s, want %v for %q", a.status, a.body, want, reason)
	}
}

// page lists one, and returns its keys and common prefixes in byte order.
func (e *endpoint) page(in *s3.ListObjectsV2Input) (keys []string, next *string, err error) {
	in.Bucket = testBucket
	out, err := e.ListObjectsV2(e.t.Context(), in)
	if err != nil {
		return nil, nil, err
	}
	for _, o := range out.Contents {
		keys = append(keys, *o.Key)
	}
	if !slices.IsSorted(keys) {
		e.t.Errorf("out of order: %q", keys)
	}
	for _, p := range out.CommonPrefixes {
		keys = append(keys, *p.Prefix)
	}
	slices.Sort(keys)
	return keys, out.NextContinuationToken, nil
}

// list goes through all pages, calling between after each.
func (e *endpoint) list(prefix, delimiter string, size int32, between func()) (all []string, err error) {
	in := &s3.ListObjectsV2Input{Prefix: &prefix, Delimiter: &delimiter, MaxKeys: &size}
	for {
		keys, next, err := e.page(in)
		if all, in.ContinuationToken = append(all, keys...), next; next == nil {
			return all, err
		} else if between != nil {
			between()
		}
	}
}

func (e *endpoint) keys(prefix, delimiter string) []string {
	return must(e.list(prefix, delimiter, maxPageKeys, nil))
}

// ids reads CSV parts, and returns their first column, sorted.
func (e *endpoint) ids(keys []string) (ids []int64) {
	e.t.Helper()
	for _, key := range keys {
		a := e.get(key)
		if a.status != http.StatusOK {
			e.t.Fatalf("%s: %s", key, a.body)
		}
		for _, line := range strings.Fields(a.body)[1:] {
			id, _, _ := strings.Cut(line, ",")
			ids = append(ids, must(strconv.ParseInt(id, 10, 64)))
		}
	}
	slices.Sort(ids)
	return ids
}

// orders has one file for each region. Generation n of it holds the ids 10n+1, 10n+2 and 10n+3.
type orders struct {
	*tablegen.Table
	files      []tablegen.File
	generation int64
	snapshot   int64
}

func newOrders(dir string) *orders {
	o := &orders{Table: must(tablegen.Create(dir, tablegen.Config{
		Fields: []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "region", "string")},
		Spec:   []tablegen.PartitionField{{SourceID: 2, Name: "region", Transform: "identity"}},
	}))}
	o.replace()
	return o
}

func (o *orders) write(region string, ids ...int64) tablegen.File {
	var rows []tablegen.Row
	partition := schema.Value{Bytes: []byte(region)}
	for _, id := range ids {
		rows = append(rows, tablegen.Row{{Int: id}, partition})
	}
	return must(o.WriteData([]schema.Value{partition}, slices.Values(rows)))
}

// replace commits the next generation.
func (o *orders) replace() {
	old := o.files
	o.generation, o.files = o.generation+1, nil
	for i, region := range []string{"asia", "eu", "us"} {
		o.files = append(o.files, o.write(region, 10*o.generation+int64(i)+1))
	}
	o.snapshot = must(o.Commit(tablegen.Commit{Add: o.files, Remove: old}))
}

func (o *orders) ids() []int64 {
	return []int64{10*o.generation + 1, 10*o.generation + 2, 10*o.generation + 3}
}

func expectEqual[T comparable](t *testing.T, got, want []T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func expectFailure(t *testing.T, err error, reason string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want an error with %q", err, reason)
	}
}
