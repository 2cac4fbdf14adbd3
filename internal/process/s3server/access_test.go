package s3server

import (
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"icebergfs/internal/process/keys"
	"icebergfs/internal/testing/vfstest"
)

const oddName = "where=a<4 and b='é+&%2F;~'"

var twoFiles = vfstest.Dir{"a": vfstest.File("0123456789"), oddName: vfstest.File("odd")}

func TestOnlyTheKeyGetsIn(t *testing.T) {
	t.Parallel()
	e := startOn(t, twoFiles)
	get := &s3.GetObjectInput{Bucket: testBucket, Key: aws.String(oddName)}
	must(e.GetObject(t.Context(), get)).Body.Close()
	e.expectBody(e.get("%61"), "0123456789")

	for _, target := range []string{"/", "/iceberg", "/iceberg?location", "/iceberg/a", "/other/a"} {
		e.expectError(send(e.request(http.MethodGet, target)), accessDenied, "not signed")
	}
	_, err := e.clientWith(keys.Key{ID: testKey.ID, Secret: "guess"}).GetObject(t.Context(), get)
	expectFailure(t, err, wrongSignature.name)
	_, err = e.clientWith(keys.Key{ID: "other", Secret: testKey.Secret}).GetObject(t.Context(), get)
	expectFailure(t, err, invalidAccessKeyID.name)
	e.expectError(send(e.request(http.MethodGet, "/iceberg/a", "Authorization", "AWS reader:c2lnbmF0dXJl")), invalidRequest, "s3v4")

	for _, alter := range []func(*http.Request){
		func(r *http.Request) { r.URL.Path = "/iceberg/b" },
		func(r *http.Request) { r.URL.RawQuery = "x-id=GetObject" },
		func(r *http.Request) { r.Host = "localhost" },
		func(r *http.Request) { r.Header.Set("Range", "bytes=2-3") },
		func(r *http.Request) { r.Header.Del("Range") },
		func(r *http.Request) { r.Header.Set("X-Amz-Content-Sha256", unsignedPayload) },
		func(r *http.Request) {
			r.Header.Set("Authorization", strings.Replace(r.Header.Get("Authorization"), "Signature=", "Signature=,x=", 1))
		},
	} {
		r := e.signed(http.MethodGet, "/iceberg/a", "Range", "bytes=0-1")
		alter(r)
		e.expectError(send(r), wrongSignature, "")
	}
	early := e.signed(http.MethodGet, "/iceberg/a")
	e.wait(maxSkew + time.Minute)
	e.expectError(send(early), timeTooSkewed, "")
	late := e.signed(http.MethodGet, "/iceberg/a")
	e.wait(-maxSkew - time.Minute)
	e.expectError(send(late), timeTooSkewed, "")
	if denied := e.server.Counters()["s3_denied_requests"]; denied != 17 {
		t.Errorf("%d requests were counted as denied", denied)
	}
}

func TestAPresignedURLIsForOneObjectAndForATime(t *testing.T) {
	t.Parallel()
	e := startOn(t, twoFiles)
	presigned := must(s3.NewPresignClient(e.Client).PresignGetObject(t.Context(),
		&s3.GetObjectInput{Bucket: testBucket, Key: aws.String(oddName)}, s3.WithPresignExpires(time.Hour)))
	target := strings.TrimPrefix(presigned.URL, "http://"+e.address)
	get := func(target string) answer { return send(e.request(http.MethodGet, target)) }
	e.wait(50 * time.Minute)
	e.expectBody(get(target), "odd")
	e.expectError(get(strings.Replace(target, "where", "there", 1)), wrongSignature, "")
	e.expectError(get(strings.Replace(target, "Expires=3600", "Expires=7200", 1)), wrongSignature, "")
	e.expectError(get(strings.Replace(target, "Expires=3600", "Expires=604801", 1)), malformedPresignature, "")
	e.expectError(get(target+"&X-Amz-Expires=7200"), invalidArgument, "twice")
	e.wait(20 * time.Minute)
	e.expectError(get(target), accessDenied, "expired")
}

