package rest

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strings"
	"testing"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
)

func TestConfigLayers(t *testing.T) {
	s := newStub(t, map[string]string{
		"GET /v1/config?warehouse=s3%3A%2F%2Fb%2Fa%20b": `{"defaults":{"prefix":"main","a":"default","b":"default","n":5},"overrides":{"c":"override"}}`,
		"GET /v1/main/namespaces/db/tables/t":           `{"metadata":{}}`,
	})
	c := s.open(t, settings.Properties{"warehouse": "s3://b/a b", "b": "user", "c": "user"})
	p := loadTable(t, c, nil).Store.(access).Properties
	check(t, "properties", []string{p["a"], p["b"], p["c"], p["n"]}, "[default user override 5]")
}

func TestPrefixIsKeptAsSent(t *testing.T) {
	for prefix, wire := range map[string]string{
		"catalogs/123:s3tablescatalog/b":      "catalogs/123:s3tablescatalog/b",
		"arn%3Aaws%3As3tables%3Abucket%2Fone": "arn%3Aaws%3As3tables%3Abucket%2Fone",
		"main|w 100%":                         "main%7Cw%20100%25",
	} {
		s := newStub(t, map[string]string{
			"GET /v1/config": `{"overrides":{"prefix":"` + prefix + `"}}`,
			"GET /v1/" + wire + "/namespaces/a%2Fb%1Fc.d/tables/e%2Ff%20%2B%25": `{"metadata":{}}`,
		})
		if _, err := s.open(t, nil).Load(t.Context(), catalog.Name{"a/b", "c.d", "e/f +%"}, nil); err != nil {
			t.Errorf("%s: %v", prefix, err)
		}
	}
}

func TestListing(t *testing.T) {
	const tables = `{"identifiers":[{"name":"t"}],"next-page-token":null}`
	for name, c := range map[string]struct {
		routes map[string]string
		want   string
	}{
		"pages": {map[string]string{
			"/a%1Fb/tables":                 `{"identifiers":[{"name":"t"}],"next-page-token":"x+y"}`,
			"/a%1Fb/tables?pageToken=x%2By": `{"identifiers":[],"next-page-token":"z"}`,
			"/a%1Fb/tables?pageToken=z":     `{"identifiers":[{"name":"u/v"}]}`,
			"?parent=a%1Fb":                 `{"namespaces":[["a","b","c"]],"next-page-token":"2"}`,
			"?pageToken=2&parent=a%1Fb":     `{"namespaces":[["a","b","t"]]}`,
		}, "[{c false false} {t true false} {u/v true false}]"},
		"as S3 Tables spells the token": {map[string]string{
			"/a%1Fb/tables": `{"identifiers":[{"name":"t"}],"nextPageToken":"2"}`, "/a%1Fb/tables?pageToken=2": `{"identifiers":[{"name":"u"}]}`,
		}, "[{t true false} {u true false}]"},
		"views": {map[string]string{
			"/a%1Fb/tables": tables, "/a%1Fb/views": `{"identifiers":[{"name":"c"},{"name":"v"}]}`, "?parent=a%1Fb": `{"namespaces":[["a","b","c"]]}`,
		}, "[{c false false} {t true false} {v true true}]"},
		"an old server fails on views": {map[string]string{"/a%1Fb/tables": tables, "/a%1Fb/views": "500"}, "[{t true false}]"},
		"parent is ignored": {map[string]string{
			"/a%1Fb/tables": tables, "?parent=a%1Fb": `{"namespaces":[["a"],["a","b"],["a","b","c"],["a","b","c","d"],["x","y","z"]]}`,
		}, "[{c false false} {t true false}]"},
		"one level only":     {map[string]string{"/a%1Fb/tables": tables, "?parent=a%1Fb": "400"}, "[{t true false}]"},
		"children forbidden": {map[string]string{"/a%1Fb/tables": tables, "?parent=a%1Fb": "403"}, "[{t true false}]"},
	} {
		s := newStub(t, nil)
		for route, body := range c.routes {
			s.answer("GET /v1/namespaces"+route, body)
		}
		check(t, name, listing(t, s.open(t, nil), "a", "b"), c.want)
	}
}

