package s3server

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"icebergfs/internal/process/httpd"
	"icebergfs/internal/process/keys"
	"icebergfs/internal/testing/vfstest"
)

// FuzzRequest gives raw requests to a server that needs a key, and to one that does not.
func FuzzRequest(f *testing.F) {
	const scope = "reader/20260825/us-east-1/s3/aws4_request"
	for _, seed := range []string{
		"GET /iceberg/dir/a HTTP/1.1\r\nRange: bytes=2-4\r\nIf-Match: *",
		"HEAD /iceberg/current/a.v0123456789ab.csv HTTP/1.1\r\nIf-Modified-Since: Tue, 25 Aug 2026 10:15:00 GMT",
		"GET /iceberg/current/a?partNumber=1&versionId=null&response-content-type=text/csv HTTP/1.1",
		"GET /iceberg/%2e%2e/secret HTTP/1.1",
		"GET /iceberg?prefix=cur&marker=current/a&max-keys=1&encoding-type=url HTTP/1.1",
		"GET /iceberg?list-type=2&delimiter=/&prefix=current/&continuation-token=" + position{After: "current/a", Dir: "current/", Real: "dir/"}.token() + " HTTP/1.1",
		"GET /iceberg/dir/a?X-Amz-Algorithm=" + algorithm + "&X-Amz-Credential=" + scope + "&X-Amz-Date=20260825T101500Z&X-Amz-Expires=60&X-Amz-SignedHeaders=host&X-Amz-Signature=00 HTTP/1.1",
		"GET / HTTP/1.1\r\nX-Amz-Date: 20260825T101500Z\r\nAuthorization: " + algorithm + " Credential=" + scope + ", SignedHeaders=host;x-amz-date, Signature=00",
	} {
		f.Add(seed)
	}
	const hidden = "what no caller may see"
	root := &vfstest.Root{Dir: vfstest.Dir{"secret": vfstest.File(hidden), "shown": vfstest.Dir{
		"dir": twoFiles, "current": vfstest.Link("dir"), "out": vfstest.Link("../secret"), statusDir: vfstest.Dir{"log": vfstest.File(hidden)},
	}}}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text + "\r\nHost: localhost\r\n\r\n")))
		if err != nil {
			return
		}
		for _, anonymous := range []bool{false, true} {
			server := must(New(t.Context(), root, Options{
				Bucket: "iceberg", Path: "shown", MainLink: "current", Keys: keys.Only(testKey), Anonymous: anonymous, Hold: testHold, HTTP: testHTTP(httpd.Options{}),
			}))
			server.now = func() time.Time { return vfstest.ModTime }
			answer := httptest.NewRecorder()
			server.http.ServeHTTP(answer, r)
			leaks := strings.Contains(answer.Body.String(), hidden) && !strings.Contains(text, "caller")
			if r.URL.Path == httpd.HealthPath {
				return
			}
			if leaks || answer.Code == http.StatusInternalServerError || !anonymous && answer.Code != http.StatusForbidden && answer.Code != http.StatusBadRequest {
				t.Errorf("anonymous %v: got %d %s", anonymous, answer.Code, answer.Body)
			}
		}
	})
}
