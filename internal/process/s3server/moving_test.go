package s3server

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

func TestCommitsBetweenPagesAndReadsLeaveTheSnapshotWhole(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	e := serve(t, table.Dir(), Options{})
	for _, prefix := range []string{"current/csv/", "csv/", "csv", "csv/by.region/", "where.id.gt.0/csv/"} {
		want := table.ids()
		expectEqual(t, e.ids(must(e.list(prefix, "", 1, table.replace))), want)
		want = table.ids()
		expectEqual(t, e.ids(must(e.listV1(&s3.ListObjectsInput{Prefix: &prefix, MaxKeys: aws.Int32(1)}, false, table.replace))), want)
	}
	want := e.keys("", "")
	expectEqual(t, must(e.list("", "", 2, table.replace)), want)
}

func TestAClientThatPagesByItsLastKey(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	e := serve(t, table.Dir(), Options{})
	for _, prefix := range []string{"current/csv/", "csv/by.region/"} {
		expectEqual(t, e.ids(must(e.listV1(&s3.ListObjectsInput{Prefix: &prefix, MaxKeys: aws.Int32(1)}, true, nil))), table.ids())
		_, err := e.listV1(&s3.ListObjectsInput{Prefix: &prefix, MaxKeys: aws.Int32(1)}, true, table.replace)
		expectFailure(t, err, "from the start")
	}
}

func TestAKeyNamesItsBytes(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	e := serve(t, table.Dir(), Options{})
	before := e.keys("current/", "/")
	var bodies []string
	for _, key := range before {
		bodies = append(bodies, e.get(key).body)
	}
	first := table.snapshot
	second := must(table.Append(must(table.WritePositionDeletes(table.files[0], 0))))
	after := e.keys("current/", "/")
	gone := slices.DeleteFunc(slices.Clone(before), func(key string) bool { return slices.Contains(after, key) })
	if len(gone) != 1 {
		t.Fatalf("one file changed, and %q became %q", before, after)
	}
	for i, key := range before {
		e.expectBody(e.get(key, "Range", "bytes=4-"), bodies[i][4:])
	}

	restarted := serve(t, table.Dir(), Options{})
	restarted.expectError(restarted.get(gone[0]), preconditionFailed, "list \"current/\" again")
	restarted.expectBody(restarted.get(after[0]), e.get(after[0]).body)

	_, next, _ := e.page(&s3.ListObjectsV2Input{Prefix: aws.String("current/"), MaxKeys: aws.Int32(1)})
	must(table.Append(table.write("eu", 1)))
	must(0, table.Expire(first, second))
	e.expectError(e.get(gone[0]), preconditionFailed, "no longer at hand")
	_, _, err := e.page(&s3.ListObjectsV2Input{Prefix: aws.String("current/"), ContinuationToken: next})
	expectFailure(t, err, "expired")
}

func TestRangesOfANameThatMoves(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	e := serve(t, table.Dir(), Options{})
	const key = "select.id/rows.csv" // each generation has the same size
	second := func(headers ...string) answer { return e.get(key, append(headers, "Range", "bytes=6-7")...) }

	e.head(key)
	table.replace()
	e.expectBody(second(), "12") // a lone reader finishes what it began

	etag := e.head(key).header.Get("ETag")
	e.expectError(second(), preconditionFailed, fmt.Sprintf("snapshots/%d/%s", table.snapshot, key))
	e.expectError(second("If-Match", "*"), preconditionFailed, "before and after")
	e.expectError(second("If-Match", etag, "User-Agent", "Hadoop 3.4.2"), preconditionFailed, "before and after")
	e.expectBody(second("If-Match", etag), "22")
	e.expectBody(e.get(key), "id\n21\n22\n23\n")
	e.wait(testHold + time.Second)
	e.expectBody(second(), "22")

	// A request that fails is no use of the version that it would have had.
	table.replace()
	e.expectError(e.get(key, "If-Match", etag), preconditionFailed, "ETag")
	e.expectError(e.get(key, "If-Unmodified-Since", time.Time{}.Format(http.TimeFormat)), preconditionFailed, "changed at")
	e.wait(testHold / 2)
	e.expectBody(second(), "22")

	// Nobody stays behind for good, and to be refused does not prolong the refusals.
	e.wait(testHold/2 + time.Second)
	e.expectError(second(), preconditionFailed, "since this read began")
	e.wait(testHold / 2)
	e.expectBody(second(), "32")

	// A file that is read in one range never waits.
	for range 2 {
		table.replace()
		e.head("snapshot.txt")
		e.expectBody(e.get("snapshot.txt", "Range", "bytes=0-99"), fmt.Sprintln(table.snapshot))
	}

	// One that follows the table has no older version to give.
	e.head("history.tsv")
	table.replace()
	e.expectError(e.get("history.tsv", "Range", "bytes=1-2"), preconditionFailed, "between two ranges")
	if a := e.get(".icebergfs/stats.json"); a.status != http.StatusOK || !strings.HasSuffix(a.body, "}\n") {
		t.Errorf("got %+v", a)
	}
}

func TestANewListingIsOfTheNewestSnapshot(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	e := serve(t, table.Dir(), Options{})
	for i := range 3 {
		folders := e.keys("csv/by.region/", "/")
		table.replace()
		expectEqual(t, e.ids(e.keys(folders[i], "/")), table.ids()[i:i+1])
	}
}

func TestADateNeverHidesAChange(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	first := table.snapshot
	e := serve(t, table.Dir(), Options{})
	const key = "current/export.csv"
	for _, change := range []func(){table.replace, table.replace, func() { must(0, table.Branch("main", first)) }} {
		date := e.head(key).header.Get("Last-Modified")
		if a := e.get(key, "If-Modified-Since", date); a.status != http.StatusNotModified {
			t.Errorf("with no change, got %d", a.status)
		}
		change()
		e.expectError(e.get(key, "If-Unmodified-Since", date), preconditionFailed, "changed at")
		e.expectBody(e.get(key, "If-Modified-Since", date), e.get(key).body)
	}
}

func TestAViewThatChangesWithNoLinkGivesAnError(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	e := serve(t, table.Dir(), Options{})
	if keys := must(e.list("retained/", "/", 1, nil)); len(keys) != 3 {
		t.Errorf("got %q", keys)
	}
	_, err := e.list("retained/", "/", 1, table.replace)
	expectFailure(t, err, "between two pages")
	_, err = e.listV1(&s3.ListObjectsInput{Prefix: aws.String("retained/csv/"), MaxKeys: aws.Int32(1)}, false, table.replace)
	expectFailure(t, err, "between two pages")
	e.expectBody(e.get("retained/rows.csv", "Range", "bytes=0-1"), "id")
	table.replace()
	e.expectError(e.get("retained/rows.csv", "Range", "bytes=2-3"), preconditionFailed, "between two ranges")
}

func TestAKeyInUseIsNotForgotten(t *testing.T) {
	t.Parallel()
	r, now := newReaders(testHold, 1), time.Now()
	slow := must(r.begin("", "a", nil, shown{"1", "a1"}, now))
	now = now.Add(10 * testHold)
	_, err := r.begin("", "b", nil, shown{"1", "b1"}, now)
	expectFailure(t, err, "use pinned ones")
	must(r.begin("", "b1", nil, shown{"1", "b1"}, now))
	slow.end(0, now)
	must(r.begin("", "b", nil, shown{"1", "b1"}, now.Add(testHold+1)))
}
