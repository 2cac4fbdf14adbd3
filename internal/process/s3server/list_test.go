package s3server

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"icebergfs/internal/testing/vfstest"
	"icebergfs/internal/vfs"
)

// randomTree has names around the slash in byte order. It returns its keys too.
func randomTree(random *rand.Rand, depth int) (dir vfstest.Dir, keys []string) {
	dir = vfstest.Dir{}
	for range 2 + random.IntN(4) {
		name := []string{"a", "b", "é"}[random.IntN(3)] + []string{"", "", "-", ".", ".b", "0", " +"}[random.IntN(7)]
		if dir[name] != nil {
			continue
		} else if depth == 0 || random.IntN(2) == 0 {
			dir[name], keys = vfstest.File(name), append(keys, name)
			continue
		}
		child, below := randomTree(random, depth-1)
		dir[name] = child
		for _, key := range below {
			keys = append(keys, name+"/"+key)
		}
	}
	slices.Sort(keys)
	return dir, keys
}

// listV1 pages by NextMarker, or else by the last key.
func (e *endpoint) listV1(in *s3.ListObjectsInput, byLastKey bool, between func()) (all []string, err error) {
	in.Bucket, in.EncodingType = testBucket, types.EncodingTypeUrl
	for {
		out, err := e.ListObjects(e.t.Context(), in)
		if err != nil {
			return all, err
		}
		for _, o := range out.Contents {
			all = append(all, must(url.QueryUnescape(*o.Key)))
		}
		for _, p := range out.CommonPrefixes {
			all = append(all, must(url.QueryUnescape(*p.Prefix)))
		}
		if slices.Sort(all); !*out.IsTruncated {
			return all, nil
		}
		if in.Marker = new(must(url.QueryUnescape(*out.NextMarker))); byLastKey {
			in.Marker = new(all[len(all)-1])
		}
		if between != nil {
			between()
		}
	}
}

func TestListingsAreThoseOfASortedListOfKeys(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		dir, keys := randomTree(random, 3)
		e := startOn(t, dir)
		someStart := func() string {
			letters := []rune(keys[random.IntN(len(keys))])
			return string(letters[:random.IntN(len(letters)+1)])
		}
		for range 25 {
			prefix, after, delimiter, size := someStart(), someStart(), []string{"", "/", "/", "-", "/a"}[random.IntN(5)], 1+random.Int32N(4)
			var want []string
			for _, key := range keys {
				if rest, ok := strings.CutPrefix(key, prefix); ok {
					if i := strings.Index(rest, delimiter); delimiter != "" && i >= 0 {
						key = prefix + rest[:i+len(delimiter)]
					}
					want = append(want, key)
				}
			}
			want = slices.Compact(want)
			expectEqual(t, must(e.list(prefix, delimiter, size, nil)), want)
			want = slices.DeleteFunc(want, func(key string) bool { return key <= after })
			expectEqual(t, must(e.listV1(&s3.ListObjectsInput{Prefix: &prefix, Delimiter: &delimiter, MaxKeys: &size, Marker: &after}, false, nil)), want)
			if t.Failed() {
				t.Fatalf("seed %d, prefix %q, delimiter %q, after %q, pages of %d", seed, prefix, delimiter, after, size)
			}
		}
	}
}

func TestAListingWithNoDelimiterGivesEachRowOnce(t *testing.T) {
	t.Parallel()
	warehouse := t.TempDir()
	for _, name := range []string{"a", "b"} {
		table := newOrders(filepath.Join(warehouse, "shop", name))
		must(0, table.Tag("first", table.snapshot))
		table.replace()
	}
	e := serve(t, warehouse, Options{})
	var want []string
	for _, table := range []string{"shop/a/", "shop/b/"} {
		want = slices.Concat(want, []string{table + "README.txt"}, e.keys(table+"current/", "/"), []string{table + "history.tsv", table + "metadata.json"})
	}
	if expectEqual(t, must(e.list("", "", 2, nil)), want); len(want) != 12 {
		t.Errorf("got %q", want)
	}
	expectEqual(t, e.keys("shop/a/tags/", "/"), []string{"shop/a/tags/first/"})
	expectEqual(t, e.ids(e.keys("shop/a/tags/first/csv", "")), []int64{11, 12, 13})
	expectEqual(t, e.keys("shop/a/tags/first", ""), e.keys("shop/a/tags/first/", "/"))
	_, err := e.list("shop/a/as-of/", "", 10, nil)
	expectFailure(t, err, "same rows again")

	circle := vfstest.Dir{}
	circle["again"] = circle
	_, err = startOn(t, circle).list("", "", 10, nil)
	expectFailure(t, err, "folders deep")
}

