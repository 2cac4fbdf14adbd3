// Package rest finds tables through the Iceberg REST catalog protocol.
package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/storage"
)

// A StoreFunc makes the Store of one table.
type StoreFunc func(storage.Access) storage.Store

// maxGrants bounds the tables whose credentials are remembered between loads.
// Forgetting is safe: a table in use holds its own grant, which renews itself.
const maxGrants = 4096

type restCatalog struct {
	*session
	properties   settings.Properties
	own          settings.Properties // as the user gave them
	base         string              // up to and including the prefix
	separator    string              // between a namespace's levels, escaped
	canHead      bool
	signsByTable bool // it has the route that Iceberg 1.12 added
	newStore     StoreFunc

	grants     *lru.Cache[string, *grant] // by table URL
	addresses  *lru.Cache[string, string] // by table UUID, the URL at which it was last loaded
	signatures *signatures
}

// Open asks the server for its configuration, and lays the user's properties
// over its defaults and under its overrides.
func Open(ctx context.Context, p settings.Properties, newStore StoreFunc, counters *metrics.Set) (catalog.Catalog, error) {
	first, err := newSession(ctx, p, counters)
	if err != nil {
		return nil, err
	}
	defer first.Close()
	config, err := fetchConfig(ctx, first, p)
	if err != nil {
		return nil, err
	}

	own := p
	p = settings.Properties(nil).With(config.Defaults).With(p).With(config.Overrides)
	c := &restCatalog{
		properties:   p,
		own:          own,
		base:         strings.TrimSuffix(versionRoot(p)+"/"+escapeOnce(strings.Trim(p["prefix"], "/")), "/"),
		separator:    escapeOnce(cmp.Or(p["namespace-separator"], "%1F")),
		canHead:      slices.Contains(config.Endpoints, "HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}"),
		signsByTable: slices.Contains(config.Endpoints, "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/sign"),
		newStore:     newStore,
		signatures:   newSignatures(),
	}
	c.grants, _ = lru.New[string, *grant](maxGrants) // only a size below 1 is an error
	c.addresses, _ = lru.New[string, string](maxGrants)
	if c.session, err = newSession(ctx, p, counters); err != nil {
		return nil, err
	}
	c.inherit(first)
	return c, nil
}

type serverConfig struct {
	Defaults, Overrides textMap
	Endpoints           []string
}

func fetchConfig(ctx context.Context, s *session, p settings.Properties) (config serverConfig, err error) {
	query := url.Values{}
	if p["warehouse"] != "" {
		query.Set("warehouse", p["warehouse"])
	}
	response, err := s.do(ctx, get(withQuery(versionRoot(p)+"/config", query)))
	if err != nil {
		return config, err
	}
	var fields map[string]json.RawMessage
	err = cmp.Or(response.Decode(&config), response.Decode(&fields))
	isConfig := fields["defaults"] != nil || fields["overrides"] != nil || fields["endpoints"] != nil
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fault.ErrCorrupt):
		return config, fault.NotFound("%v. Check warehouse, and that uri is the catalog's address without /v1", err)
	case err == nil && len(fields) > 0 && !isConfig:
		return config, fault.NotFound("%s, but not as an Iceberg catalog answers. Check uri: it may be another API of that server (Nessie's Iceberg API ends in /iceberg)", response.Explain())
	}
	return config, err
}

func versionRoot(p settings.Properties) string { return strings.TrimRight(p["uri"], "/") + "/v1" }

func (c *restCatalog) Find(ctx context.Context, name catalog.Name) (catalog.Entry, error) {
	if len(name) == 0 {
		return catalog.Entry{}, c.checkLogin(ctx)
	}
	entry := catalog.Entry{Name: name[len(name)-1]}
	table, err := c.probeTable(ctx, name)
	if err != nil || table.status == http.StatusOK {
		entry.IsTable = true
		return entry, err
	}
	namespace := probed{status: http.StatusNotFound}
	if address, ok := c.namespaceURL(name); ok {
		if namespace, err = c.probe(ctx, http.MethodGet, address); err != nil {
			return entry, err
		}
	}
	// What the user may not see is taken to exist: it says why to whoever enters
	// it, and a namespace may hold a table that is allowed.
	switch reason := cmp.Or(table.reason, namespace.reason); {
	case namespace.status == http.StatusOK:
	case table.status == http.StatusForbidden:
		entry.IsTable = true
	case namespace.status == http.StatusForbidden:
	case reason != "":
		return entry, fault.NotFound("%v (%s)", catalog.NoSuch(name), reason)
	default:
		return entry, catalog.NoSuch(name)
	}
	return entry, nil
}

// checkLogin is needed because some servers give their configuration to anyone.
func (c *restCatalog) checkLogin(ctx context.Context) error {
	_, err := c.probe(ctx, http.MethodGet, c.base+"/namespaces?pageToken=&pageSize=1")
	return err
}

func (c *restCatalog) probeTable(ctx context.Context, name catalog.Name) (probed, error) {
	address, ok := c.tableURL(name)
	if !ok {
		return probed{status: http.StatusNotFound}, nil
	}
	if c.canHead {
		// The answer to a HEAD has no body, so a reason must be asked for again.
		if answer, err := c.probe(ctx, http.MethodHead, address); err != nil || answer.reason == "" {
			return answer, err
		}
	}
	return c.probe(ctx, http.MethodGet, address+"?snapshots=refs")
}

// probed is an answer reduced to 200, 403 or 404.
type probed struct {
	status int
	reason string // the server's, if it answered 400
}

// probe takes a 400 for a 404, since that is how a server with one level of namespaces answers a deeper name.
func (c *restCatalog) probe(ctx context.Context, method, address string) (probed, error) {
	response, err := c.do(ctx, request{method: method, address: address})
	if err != nil {
		return probed{}, err
	}
	switch response.Status {
	case http.StatusForbidden, http.StatusNotFound:
		return probed{status: response.Status}, nil
	case http.StatusBadRequest:
		return probed{http.StatusNotFound, response.Explain()}, nil
	}
	return probed{status: http.StatusOK}, response.Err()
}
