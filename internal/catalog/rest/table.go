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
	Location    string `json:"metadata-location"`
	Metadata    json.RawMessage
	Config      textMap
	Credentials []struct {
		Prefix string
		Config textMap
	} `json:"storage-credentials"`
	Signing      *signingConfig `json:"remote-signing-config"`
	Restrictions restrictions   `json:"read-restrictions"`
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
	// An ETag may stand for the metadata alone, so a 304 cannot lift a restriction.
	if known && previous != nil && previous.Version != "" && g.restriction() == nil {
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
	if mode := c.properties.With(result.Config)["scan-planning-mode"]; strings.EqualFold(mode, "server") {
		return nil, fault.Unsupported("the table %q has scan-planning-mode=server, and icebergfs plans only from the table's own manifests", name)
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
	if previous != nil && previous.MetadataLocation == result.Location && bytes.Equal(previous.Metadata, result.Metadata) {
		return previous, nil
	}
	store := c.newStore(storage.Access{
		Properties: c.properties, Own: c.own, Location: cmp.Or(id.Location, result.Location),
		Vendor: g.vend, Signer: tableSigner{c, g, address}.sign,
	})
	return &catalog.Table{
		Metadata: result.Metadata, MetadataLocation: result.Location,
		Store: store, StoreUntried: true, Version: response.Header.Get("ETag"),
	}, nil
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
