package rest

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/storage"
)

const (
	planRoute   = "POST /v1/namespaces/db/tables/t/plan"
	pollRoute   = "GET /v1/namespaces/db/tables/t/plan/p%2F1"
	cancelRoute = "DELETE /v1/namespaces/db/tables/t/plan/p%2F1"
	tasksRoute  = "POST /v1/namespaces/db/tables/t/tasks"
	keysRoute   = tableRoute + "/credentials?planId=p%2F1"

	plannedTable = `{"metadata":{},"config":{"scan-planning-mode":"server","s3.region":"r","s3.access-key-id":"table"}}`
	submitted    = `{"status":"submitted","plan-id":"p/1"}`
	firstPage    = `{"status":"completed","plan-id":"p/1","file-scan-tasks":[{"data-file":{"file-path":"a"}}],"plan-tasks":["2"]}`
)

func plan(ctx context.Context, table *catalog.Table) (paths []string, _ storage.Store, _ error) {
	store, err := table.Planner.Plan(ctx, catalog.Scan{}, func(page *catalog.Tasks) error {
		for _, task := range page.Files {
			paths = append(paths, task.File.Path)
		}
		return nil
	})
	slices.Sort(paths)
	return paths, store, err
}

func TestAPlanThatGoesWrongIsAnErrorAndIsCancelled(t *testing.T) {
	for name, c := range map[string]struct {
		poll, tasks string
		kind        error
		words       string
		cancels     int
	}{
		"failed":              {poll: `{"status":"failed","error":{"message":"no warehouse"}}`, words: "no warehouse"},
		"cancelled":           {poll: `{"status":"cancelled"}`, kind: fault.ErrTransient},
		"never done":          {poll: `{"status":"submitted"}`, kind: fault.ErrTransient, words: planTimeoutKey, cancels: 1},
		"no status":           {poll: `{}`, kind: fault.ErrCorrupt, cancels: 1},
		"expired":             {poll: "404", kind: syscall.ESTALE, cancels: 1},
		"a page has expired":  {poll: firstPage, tasks: "404", kind: syscall.ESTALE, cancels: 1},
		"a page is forbidden": {poll: firstPage, tasks: "403", kind: fs.ErrPermission, cancels: 1},
		"a page is an error":  {poll: firstPage, tasks: `{"error":{"message":"oops"}}`, words: "oops", cancels: 1},
		"pages in a circle":   {poll: firstPage, tasks: `{"plan-tasks":["2"]}`, kind: fault.ErrCorrupt, cancels: 1},
	} {
		s := newStub(t, map[string]string{tableRoute: plannedTable, planRoute: submitted, pollRoute: c.poll, tasksRoute: c.tasks, cancelRoute: "204"})
		var p settings.Properties
		if c.words == planTimeoutKey {
			p = settings.Properties{planTimeoutKey: "1000"}
		}
		_, _, err := plan(t.Context(), loadTable(t, s.open(t, p), nil))
		if err == nil || c.kind != nil && !errors.Is(err, c.kind) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s: %v", name, err)
		}
		if cancels := len(s.sent(cancelRoute, "Accept")); cancels != c.cancels {
			t.Errorf("%s: cancelled %d times", name, cancels)
		}
	}
}

func TestClosingCancelsThePlansUnderWay(t *testing.T) {
	s := newStub(t, map[string]string{tableRoute: plannedTable, planRoute: submitted, cancelRoute: "204"})
	polled, poll := context.WithCancel(t.Context())
	s.handle(pollRoute, func(*http.Request) string { poll(); return submitted })
	c := s.open(t, nil)
	table, failure := loadTable(t, c, nil), make(chan error)
	go func() {
		_, _, err := plan(t.Context(), table)
		failure <- err
	}()
	<-polled.Done()
	c.Close()
	check(t, "cancelled", []any{len(s.sent(cancelRoute, "Accept")), <-failure != nil}, "[1 true]")
}

func TestAPlansOwnKeysAreUsedAndRenewed(t *testing.T) {
	keys := func(id string) string {
		return `"storage-credentials":[{"prefix":"s3://b/scratch","config":{"s3.access-key-id":"` + id + `"}}]}`
	}
	s := newStub(t, map[string]string{
		tableRoute: plannedTable, planRoute: submitted, pollRoute: strings.TrimSuffix(firstPage, "}") + "," + keys("first"),
		tasksRoute: `{"file-scan-tasks":[{"data-file":{"file-path":"b"}}]}`, keysRoute: "{" + keys("second"),
	})
	paths, store, err := plan(t.Context(), loadTable(t, s.open(t, nil), nil))
	if err != nil {
		t.Fatal(err)
	}
	vend := store.(access).Vendor
	first, _ := vend(t.Context(), "s3://b/scratch/a", nil)
	second, _ := vend(t.Context(), "s3://b/scratch/a", first)
	check(t, "got", []any{paths, first[keyID], second[keyID], second["s3.region"], s.sent(cancelRoute, "Accept")}, "[[a b] first second r []]")
	for _, answer := range []string{"404", `{"storage-credentials":[]}`} {
		s.answer(keysRoute, answer)
		if p, err := vend(t.Context(), "s3://b/scratch/a", second); !errors.Is(err, syscall.ESTALE) {
			t.Errorf("%s: got %v, %v", answer, p, err)
		}
	}
}

func TestATableCanBecomeServerPlannedWithNoCommit(t *testing.T) {
	s := newStub(t, map[string]string{tableRoute: bare})
	c := s.open(t, nil)
	before := loadTable(t, c, nil)
	s.answer(tableRoute, plannedTable)
	after := loadTable(t, c, before)
	_, err := after.Store.ReadFile(t.Context(), "s3://b/manifest.avro", nil, 1)
	check(t, "planners", []bool{before.Planner != nil, after.Planner != nil, errors.Is(err, errors.ErrUnsupported)}, "[false true true]")
}
