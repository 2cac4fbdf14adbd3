package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog"
	"icebergfs/internal/storage"
)

// loaded is the server's answer to a load.
type loaded struct {
	Location     string `json:"metadata-location"`
	Metadata     json.RawMessage
	Config       textMap
	Credentials  []credential   `json:"storage-credentials"`
	Signing      *signingConfig `json:"remote-signing-config"`
	Restrictions restrictions   `json:"read-restrictions"`
}

type credential struct {
	Prefix string
	Config textMap
}

// identity is the part of a table's metadata that tells it from others.
type identity struct {
	UUID     string `json:"table-uuid"` // format version 1 may have none
	Location string
}

func (l *loaded) identity() (id identity) {
	_ = json.Unmarshal(l.Metadata, &id) // whoever parses the whole reports what is wrong
	return id
}

// Load takes the metadata in the answer and never the file, which the user may
// not be allowed to read and which need not exist.
func (c *restCatalog) Load(ctx context.Context, name catalog.Name, previous *catalog.Table) (*catalog.Table, error) {
	address, ok := c.tableURL(name)
	if !ok {
		return nil, catalog.NoSuch(name)
	}
	g, known := c.grants.Get(address)
	r := request{method: http.MethodGet, address: address, table: address, header: http.Header{}}
	if known {
		r.token = g.token()
	}
	// An ETag may stand for the metadata alone, so a 304 cannot undo what a renewal of the keys has shown.
	if known && previous != nil && previous.Version != "" && g.restriction() == nil && c.plansItself(g) == (previous.Planner != nil) {
		r.header.Set("If-None-Match", previous.Version)
	}
	response, err := c.do(ctx, r)
	switch {
	case err != nil:
		return nil, err
	case response.Status == http.StatusNotModified && previous != nil:
		return previous, nil
	case response.Status == http.StatusNotFound || response.Status == http.StatusBadRequest:
		if view := c.view(ctx, name); view != nil {
			return nil, view
		}
	}
	var result loaded
	if err := response.Decode(&result); err != nil {
		return nil, err
	}
	if err := result.Restrictions.check(name); err != nil {
		if known {
			g.restrict(err)
		}
		return nil, err
	}
	if !bytes.HasPrefix(result.Metadata, []byte("{")) {
		return nil, fault.Corrupt("the catalog's answer for the table %q has no metadata", name)
	}

	id := result.identity()
	uuid := id.UUID
	c.addresses.Add(uuid, address)
	if !known || g.uuid != uuid { // another table may have taken the name
		g = newGrant(uuid, func(ctx context.Context, token string) (*loaded, error) { return c.reload(ctx, name, uuid, token) })
		c.grants.Add(address, g)
	}
	g.accept(&result)
	if c.delegation != nil && g.current.Load().hasKeys() {
		c.delegation.hasVended.Store(true)
	}
	plansItself := c.plansItself(g)
	if previous != nil && previous.MetadataLocation == result.Location && bytes.Equal(previous.Metadata, result.Metadata) && plansItself == (previous.Planner != nil) {
		return previous, nil
	}
	table := &catalog.Table{Metadata: result.Metadata, MetadataLocation: result.Location, StoreUntried: true, Version: response.Header.Get("ETag")}
	t := remoteTable{catalog: c, grant: g, name: name, loadedAt: address, location: cmp.Or(id.Location, result.Location)}
	if plansItself {
		table.Planner, table.Store = t, catalog.PlannedStore(name)
	} else {
		table.Store = t.store(g)
	}
	return table, nil
}

func (c *restCatalog) plansItself(g *grant) bool {
	return strings.EqualFold(c.properties.With(g.current.Load().byPrefix[""])["scan-planning-mode"], "server")
}

// A remoteTable makes the calls about one table that reading it may need.
type remoteTable struct {
	catalog  *restCatalog
	grant    *grant
	name     catalog.Name
	loadedAt string // a URL
	location string
}

// address follows a table that has been renamed, and loaded under its new name.
func (t remoteTable) address() string {
	if latest, known := t.catalog.addresses.Peek(t.grant.uuid); known && t.grant.uuid != "" {
		return latest
	}
	return t.loadedAt
}

// store reads with the keys of a grant: the table's own, or those of a plan.
func (t remoteTable) store(keys *grant) storage.Store {
	c := t.catalog
	return c.newStore(storage.Access{Properties: c.properties, Own: c.own, Location: t.location, Vendor: keys.vend, Signer: t.sign})
}

// reload loads a table for the sake of its keys. If the table has been renamed,
// and has been loaded under its new name, readers that began under the old go on.
func (c *restCatalog) reload(ctx context.Context, name catalog.Name, uuid, token string) (*loaded, error) {
	address, _ := c.tableURL(name)
	result, err := c.reloadAt(ctx, address, uuid, token)
	if latest, ok := c.addresses.Get(uuid); err != nil && ok && uuid != "" && latest != address {
		result, err = c.reloadAt(ctx, latest, uuid, token)
	}
	if err != nil {
		return nil, err
	}
	return result, result.Restrictions.check(name)
}

func (c *restCatalog) reloadAt(ctx context.Context, address, uuid, token string) (*loaded, error) {
	response, err := c.do(ctx, request{method: http.MethodGet, address: address + "?snapshots=refs", table: address, token: token})
	if err != nil {
		return nil, err
	}
	var result loaded
	switch err := response.Decode(&result); {
	case errors.Is(err, fs.ErrNotExist) || err == nil && result.identity().UUID != uuid:
		return nil, fault.Stale("the table has been dropped, replaced or renamed in the catalog")
	case err != nil:
		return nil, err
	}
	return &result, nil
}
