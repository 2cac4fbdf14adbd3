package rest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/webapi"
)

func (c *restCatalog) Find(ctx context.Context, name catalog.Name) (catalog.Entry, error) {
	if len(name) == 0 {
		return catalog.Entry{}, c.checkLogin(ctx)
	}
	entry := catalog.Entry{Name: name[len(name)-1]}
	table := c.findTable(ctx, name)
	if !isMiss(table) {
		entry.IsTable = true
		return entry, table
	}
	namespace := c.findNamespace(ctx, name)
	// What the user may not see is taken to exist: it says why to whoever enters
	// it, and a namespace may hold a table that is allowed.
	switch {
	case !isMiss(namespace):
		return entry, namespace
	case errors.Is(table, errForbidden):
		entry.IsTable = true
		return entry, nil
	case errors.Is(namespace, errForbidden):
		return entry, nil
	case c.view(ctx, name) != nil:
		entry.IsTable, entry.IsView = true, true
		return entry, nil //nolint:nilerr // it was found, as a view
	}
	return entry, table
}

// errForbidden is a 403, which does not tell whether the name exists.
var errForbidden = errors.New("forbidden")

func isMiss(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, errForbidden) }

// checkLogin is needed because some servers give their configuration to anyone.
func (c *restCatalog) checkLogin(ctx context.Context) error {
	response, err := c.do(ctx, get(c.base+"/namespaces?pageToken=&pageSize=1"))
	if err != nil || slices.Contains(notOffered, response.Status) {
		return err
	}
	return response.Err()
}

func (c *restCatalog) findTable(ctx context.Context, name catalog.Name) error {
	address, ok := c.tableURL(name)
	if !ok {
		return catalog.NoSuch(name)
	}
	if c.offers(headRoute) {
		response, err := c.do(ctx, request{method: http.MethodHead, address: address, table: address})
		if err != nil {
			return err
		}
		// The answer to a HEAD has no body, so a reason must be asked for again.
		if response.Status != http.StatusBadRequest {
			return judge(ctx, name, response, c.tablesIn)
		}
	}
	response, err := c.do(ctx, request{method: http.MethodGet, address: address + "?snapshots=refs", table: address})
	if err != nil {
		return err
	}
	return judge(ctx, name, response, c.tablesIn)
}

func (c *restCatalog) findNamespace(ctx context.Context, name catalog.Name) error {
	address, ok := c.namespaceURL(name)
	if !ok {
		return catalog.NoSuch(name)
	}
	response, err := c.do(ctx, get(address))
	if err != nil {
		return err
	}
	return judge(ctx, name, response, c.namespacesIn)
}

// judge returns nil if an answer shows that the name exists.
//
// A 400 shows nothing. Servers give it for a name that they could not hold, such
// as .git or a nested namespace, and also for a table that they will not load.
// So the parent's listing decides.
func judge(ctx context.Context, name catalog.Name, response *webapi.Response, list func(context.Context, catalog.Name) ([]catalog.Entry, error)) error {
	switch response.Status {
	case http.StatusNotFound:
		return catalog.NoSuch(name)
	case http.StatusForbidden:
		return errForbidden
	case http.StatusBadRequest:
		last := len(name) - 1
		siblings, err := list(ctx, name[:last])
		switch {
		case errors.Is(err, fault.ErrTransient):
			return err
		case err != nil:
			return response.Err()
		case !slices.ContainsFunc(siblings, func(e catalog.Entry) bool { return e.Name == name[last] }):
			return fmt.Errorf("%w (%s)", catalog.NoSuch(name), response.Explain())
		}
		return nil
	}
	return response.Err()
}

// view describes the view of that name, or returns nil if the catalog shows none.
func (c *restCatalog) view(ctx context.Context, name catalog.Name) *catalog.ViewError {
	address, ok := c.memberURL(name, "views")
	if !ok || !c.mayOffer(loadViewRoute) {
		return nil
	}
	var result loaded
	response, err := c.do(ctx, request{method: http.MethodGet, address: address, attempts: c.attemptsAt(loadViewRoute)})
	if err != nil || response.Decode(&result) != nil {
		return nil //nolint:nilerr // the table's own failure is the one to tell
	}
	return catalog.ViewIn(name.String(), result.Metadata)
}
