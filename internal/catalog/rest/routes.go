package rest

import (
	"net/http"
	"slices"
)

// Routes that not every server has, as its configuration lists them.
const (
	headRoute      = "HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}"
	signRoute      = "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/sign"
	listViewsRoute = "GET /v1/{prefix}/namespaces/{namespace}/views"
	loadViewRoute  = "GET /v1/{prefix}/namespaces/{namespace}/views/{view}"
)

// notOffered are the answers of a server that lacks a call, or keeps it from this user.
var notOffered = []int{
	http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound,
	http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusNotImplemented,
}

func (c *restCatalog) offers(route string) bool { return slices.Contains(c.routes, route) }

// mayOffer is also true of an older server, which lists no routes.
func (c *restCatalog) mayOffer(route string) bool { return len(c.routes) == 0 || c.offers(route) }

// attemptsAt keeps a call that is only a guess from being retried: some servers answer an unknown route with 500.
func (c *restCatalog) attemptsAt(route string) int {
	if c.offers(route) {
		return 0
	}
	return 1
}
