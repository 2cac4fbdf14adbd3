package glue

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/testing/storagetest"
)

// stub plays what moto does not: paging and refusals. It answers by "action token".
func stub(t *testing.T, answers map[string]string) catalog.Registry {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in input
		if err := json.NewDecoder(r.Body).Decode(&in); err != nil || in.CatalogID != "001234567890" {
			t.Errorf("got %+v, %v", in, err)
		}
		if signature := r.Header.Get("Authorization"); !strings.Contains(signature, "=AKID/") || !strings.Contains(signature, "/eu-west-1/glue/") {
			t.Errorf("signed as %s", signature)
		}
		answer := answers[strings.TrimSpace(strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue.")+" "+in.NextToken)]
		if strings.Contains(answer, "__type") {
			w.WriteHeader(http.StatusBadRequest)
		}
		_, _ = io.WriteString(w, answer)
	}))
	t.Cleanup(server.Close)
	r, err := Open(t.Context(), settings.Properties{
		"glue.endpoint": server.URL, "glue.id": "001234567890", "glue.region": "eu-west-1", "client.region": "us-east-1",
		"glue.access-key-id": "AKID", "glue.secret-access-key": "secret",
	}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.Close() })
	return r
}

func TestPaging(t *testing.T) {
	r := stub(t, map[string]string{
		"GetDatabases":   `{"DatabaseList":[{"Name":"a"}],"NextToken":"2"}`,
		"GetDatabases 2": `{"DatabaseList":[{"Name":"b"}]}`,
		"GetTables":      `{"TableList":[{"Name":"hive"},{"Name":"v","TableType":"VIRTUAL_VIEW"}],"NextToken":"2"}`,
		"GetTables 2":    `{"TableList":[{"Name":"t","Parameters":{"table_type":"ICEBERG"}}],"NextToken":"3"}`,
		"GetTables 3":    `{"TableList":[{"Name":"u","Parameters":{"table_type":"iceberg"}}],"NextToken":null}`,
	})
	for namespace, want := range map[string]string{"": "[{a false false} {b false false}]", "a": "[{v true true} {t true false} {u true false}]"} {
		if got, err := r.List(t.Context(), strings.Fields(namespace)); err != nil || fmt.Sprint(got) != want {
			t.Errorf("got %v, %v; want %s", got, err, want)
		}
	}
}

func TestAViewGivesItsSQL(t *testing.T) {
	athena := base64.StdEncoding.EncodeToString([]byte(`{"originalSql":"SELECT\n1","catalog":"awsdatacatalog"}`))
	for text, want := range map[string]string{"SELECT 2": "SELECT 2", "/* Presto View: " + athena + " */": `SELECT\n1`} {
		c := catalog.FromRegistry(stub(t, map[string]string{"GetTable": `{"Table":{"TableType":"VIRTUAL_VIEW","ViewOriginalText":"` + text + `"}}`}), nil)
		if entry, err := c.Find(t.Context(), catalog.Name{"db", "v"}); !entry.IsView || err != nil {
			t.Errorf("found %v, %v", entry, err)
		}
		if _, err := c.Load(t.Context(), catalog.Name{"db", "v"}, nil); !errors.Is(err, errors.ErrUnsupported) || !strings.HasSuffix(err.Error(), "Its SQL: "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWrongKeysFailButAMissingRightDoesNot(t *testing.T) {
	for kind, want := range map[string]error{
		"UnrecognizedClientException": fs.ErrPermission, "ExpiredTokenException": fs.ErrPermission, "AccessDeniedException": nil,
	} {
		r := stub(t, map[string]string{"GetDatabases": `{"__type":"` + kind + `"}`})
		if err := r.CheckNamespace(t.Context(), nil); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", kind, err, want)
		}
		if _, err := r.List(t.Context(), nil); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), kind) {
			t.Errorf("%s: a listing gave %v", kind, err)
		}
	}
}

func TestEachPartitionHasItsOwnDomain(t *testing.T) {
	t.Setenv("AWS_USE_FIPS_ENDPOINT", "")
	for region, domain := range map[string]string{
		"us-east-1": "amazonaws.com", "us-gov-west-1": "amazonaws.com", "cn-north-1": "amazonaws.com.cn",
		"eusc-de-east-1": "amazonaws.eu", "us-iso-east-1": "c2s.ic.gov",
	} {
		if got := defaultEndpoint(t.Context(), region); got != "https://glue."+region+"."+domain {
			t.Errorf("%s is at %s", region, got)
		}
	}
}

func TestAPrivateAuthorityAndTheNumberOfRetries(t *testing.T) {
	storagetest.AWSCredentialsFile(t)("KEY")
	var requests atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		http.Error(w, `{"__type":"ThrottlingException"}`, http.StatusBadRequest)
	}))
	defer server.Close()
	bundle := storagetest.Authority(t, server)
	for _, set := range [][2]string{{bundle, ""}, {"", bundle}} {
		t.Setenv("AWS_CA_BUNDLE", set[0])
		r, err := Open(t.Context(), settings.Properties{"glue.endpoint": server.URL, "glue.region": "r", "glue.max-retries": "1", "ssl.cabundle": set[1]}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := r.List(t.Context(), nil); !errors.Is(err, fault.ErrTransient) || requests.Swap(0) != 2 {
			t.Errorf("with %q: %v", set, err)
		}
		r.Close()
	}
}