func TestEveryWriteIsRefused(t *testing.T) {
	t.Parallel()
	e := startOn(t, twoFiles)
	_, err := e.PutObject(t.Context(), &s3.PutObjectInput{Bucket: testBucket, Key: aws.String("a"), Body: strings.NewReader("new")})
	expectFailure(t, err, "read-only")
	for _, method := range []string{http.MethodPut, http.MethodPost, http.MethodDelete, http.MethodPatch, http.MethodOptions} {
		for _, target := range []string{"/iceberg", "/iceberg?delete", "/iceberg/a", "/iceberg/b?uploads"} {
			e.expectError(send(e.signed(method, target)), accessDenied, "read-only")
		}
	}
	e.expectError(e.get("a?acl"), notImplemented, "?acl")
	e.expectError(send(e.signed(http.MethodGet, "/iceberg?versions")), notImplemented, "?versions")
}

func TestNoKeyLeadsOutOfThePath(t *testing.T) {
	t.Parallel()
	warehouse := t.TempDir()
	newOrders(filepath.Join(warehouse, "open", "orders"))
	newOrders(filepath.Join(warehouse, "closed"))
	e := serve(t, warehouse, Options{Path: "open"})
	e.expectBody(e.get("orders/count.txt"), "3\n")
	for _, up := range []string{"../", "%2E%2E/", ".%2e%2F", "orders/../../", "orders/current/../../../../", "./../"} {
		e.expectError(e.get(up+"closed/count.txt"), invalidArgument, "may not hold")
		e.expectError(send(e.signed(http.MethodGet, "/iceberg?prefix="+up+"closed/")), invalidArgument, "may not hold")
	}
	for _, up := range []string{"", "/", "%252E%252E/", "~2E~2E/", "..~2F", "..%5C", "%C0%AE%C0%AE/", url.PathEscape(warehouse) + "/"} {
		e.expectError(e.get(up+"closed/count.txt"), noSuchKey, "")
	}
	forged := position{Dir: "orders/current/", Real: "../closed/current/"}.token()
	_, _, err := e.page(&s3.ListObjectsV2Input{Prefix: aws.String("orders/current/"), ContinuationToken: &forged})
	expectFailure(t, err, "not one that this server gave")

	e = serve(t, warehouse, Options{Path: "closed/about"})
	e.expectError(e.get("count.txt"), invalidArgument, "leads out")
}

func TestAnAnonymousServerRefusesWebPagesAndHidesItsLog(t *testing.T) {
	t.Parallel()
	table := newOrders(t.TempDir())
	e := serve(t, table.Dir(), Options{Anonymous: true, Keys: keys.Only(testKey), Host: "lake.test"})
	const count = "/iceberg/count.txt"
	for host, admitted := range map[string]bool{e.address: true, "LOCALHOST:1": true, "[::1]:1": true, "lake.test": true, "page.test:1": false, "localhost.page.test": false} {
		r := e.request(http.MethodGet, count)
		if r.Host = host; (send(r).status == http.StatusOK) != admitted {
			t.Errorf("for the host %s, want admitted = %v", host, admitted)
		}
	}
	for header, value := range map[string]string{"Origin": "null", "Referer": "http://page.test/", "Sec-Fetch-Site": "same-site"} {
		e.expectError(send(e.request(http.MethodGet, count, header, value)), accessDenied, "web page")
	}
	if a := send(e.request(http.MethodGet, count, "Sec-Fetch-Site", "none")); a.body != "3\n" || a.header.Get("X-Content-Type-Options") != "nosniff" {
		t.Errorf("got %+v", a)
	}
	forged := position{Dir: "current/", Real: ".icebergfs/"}.token()
	for _, target := range []string{"/.icebergfs/errors.log", "/%2Eicebergfs/stats.json", "?prefix=.icebergfs", "?list-type=2&prefix=current/&continuation-token=" + forged} {
		e.expectError(send(e.request(http.MethodGet, "/iceberg"+target)), accessDenied, "with the key")
	}
	e.expectError(send(e.request(http.MethodGet, "/iceberg//.icebergfs/errors.log")), noSuchKey, "")
	e.expectError(e.get("where.idd.eq.1/count.txt"), invalidArgument, "idd")
	if log := e.get(".icebergfs/errors.log").body; !strings.Contains(log, "get where.idd.eq.1/count.txt") {
		t.Errorf("with the key, the log is %q", log)
	}

	keyless := serve(t, table.Dir(), Options{Anonymous: true})
	keyless.expectBody(keyless.get("count.txt"), "3\n")
	keyless.expectError(keyless.get(".icebergfs/errors.log"), accessDenied, "with the key")
}
