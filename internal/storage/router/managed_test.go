package router_test

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"icebergfs/cache"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/testing/storagetest"
)

// These tests use stubs for the habits of managed stores and their logins.

func TestAStoreThatTakesOnlyVirtualHosts(t *testing.T) {
	isolate(t)
	var refusals atomic.Int64
	// The stub is also the proxy, so no name is looked up.
	properties := func(code string) map[string]string {
		return map[string]string{"s3.endpoint": "http://localhost", "s3.anonymous": "true", "s3.proxy-uri": serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Host != "bucket.localhost" {
				refusals.Add(1)
				storagetest.Refuse(w, http.StatusForbidden, code, "")
			}
		})}
	}
	for _, access := range []storage.Access{{Vendor: vending(properties("Forbidden"))}, {Properties: properties("SecondLevelDomainForbidden")}} {
		store, _ := newStore(t, cache.Options{}, access)
		for range 2 {
			if _, err := store.ReadFresh(t.Context(), "s3://bucket/k", 1); err != nil {
				t.Error(err)
			}
		}
		if n := refusals.Swap(0); n != 1 {
			t.Errorf("%d refusals", n)
		}
	}
	told := properties("SecondLevelDomainForbidden")
	told["s3.path-style-access"] = "true"
	_, err := read(t, storage.Access{Vendor: vending(told)}, "s3://bucket/k")
	expect(t, err, nil, "s3.force-virtual-addressing=true")
}

func TestAnEmptyDirectoryInAzure(t *testing.T) {
	isolate(t)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/c":
			fmt.Fprint(w, "<EnumerationResults/>")
		case "/c/empty":
			w.Header().Set("X-Ms-Meta-Hdi_isfolder", "true")
		case "/c/":
			w.WriteHeader(http.StatusBadRequest)
		default:
			w.WriteHeader(http.StatusNotFound)
		}
	})
	store, _ := newStore(t, cache.Options{}, storage.Access{Properties: map[string]string{"adls.account-host": server, "adls.token": "mine"}})
	for _, container := range []string{"abfss://c@acct.dfs.core.windows.net", "abfss://acct.dfs.core.windows.net/c"} {
		for path, want := range map[string]error{"": nil, "/empty": nil, "/missing": fs.ErrNotExist} {
			entry, statErr := store.Stat(t.Context(), container+path)
			entries, err := store.List(t.Context(), container+path)
			if !errors.Is(statErr, want) || !errors.Is(err, want) || !entry.IsDir || len(entries) > 0 {
				t.Errorf("%s: got %v, %v and %v, %v", container+path, entry, statErr, entries, err)
			}
		}
	}
}

func TestAnUnreachableSTSIsAnOutage(t *testing.T) {
	isolate(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	refusing := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	for sts, want := range map[string]error{deadEndpoint(): fault.ErrTransient, refusing: fs.ErrPermission} {
		t.Setenv("AWS_ENDPOINT_URL", sts)
		store, _ := newStore(t, cache.Options{}, storage.Access{Properties: map[string]string{
			"s3.role-arn": "arn:aws:iam::000000000000:role/r", "s3.access-key-id": "key", "s3.secret-access-key": "secret",
		}})
		_, err := store.(storage.Describer).Describe(t.Context(), "s3://b/k")
		expect(t, err, want)
	}
}

func TestAPropertyThatChangesTheReaderIsNeverIgnored(t *testing.T) {
	isolate(t)
	server := serve(t, echo)
	for setting, uri := range map[string]string{
		"gcs.impersonate.service-account=reader@test.invalid": "gs://b/k",
		"client.credentials-provider=com.example.Mine":        "s3://b/k",
		"client.assume-role.tags.team=sales":                  "s3://b/k",
		"s3.access-grants.enabled=true":                       "s3://b/k",
	} {
		name, value, _ := strings.Cut(setting, "=")
		access := storage.Access{Properties: map[string]string{
			name: value, "gcs.service.host": server, "gcs.oauth2.token": "mine", "s3.endpoint": server, "s3.access-key-id": "mine", "s3.secret-access-key": "secret",
		}}
		_, err := read(t, access, uri)
		expect(t, err, errors.ErrUnsupported, name)

		access.Vendor = vending(map[string]string{"gcs.oauth2.token": "vended", "s3.access-key-id": "vended", "s3.secret-access-key": "secret"})
		if got, err := read(t, access, uri); !strings.Contains(got, "vended") {
			t.Errorf("%s, where the catalog vends: sent %s, %v", name, got, err)
		}
	}
}
