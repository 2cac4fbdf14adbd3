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
	"strconv"
	"sync"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/webapi"
	"icebergfs/internal/storage"
)

// A plan is asked for with one call. The server completes it at once, or says
// "submitted" and is polled. A completed plan has some of the tasks, and tokens for
// more pages, each of which may have more tokens. All are fetched before any row is
// read, so a plan that expires half-way fails whole.

const (
	planTimeoutKey     = "rest-scan-planning.poll-timeout-ms" // Java's name and default
	defaultPlanTimeout = 5 * time.Minute

	firstPoll, longestPoll = 10 * time.Millisecond, 2 * time.Second
	cancelTimeout          = 2 * time.Second

	parallelPages = 8
	maxPlanPages  = 100_000
)

// planned is the answer to any of the planning calls.
type planned struct {
	catalog.Tasks
	Status      string
	ID          string       `json:"plan-id"`
	Pages       []string     `json:"plan-tasks"`
	Credentials []credential `json:"storage-credentials"`

	response *webapi.Response
}

// Plan implements catalog.Planner.
func (t remoteTable) Plan(ctx context.Context, scan catalog.Scan, visit func(*catalog.Tasks) error) (storage.Store, error) {
	c := t.catalog
	timeout, err := c.planTimeout()
	if err != nil {
		return nil, err
	}
	c.planning.RLock()
	defer c.planning.RUnlock()
	bounded, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	defer context.AfterFunc(c.lifetime, stop)()

	var id string
	result, err := t.complete(bounded, scan, &id)
	if err == nil {
		err = t.fetchPages(bounded, result, visit)
	}
	if err == nil {
		return t.store(t.grantOf(id, result.Credentials)), nil
	}
	t.cancel(ctx, id)
	if ctx.Err() == nil && errors.Is(bounded.Err(), context.DeadlineExceeded) {
		err = fault.Transient("it did not end within %v: to wait longer, set %s", timeout, planTimeoutKey)
	}
	return nil, fmt.Errorf("the catalog's plan for the table %q: %w", t.name, err)
}

func (c *restCatalog) planTimeout() (time.Duration, error) {
	text := c.properties[planTimeoutKey]
	if text == "" {
		return defaultPlanTimeout, nil
	}
	millis, err := strconv.ParseUint(text, 10, 40)
	if err != nil || millis == 0 {
		return 0, fault.Invalid("%s is %q, and must be a number of milliseconds", planTimeoutKey, text)
	}
	return time.Duration(millis) * time.Millisecond, nil
}

// complete submits a scan and waits for its plan. While the server holds anything for it, id names that.
func (t remoteTable) complete(ctx context.Context, scan catalog.Scan, id *string) (*planned, error) {
	result, err := t.call(ctx, http.MethodPost, "/plan", scan)
	for pause := firstPoll; err == nil; pause = min(2*pause, longestPoll) {
		*id = cmp.Or(*id, result.ID)
		switch {
		case result.Status == "completed":
			return result, nil
		case result.Status == "failed":
			*id = ""
			return nil, fmt.Errorf("it failed: %s", result.response.Explain())
		case result.Status == "cancelled":
			*id = ""
			return nil, fault.Transient("the catalog cancelled it")
		case result.Status != "submitted" || *id == "":
			return nil, fault.Corrupt("the answer has the status %.40q and the plan-id %.80q", result.Status, *id)
		}
		select {
		case <-time.After(pause):
			result, err = t.call(ctx, http.MethodGet, "/plan/"+escape(*id), nil)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return nil, err
}

func (t remoteTable) fetchPages(ctx context.Context, first *planned, visit func(*catalog.Tasks) error) error {
	var mu sync.Mutex
	var pending []string
	seen := map[string]bool{}
	take := func(page *planned) error {
		mu.Lock()
		defer mu.Unlock()
		if page.Status != "" && page.Status != "completed" {
			return fault.Corrupt("a page of tasks has the status %.40q: %s", page.Status, page.response.Explain())
		}
		for _, token := range page.Pages {
			if seen[token] || len(seen) == maxPlanPages {
				return fault.Corrupt("its pages do not end: stopped after %d", len(seen))
			}
			seen[token], pending = true, append(pending, token)
		}
		return visit(&page.Tasks)
	}
	err := take(first)
	for err == nil && len(pending) > 0 {
		tokens := pending
		pending = nil
		err = parallel.Each(ctx, len(tokens), parallelPages, func(ctx context.Context, i int) error {
			page, err := t.call(ctx, http.MethodPost, "/tasks", map[string]string{"plan-task": tokens[i]})
			if err != nil {
				return err
			}
			return take(page)
		})
	}
	return err
}

// cancel lets the server drop what it holds. It would in time anyway, so a failure is no matter.
func (t remoteTable) cancel(ctx context.Context, id string) {
	if id == "" {
		return
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer stop()
	r := t.request(http.MethodDelete, "/plan/"+escape(id))
	r.attempts = 1
	_, _ = t.catalog.do(ctx, r)
}

// grantOf returns the keys that read a plan's files: those that came with it, or else the table's.
func (t remoteTable) grantOf(id string, credentials []credential) *grant {
	if len(credentials) == 0 {
		return t.grant
	}
	over := func(credentials []credential) *loaded {
		return &loaded{Config: t.grant.current.Load().byPrefix[""], Credentials: credentials}
	}
	g := newGrant(t.grant.uuid, func(ctx context.Context, _ string) (*loaded, error) {
		renewed, err := t.call(ctx, http.MethodGet, withQuery("/credentials", url.Values{"planId": {id}}), nil)
		switch {
		case err != nil:
			return nil, err
		case len(renewed.Credentials) == 0: // the user's own must not stand in
			return nil, fault.Stale("the catalog has no more credentials for the plan")
		}
		return over(renewed.Credentials), nil
	})
	g.accept(over(credentials))
	return g
}

func (t remoteTable) request(method, path string) request {
	address := t.address()
	return request{method: method, address: address + path, table: address, token: t.grant.token(), slow: method == http.MethodPost}
}

// call never gives "not found", which a reader could take for a file that it may skip.
func (t remoteTable) call(ctx context.Context, method, path string, body any) (*planned, error) {
	r := t.request(method, path)
	if body != nil {
		text, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		r.body, r.header = text, http.Header{"Content-Type": {"application/json"}}
	}
	response, err := t.catalog.do(ctx, r)
	if err != nil {
		return nil, err
	}
	result := &planned{response: response}
	err = response.Decode(result)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Stale("%v; the plan may have expired, or the table gone", err)
	}
	if kind, message := response.Problem(); err == nil && result.Status == "" && kind+message != "" {
		return nil, errors.New(response.Explain()) // an error under the status 200 must not pass for an empty page
	}
	return result, err
}