func TestPrefixesThatAreNotListedOrAreWrong(t *testing.T) {
	t.Parallel()
	e := serve(t, newOrders(t.TempDir()).Dir(), Options{})
	file := e.keys("current/", "/")[0]
	for prefix, want := range map[string][]string{
		"current/export.parquet": {"current/export.parquet"}, "where.id.eq.11": {"where.id.eq.11/"}, "select.id/csv": {"select.id/csv/"},
		file: {file}, file[:len(file)-12]: {file}, file + "/": nil, "count.txt/": nil, "none": nil,
	} {
		expectEqual(t, e.keys(prefix, "/"), want)
	}
	_, err := e.list("where.idd.eq.1/", "/", 10, nil)
	expectFailure(t, err, `did you mean "id"`)
	_, err = e.list("select.id/", "/", 10, nil)
	expectFailure(t, err, "shape only rows")
	for _, query := range []string{"max-keys=-1", "list-type=3", "encoding-type=hex", "list-type=2&continuation-token=!"} {
		e.expectError(send(e.signed(http.MethodGet, "/iceberg?"+query)), invalidArgument, "")
	}
	if keys, next, err := e.page(&s3.ListObjectsV2Input{MaxKeys: aws.Int32(0)}); keys != nil || next != nil || err != nil {
		t.Errorf("got %v, %v, %v", keys, next, err)
	}
}

func TestAWrongPathIsNotAnEmptyFolder(t *testing.T) {
	t.Parallel()
	warehouse := t.TempDir()
	table := newOrders(filepath.Join(warehouse, "t"))
	expired := table.snapshot
	table.replace()
	e := serve(t, warehouse, Options{})
	wasCurrent := e.keys("t/as-of/", "/")[0]
	must(0, table.Expire(expired))
	for _, prefix := range []string{
		"/", "none/", "_none/", "t//csv/", "t/tags/gone/", "t/tags/_gone/", "t/tags/gone/parquet/", "t/tags/gone/parquet", "t/branches/gone/_delta_log/",
		"t/as-of/2001-01-01/parquet/", wasCurrent, fmt.Sprint("t/snapshots/", expired, "/"), "t/appended/2001-01-01..current/csv/",
		"t/wehre.id.eq.2/parquet/", "t/current/parqet/", "t/current/region=eu/", "t/partitions/regoin=eu/", "t/count.txt/csv/",
	} {
		for _, delimiter := range []string{"", "/"} {
			e.expectError(send(e.signed(http.MethodGet, "/iceberg?list-type=2&delimiter="+delimiter+"&prefix="+prefix)), invalidArgument, "cannot be listed: ")
		}
	}
	for _, prefix := range []string{
		"t/_delta_log/", "_delta_log/", "t/current/_spark_metadata/", "t/parquet/_temporary/0/", "t/current/export.csv/", "t/export.csv/_delta_log/",
		e.keys("t/current/", "")[0] + "/", "t/partitions/region=mars/", "t/csv/by.region/region=mars/", "t/partitions/region=mars/csv/", "t/tags/gone",
	} {
		expectEqual(t, e.keys(prefix, "/"), nil)
	}
	for _, size := range []int32{1, 2} {
		expectEqual(t, must(e.list("t/tags/gone/", "/", size, nil)), nil)
	}
}

func TestPagesPlanOnce(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	for id := range int64(20) {
		must(table.Append(table.write("eu", id)))
	}
	e := serve(t, table.Dir(), Options{})
	keys := must(e.list("current/", "/", 3, nil))
	if counters := e.server.root.Counters(); len(keys) != 23 || !slices.IsSorted(keys) || counters["plans"] != 1 || counters["storage_files_opened"] != 0 {
		t.Errorf("got %q, with %v", keys, counters)
	}
}

// A slowFile takes time over its size.
type slowFile struct {
	vfstest.File
	work func()
}

func (f slowFile) Attr(ctx context.Context) (vfs.Attr, error) {
	f.work()
	return f.File.Attr(ctx)
}

func TestASlowPageEndsEarly(t *testing.T) {
	t.Parallel()
	var e atomic.Pointer[endpoint]
	slow := slowFile{"text", func() { e.Load().wait(pagePatience + 1) }}
	e.Store(startOn(t, vfstest.Dir{"a": slow, "b": slow, "c": slow}))
	pages := 1
	if expectEqual(t, must(e.Load().list("", "/", 10, func() { pages++ })), []string{"a", "b", "c"}); pages == 1 {
		t.Error("all were on one page")
	}
}
