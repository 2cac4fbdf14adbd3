package rest

import (
	"net/http"
	"testing"

	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
)

const vended, bare = `{"metadata":{},"config":{"s3.secret-access-key":"vended"}}`, `{"metadata":{}}`

// answerBy gives one answer to a call that asks for credentials, and another to one that does not.
func (s *stub) answerBy(route, ifAsked, otherwise string) {
	s.handle(route, func(r *http.Request) string {
		if r.Header.Get(delegationHeader) != "" {
			return ifAsked
		}
		return otherwise
	})
}

func TestWhatACatalogTakesIsFoundOutOnce(t *testing.T) {
	const other = "GET /v1/namespaces/db/tables/u"
	for name, c := range map[string]struct{ ifAsked, otherwise, toFirst, toOther string }{
		"BigLake that vends": {vended, "400", "[vended-credentials vended-credentials]", "[vended-credentials]"},
		"BigLake by default": {"400", bare, "[vended-credentials  ]", "[]"},
		"Gravitino":          {`500 {"error":{"type":"NotSupportedException"}}`, bare, "[vended-credentials  ]", "[]"},
		"a missing right":    {"403", bare, "[vended-credentials  ]", "[vended-credentials ]"},
	} {
		s := newStub(t, nil)
		s.answerBy(tableRoute, c.ifAsked, c.otherwise)
		s.answerBy(other, c.ifAsked, c.otherwise)
		tables := s.open(t, nil)
		for _, table := range []string{"t", "t", "u"} {
			if _, err := tables.Load(t.Context(), catalog.Name{"db", table}, nil); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
		check(t, name, s.sent(tableRoute, delegationHeader), c.toFirst)
		check(t, name, s.sent(other, delegationHeader), c.toOther)
	}
}

func TestOneTablesRefusalDoesNotCostTheOthersTheirKeys(t *testing.T) {
	s := newStub(t, nil)
	s.answerBy(tableRoute, vended, bare)
	s.answerBy("GET /v1/namespaces/db/tables/u", "400", bare)
	c := s.open(t, nil)
	loadTable(t, c, nil)
	if _, err := c.Load(t.Context(), catalog.Name{"db", "u"}, nil); err != nil {
		t.Error(err)
	}
	loadTable(t, c, nil)
	check(t, "sent", s.sent(tableRoute, delegationHeader), "[vended-credentials vended-credentials]")
}

func TestACatalogThatChangesItsMode(t *testing.T) {
	const head = "HEAD /v1/namespaces/db/tables/t"
	s := newStub(t, map[string]string{"GET /v1/config": `{"endpoints":["` + headRoute + `"]}`})
	c := s.open(t, nil)
	for _, answers := range [][2]string{{"400", "204"}, {"204", "400"}, {"204", "400"}} {
		s.answerBy(head, answers[0], answers[1])
		entry, err := c.Find(t.Context(), catalog.Name{"db", "t"})
		check(t, "found", []any{entry.IsTable, err}, "[true <nil>]")
	}
	check(t, "sent", s.sent(head, delegationHeader), "[vended-credentials   vended-credentials vended-credentials]")
}

func TestTheUsersHeaderIsNotSecondGuessed(t *testing.T) {
	for value, want := range map[string]string{"remote-signing": "[remote-signing]", "": "[]"} {
		s := newStub(t, map[string]string{tableRoute: "400"})
		_, err := s.open(t, settings.Properties{"header.x-iceberg-access-delegation": value}).Load(t.Context(), catalog.Name{"db", "t"}, nil)
		check(t, "refused", err != nil, "true")
		check(t, "sent", s.sent(tableRoute, delegationHeader), want)
	}
}
