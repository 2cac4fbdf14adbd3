package rest

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"

	"icebergfs/internal/base/parallel"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/webapi"
)

// A page is part of a listing of namespaces, tables or views.
type page struct {
	Namespaces  []catalog.Name
	Identifiers []struct{ Name string }
	Next        string `json:"next-page-token"`
	NextAtAWS   string `json:"nextPageToken"` // as S3 Tables spells it
}

// A listCall is the request for a listing's pages.
type listCall struct {
	address  string
	query    url.Values
	optional bool // a first page that is notOffered stands for an empty listing
	attempts int
}

func (c *restCatalog) List(ctx context.Context, namespace catalog.Name) ([]catalog.Entry, error) {
	if _, ok := c.namespaceURL(namespace); !ok && len(namespace) > 0 {
		return nil, catalog.NoSuch(namespace)
	}
	kinds := []func(context.Context, catalog.Name) ([]catalog.Entry, error){c.namespacesIn, c.tablesIn, c.viewsIn}
	lists, err := parallel.Map(ctx, len(kinds), len(kinds), func(ctx context.Context, i int) ([]catalog.Entry, error) {
		return kinds[i](ctx, namespace)
	})
	if err != nil {
		return nil, err
	}
	return catalog.Distinct(slices.Concat(lists...)), nil
}

func (c *restCatalog) namespacesIn(ctx context.Context, parent catalog.Name) (children []catalog.Entry, _ error) {
	call := listCall{address: c.base + "/namespaces", query: url.Values{}}
	if len(parent) > 0 {
		separator, _ := url.PathUnescape(c.separator)
		call.query.Set("parent", strings.Join(parent, separator))
		call.optional = true // a server may have one level, or let this user see only tables
	}
	err := c.pages(ctx, call, func(p *page) {
		for _, listed := range p.Namespaces {
			if child, ok := catalog.Child(parent, listed); ok { // some servers ignore parent
				children = append(children, child)
			}
		}
	})
	return children, err
}

func (c *restCatalog) tablesIn(ctx context.Context, namespace catalog.Name) (tables []catalog.Entry, _ error) {
	address, ok := c.namespaceURL(namespace)
	if !ok {
		return nil, nil
	}
	err := c.pages(ctx, listCall{address: address + "/tables", query: url.Values{}}, func(p *page) {
		for _, table := range p.Identifiers {
			tables = append(tables, catalog.Entry{Name: table.Name, IsTable: true})
		}
	})
	return tables, err
}

func (c *restCatalog) viewsIn(ctx context.Context, namespace catalog.Name) (views []catalog.Entry, _ error) {
	address, ok := c.namespaceURL(namespace)
	if !ok || !c.mayOffer(listViewsRoute) {
		return nil, nil
	}
	call := listCall{address: address + "/views", query: url.Values{}, optional: true, attempts: c.attemptsAt(listViewsRoute)}
	err := c.pages(ctx, call, func(p *page) {
		for _, view := range p.Identifiers {
			views = append(views, catalog.Entry{Name: view.Name, IsTable: true, IsView: true})
		}
	})
	if views == nil && !c.offers(listViewsRoute) {
		return nil, ctx.Err() // any other failure is how this server says that it has no views
	}
	return views, err
}

func (c *restCatalog) pages(ctx context.Context, call listCall, visit func(*page)) error {
	size := c.properties["rest-page-size"]
	if size != "" {
		call.query.Set("pageSize", size)
	}
	return webapi.Pages(func(token string) (string, error) {
		if token != "" || size != "" {
			call.query.Set("pageToken", token)
		}
		r := get(withQuery(call.address, call.query))
		r.attempts = call.attempts
		response, err := c.do(ctx, r)
		if err != nil || token == "" && call.optional && slices.Contains(notOffered, response.Status) {
			return "", err
		}
		var p page
		if err := response.Decode(&p); err != nil {
			return "", err
		}
		visit(&p)
		return cmp.Or(p.Next, p.NextAtAWS), nil
	})
}
