//go:build integration

package release_test

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

// A listed key has a version in it, which is not promised from one release to the next.
var versionInKey = regexp.MustCompile(`\.v[0-9a-f]{12}\.`)

var endpointKey = aws.Credentials{AccessKeyID: "reports", SecretAccessKey: "a-long-random-text"}

// A client signs with its key, unless that is empty.
type client struct {
	t   *testing.T
	url string
	key aws.Credentials
}

type answer struct {
	status string // with S3's code, for an error
	header http.Header
	body   string
}

func serve(t *testing.T, env []string, args ...string) client {
	port := servertest.FreePort(t)
	command := mounttest.Command(t, append([]string{"serve", "--listen", servertest.Address(port)}, args...)...)
	command.Env = append(command.Env, env...)
	servertest.Start(t, command, servertest.Listening(port))
	return client{t, "http://" + servertest.Address(port), endpointKey}
}

// ask sends a request such as "GET /iceberg/key Range:bytes=0-1".
func (c client) ask(line string) answer {
	words := strings.Fields(line)
	request, err := http.NewRequestWithContext(c.t.Context(), words[0], c.url+words[1], nil)
	check(c.t, err)
	for _, header := range words[2:] {
		name, value, _ := strings.Cut(header, ":")
		request.Header.Set(name, value)
	}
	if c.key.HasKeys() {
		request.Header.Set("X-Amz-Content-Sha256", "UNSIGNED-PAYLOAD")
		check(c.t, v4.NewSigner().SignHTTP(c.t.Context(), c.key, request, "UNSIGNED-PAYLOAD", "s3", servertest.Region, time.Now(),
			func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true }))
	}
	response, err := http.DefaultClient.Do(request)
	check(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(c.t, err)
	return answer{strings.TrimSpace(fmt.Sprint(response.StatusCode, " ", response.Header.Get("X-Amz-Error-Code"))), response.Header, string(body)}
}

// list returns the keys and folders of all the pages of a listing.
func (c client) list(query string) (keys []string) {
	for next := ""; ; {
		got := c.ask("GET /iceberg?list-type=2&max-keys=7&" + query + next)
		var page struct {
			Keys    []string `xml:"Contents>Key"`
			Folders []string `xml:"CommonPrefixes>Prefix"`
			Token   string   `xml:"NextContinuationToken"`
		}
		if err := xml.Unmarshal([]byte(got.body), &page); err != nil || got.status != "200" {
			c.t.Fatalf("%s: %v, %+v", query, err, got)
		}
		keys = append(append(keys, page.Keys...), page.Folders...)
		if page.Token == "" {
			return keys
		}
		next = "&continuation-token=" + url.QueryEscape(page.Token)
	}
}

func TestTheEndpoint(t *testing.T) {
	t.Parallel()
	variables := []string{"ICEBERGFS_ACCESS_KEY_ID=" + endpointKey.AccessKeyID, "ICEBERGFS_SECRET_ACCESS_KEY=" + endpointKey.SecretAccessKey}
	c := serve(t, variables, sparkTables(t))
	seen := facts{}
	seen.addAnswers(c)
	seen.addListings(c)

	keyFile := filepath.Join(t.TempDir(), "key")
	check(t, os.WriteFile(keyFile, []byte(strings.Join(variables, "\n")), 0o600))
	open := serve(t, nil, sparkTables(t), "--key-file", keyFile, "--anonymous", "--bucket", "lake", "--path", "sales/tags/audited")
	for caller, key := range map[string]aws.Credentials{
		"the key": endpointKey, "no key": {},
		"another id":     {AccessKeyID: "other", SecretAccessKey: endpointKey.SecretAccessKey},
		"another secret": {AccessKeyID: endpointKey.AccessKeyID, SecretAccessKey: "other"},
	} {
		c.key, open.key = key, key
		seen["with "+caller] = c.ask("GET /iceberg/sales/count.txt").status
		seen["--anonymous, with "+caller] = open.ask("GET /lake/count.txt").status
		seen["--anonymous, from a page with "+caller] = open.ask("GET /lake/count.txt Origin:http://localhost").status
	}
	seen.hold(t, "endpoint.tsv")
}

func (f facts) addAnswers(c client) {
	const count = "/iceberg/sales/snapshots/3713254712825936673/count.txt"
	for _, line := range []string{
		"GET /", "HEAD /iceberg", "GET /iceberg?location", "GET /iceberg?prefix=sales/&delimiter=/", "GET /other/key", "GET /iceberg?acl",
		"GET /iceberg?list-type=2&prefix=sales/where.nosuch.eq.1/", "GET /iceberg/.icebergfs/stats.json", "PUT /iceberg/key", "DELETE " + count,
		"HEAD /iceberg/sales/absent", "GET /iceberg/sales/absent", "GET /iceberg/sales/current", "GET /iceberg/sales/where.nosuch.eq.1/count.txt",
		"GET /iceberg/maintained/snapshots/1/count.txt", "GET " + count + " Range:bytes=9-", "GET " + count + ` If-Match:"other"`,
	} {
		f[line] = c.ask(line).status
	}
	for _, line := range []string{
		"HEAD " + count, "GET " + count, "GET " + count + " Range:bytes=1-2", "GET " + count + " Range:bytes=-2",
		"GET /iceberg/sales/snapshot.txt", "GET /iceberg/sales/tags/audited/where.id.gt.5/count.txt", "GET /iceberg/sales/where%3Did%3E5/count.txt",
		"GET /iceberg/sales/select.id,amount/rows.csv", "GET /iceberg/equality_deletes/export.jsonl", "GET /iceberg/sales/current/files.txt",
	} {
		got := c.ask(line)
		f.add(line, strings.TrimSpace(fmt.Sprint(got.status, " ", got.header.Get("Content-Length"), " ", got.header.Get("Content-Range"), " ", got.body)))
	}
	etag := c.ask("HEAD " + count).header.Get("ETag")
	f["an ETag is no MD5 sum"] = fmt.Sprint(strings.HasSuffix(etag, `-1"`))
	f["If-Match its ETag"] = c.ask("GET " + count + " If-Match:" + etag).status
	f["If-None-Match its ETag"] = c.ask("GET " + count + " If-None-Match:" + etag).status
}

func (f facts) addListings(c client) {
	for _, query := range []string{"delimiter=/&prefix=sales/", "delimiter=/&prefix=sales/about/", "prefix=empty/"} { // to list more is an addition
		for _, key := range c.list(query) {
			f[query+" lists "+key] = "key"
		}
	}
	for _, query := range []string{
		"delimiter=/", "delimiter=/&prefix=sales/tags/", "delimiter=/&prefix=sales/snapshots/", "delimiter=/&prefix=sales/partitions/",
		"prefix=sales/current/", "prefix=sales/snapshots/3713254712825936673/", "prefix=sales/tags/audited/csv/partitions/",
		"prefix=sales/current/count.txt", "prefix=sales/current/_spark_metadata/", "prefix=position_deletes/current/where.id.gt.5/parquet/",
	} {
		keys := c.list(query)
		f.add(query+" lists", cmp.Or(versionInKey.ReplaceAllString(strings.Join(keys, " "), ".VERSION."), "nothing"))
	}
	var rows strings.Builder
	for _, key := range c.list("prefix=position_deletes/current/jsonl/") {
		rows.WriteString(c.ask("GET /iceberg/" + key).body)
	}
	f.add("the listed parts of position_deletes", rows.String())
}