func TestAListingIsWholeOrAnError(t *testing.T) {
	const more = `{"namespaces":[["a"]],"next-page-token":"1"}`
	for second, want := range map[string]error{more: fault.ErrCorrupt, "403": fs.ErrPermission, "<html>": fault.ErrCorrupt} {
		s := newStub(t, map[string]string{"GET /v1/namespaces": more, "GET /v1/namespaces?pageToken=1": second})
		if entries, err := s.open(t, nil).List(t.Context(), nil); entries != nil || !errors.Is(err, want) {
			t.Errorf("a second page of %s: got %v, %v", second, entries, err)
		}
	}
}

func TestFind(t *testing.T) {
	c := newStub(t, map[string]string{
		"GET /v1/namespaces/db": "403", tableRoute + "?snapshots=refs": "{}",
		"GET /v1/namespaces/db/tables/secret?snapshots=refs": "403", "GET /v1/namespaces/db%1Fsecret": "403",
		"GET /v1/namespaces/db/tables/sub?snapshots=refs": "403", "GET /v1/namespaces/db%1Fsub": "{}",
		"GET /v1/namespaces/db%1Fnope": "400",
	}).open(t, nil)
	for name, want := range map[string]string{"db": "{db false false}", "db t": "{t true false}", "db secret": "{secret true false}", "db sub": "{sub false false}"} {
		entry, err := c.Find(t.Context(), strings.Fields(name))
		check(t, name, []any{entry, err}, "["+want+" <nil>]")
	}
	for _, name := range []catalog.Name{{"nope"}, {"db", "nope"}, {"db\x1fsub"}, {"db", ".."}, {"\xff"}} {
		if _, err := c.Find(t.Context(), name); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestLoadUsesTheAnswersMetadata(t *testing.T) {
	s := newStub(t, map[string]string{tableRoute: `{"metadata-location":null,"metadata":{"id":9223372036854775807}}`})
	c := s.open(t, settings.Properties{"snapshot-loading-mode": "refs"}) // which would hide the history
	first := loadTable(t, c, nil)
	check(t, "metadata", string(first.Metadata), `{"id":9223372036854775807}`)
	check(t, "the same answer is the same state", loadTable(t, c, first) == first, "true")
	s.answer(tableRoute, "304")
	check(t, "304 is the same state", loadTable(t, c, first) == first, "true")
	s.answer(tableRoute, `{"metadata":{"id":2}}`)
	check(t, "a commit", string(loadTable(t, c, first).Metadata), `{"id":2}`)
	check(t, "If-None-Match", s.sent(tableRoute, "If-None-Match"), `[ "tag" "tag" "tag"]`)
	check(t, "delegation", s.sent(tableRoute, delegationHeader)[0], "vended-credentials")
}

func TestLoadRefuses(t *testing.T) {
	for body, want := range map[string]error{
		`{"metadata":null}`: fault.ErrCorrupt, `{"metadata":{`: fault.ErrCorrupt, "403": fs.ErrPermission, "404": fs.ErrNotExist,
	} {
		c := newStub(t, map[string]string{tableRoute: body}).open(t, nil)
		if _, err := c.Load(t.Context(), catalog.Name{"db", "t"}, nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", body, err, want)
		}
	}
}

func FuzzEscapeOnce(f *testing.F) {
	f.Add("a/b%2F|%zz é[]")
	f.Fuzz(func(t *testing.T, prefix string) {
		path := "/v1/" + escapeOnce(prefix) + "/a%2Fb"
		if u, err := url.Parse("http://host" + path); err != nil || u.RequestURI() != path {
			t.Errorf("%s goes out as %v, %v", path, u, err)
		}
	})
}

func TestOnlyAListingTurnsA400IntoNotFound(t *testing.T) {
	const refusal = `400 {"error":{"message":"it is a Delta table"}}`
	s := newStub(t, map[string]string{
		"GET /v1/config":                  `{"endpoints":["` + headRoute + `"]}`,
		"HEAD /v1/namespaces/db/tables/t": "400", tableRoute + "?snapshots=refs": refusal, tableRoute: refusal,
	})
	c, name := s.open(t, nil), catalog.Name{"db", "t"}
	for tables, isMissing := range map[string]bool{`{"identifiers":[]}`: true, "403": false, "404": false, `{"identifiers":[{"name":"t"}]}`: false} {
		s.answer("GET /v1/namespaces/db/tables", tables)
		_, err := c.Find(t.Context(), name)
		if err == nil {
			_, err = c.Load(t.Context(), name, nil)
		}
		if errors.Is(err, fs.ErrNotExist) != isMissing || !strings.Contains(fmt.Sprint(err), "a Delta table") {
			t.Errorf("with the listing %s: %v", tables, err)
		}
	}
}

func TestAnErrorNamesItsCure(t *testing.T) {
	for answer, want := range map[string]string{
		`{"defaultBranch":"main"}`:                                     "Check uri",
		`400 {"error":{"message":"Please specify a catalog"}}`:         "Check warehouse",
		`403 {"message":"Missing Authentication Token"}`:               "rest.sigv4-enabled",
		`403 {"error":{"message":"The API requires a quota project"}}`: "header.x-goog-user-project",
	} {
		if _, err := newStub(t, map[string]string{"GET /v1/config": answer}).tryOpen(t, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", answer, err)
		}
	}
}

func TestAViewGivesItsCurrentSQL(t *testing.T) {
	c := newStub(t, map[string]string{"GET /v1/namespaces/db/views/v": `{"metadata":{"view-uuid":"u","current-version-id":2,"versions":[
		{"version-id":1,"representations":[{"sql":"old"}]},{"version-id":2,"representations":[{"sql":"SELECT\u001b 1"}]}]}}`}).open(t, nil)
	entry, err := c.Find(t.Context(), catalog.Name{"db", "v"})
	check(t, "found", []any{entry, err}, "[{v true true} <nil>]")
	_, err = c.Load(t.Context(), catalog.Name{"db", "v"}, nil)
	check(t, "loaded", err, `"db.v" is a view, which needs an engine such as Spark or Trino. Its SQL: SELECT\x1b 1`)
}

func TestReadRestrictions(t *testing.T) {
	for given, isRefused := range map[string]bool{
		`null`: false, `{}`: false, `{"required-column-projections":[ ],"required-row-filter":true}`: false,
		`{"required-column-projections":[{"field-id":1,"action":"show-last-4"}]}`: true,
		`{"required-row-filter":false}`:                                           true, `{"required-row-filter":{"type":"false"}}`: true, `{"of-a-later-kind":true}`: true,
	} {
		c := newStub(t, map[string]string{tableRoute: `{"metadata":{},"read-restrictions":` + given + `}`}).open(t, nil)
		if _, err := c.Load(t.Context(), catalog.Name{"db", "t"}, nil); errors.Is(err, catalog.ErrRestricted) != isRefused || (err != nil) != isRefused {
			t.Errorf("%s: %v", given, err)
		}
	}
}

func TestARestrictionHoldsForEarlierReadersUntilItIsLifted(t *testing.T) {
	const free, restricted = `{"metadata":{}}`, `{"metadata":{},"read-restrictions":{"required-row-filter":false}}`
	s := newStub(t, map[string]string{tableRoute: free})
	c := s.open(t, nil)
	first := loadTable(t, c, nil)
	for _, answer := range []string{restricted, restricted, free} {
		s.answer(tableRoute, answer)
		_, loadErr := c.Load(t.Context(), catalog.Name{"db", "t"}, first)
		_, readErr := first.Store.(access).Vendor(t.Context(), "s3://b/f", nil)
		if want := answer == restricted; errors.Is(loadErr, catalog.ErrRestricted) != want || errors.Is(readErr, catalog.ErrRestricted) != want {
			t.Errorf("%s: %v, %v", answer, loadErr, readErr)
		}
	}
	check(t, "If-None-Match", s.sent(tableRoute, "If-None-Match"), `[ "tag"  ]`)
}
