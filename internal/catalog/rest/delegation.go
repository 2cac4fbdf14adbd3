package rest

import (
	"net/http"
	"strings"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"

	"icebergfs/internal/catalog/webapi"
)

const delegationHeader = "X-Iceberg-Access-Delegation"

// A delegation is what has been learnt about asking a catalog to vend credentials.
//
// The protocol lets a server ignore the header that asks, but servers differ.
// BigLake refuses it in one mode, and requires it on every call in the other. Nessie
// and Gravitino refuse it when they cannot vend, and Polaris when this user may not
// have this table's keys. So we ask, and send a refused call again the other way.
// If that works, it becomes the way for the catalog, or for just that table if the
// refusal was about rights or the catalog has vended before.
type delegation struct {
	refused, hasVended atomic.Bool
	refusedFor         *lru.Cache[string, bool] // by table URL
}

func newDelegation() *delegation {
	refusedFor, _ := lru.New[string, bool](maxGrants) // only a size below 1 is an error
	return &delegation{refusedFor: refusedFor}
}

func (d *delegation) send(r request, send func(request) (*webapi.Response, error)) (*webapi.Response, error) {
	asks := !d.refused.Load() && !d.refusedFor.Contains(r.table)
	first, err := send(r.asking(asks))
	if err != nil || !mayBlameDelegation(r, first) {
		return first, err
	}
	second, err := send(r.asking(!asks))
	switch {
	case err != nil:
		return nil, err
	case second.Status >= http.StatusBadRequest && blamesDelegation(second):
		return first, nil
	case second.Status >= http.StatusBadRequest:
	case !asks:
		d.refused.Store(false)
		d.refusedFor.Remove(r.table)
	case first.Status != http.StatusForbidden && !d.hasVended.Load():
		d.refused.Store(true)
	case r.table != "":
		d.refusedFor.Add(r.table, true)
	}
	return second, nil
}

func (r request) asking(asks bool) request {
	if asks {
		r.header = canonicalHeader(r.header) // a copy
		r.header.Set(delegationHeader, "vended-credentials")
	}
	return r
}

// mayBlameDelegation goes by the status for a table, since the words vary and a HEAD has none.
func mayBlameDelegation(r request, response *webapi.Response) bool {
	switch response.Status {
	case http.StatusBadRequest, http.StatusForbidden, http.StatusNotAcceptable, http.StatusPreconditionFailed,
		http.StatusUnprocessableEntity, http.StatusInternalServerError, http.StatusNotImplemented:
		return r.table != "" || blamesDelegation(response)
	}
	return false
}

func blamesDelegation(response *webapi.Response) bool {
	_, message := response.Problem()
	message = strings.ToLower(message)
	return strings.Contains(message, "delegation") || strings.Contains(message, "vend")
}
