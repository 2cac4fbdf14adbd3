// Package rest finds tables through the Iceberg REST catalog protocol.
package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"sync"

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
	properties settings.Properties
	own        settings.Properties // as the user gave them
	base       string              // up to and including the prefix
	separator  string              // between a namespace's levels, escaped
	routes     []string            // empty if the server does not say
	newStore   StoreFunc

	grants     *lru.Cache[string, *grant] // by table URL
	addresses  *lru.Cache[string, string] // by table UUID, the URL at which it was last loaded
	signatures *signatures

	// Close ends the lifetime and then waits for the plans under way, so that the server hears of their end.
	lifetime context.Context
	end      context.CancelFunc
	planning sync.RWMutex // is read-locked by each of them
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
		properties: p,
		own:        own,
		base:       strings.TrimSuffix(versionRoot(p)+"/"+escapeOnce(strings.Trim(p["prefix"], "/")), "/"),
		separator:  escapeOnce(cmp.Or(p["namespace-separator"], "%1F")),
		routes:     config.Endpoints,
		newStore:   newStore,
		signatures: newSignatures(),
	}
	c.grants, _ = lru.New[string, *grant](maxGrants) // only a size below 1 is an error
	c.addresses, _ = lru.New[string, string](maxGrants)
	c.session, err = newSession(ctx, p, counters)
	if err != nil {
		return nil, err
	}
	c.inherit(first)
	c.lifetime, c.end = context.WithCancel(context.Background())
	return c, nil
}

func (c *restCatalog) Close() error {
	c.end()
	c.planning.Lock()
	defer c.planning.Unlock()
	return c.session.Close()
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
	case response.Status == http.StatusBadRequest:
		return config, fmt.Errorf("%w. Check warehouse", err)
	case err == nil && len(fields) > 0 && !isConfig:
		return config, fault.NotFound("%s, but not as an Iceberg catalog answers. Check uri: it may be another API of that server (Nessie's Iceberg API ends in /iceberg)", response.Explain())
	}
	return config, err
}

func versionRoot(p settings.Properties) string { return strings.TrimRight(p["uri"], "/") + "/v1" }
