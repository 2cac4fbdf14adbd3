package bearer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/testing/storagetest"
)

func TestATokenOutlastsAnOutageOfItsIssuer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var issued atomic.Int64
		var down atomic.Bool
		s := NewSource(func(context.Context) (Token, error) {
			if time.Sleep(time.Second); down.Load() {
				return Token{}, fault.Transient("down")
			}
			return Token{fmt.Sprint(issued.Add(1)), time.Now().Add(time.Hour)}, nil
		}, Token{})
		expect := func(what string, after time.Duration, refused, want string) {
			time.Sleep(after)
			if got, err := s.Token(t.Context(), refused); got != want || (err != nil) != (want == "") {
				t.Errorf("%s: got %q, %v; want %q", what, got, err, want)
			}
		}
		expect("the first", 0, "", "1")
		expect("six minutes left", 54*time.Minute, "", "1")
		expect("four minutes left, and renewal begins", 2*time.Minute, "", "1")
		expect("renewed", 2*time.Second, "", "2")
		expect("refused", 0, "2", "3")
		expect("refused, but replaced already", 0, "2", "3")
		down.Store(true)
		expect("an outage while it is good", 58*time.Minute, "", "3")
		expect("an outage after it expired", 3*time.Minute, "", "")
		down.Store(false)
		expect("the issuer is back", 0, "", "4")
	})
}

func TestEntra(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch tenant := "https://" + r.Host + "/tenant"; {
		case strings.HasSuffix(r.URL.Path, "/openid-configuration"):
			fmt.Fprintf(w, `{"authorization_endpoint":"%[1]s/authorize","token_endpoint":"%[1]s/token","issuer":"%[1]s/v2.0"}`, tenant)
		case r.FormValue("client_secret") == "right" && strings.Contains(r.FormValue("scope"), "https://storage.azure.com/.default"):
			fmt.Fprint(w, `{"access_token":"from-entra","expires_in":3600,"token_type":"Bearer"}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":"AADSTS7000215: %s"}`, r.FormValue("client_secret"))
		}
	}))
	defer server.Close()
	t.Setenv("SSL_CERT_FILE", storagetest.Authority(t, server))
	t.Setenv("AZURE_AUTHORITY_HOST", server.URL)
	login := EntraOf(map[string]string{"auth.entra.tenant_id": "tenant", "auth.entra.client-id": "id", "auth.entra.client_secret": "right"})
	if token, err := login.Fetch(t.Context()); token.Value != "from-entra" || token.Expires.IsZero() {
		t.Errorf("got %v, %v", token, err)
	}
	login.Secret = "hunter2"
	if _, err := login.Fetch(t.Context()); !errors.Is(err, fs.ErrPermission) || !strings.Contains(err.Error(), "AADSTS7000215") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a wrong secret: %v", err)
	}
	server.Close()
	if _, err := login.Fetch(t.Context()); !errors.Is(err, fault.ErrTransient) {
		t.Errorf("an outage: %v", err)
	}
}

func TestGoogleCredentialsAsText(t *testing.T) {
	var status atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(int(status.Load()))
		fmt.Fprint(w, `{"access_token":"from-google"}`)
	}))
	defer server.Close()
	text, err := os.ReadFile(storagetest.GoogleServiceAccount(t, server.URL))
	if err != nil {
		t.Fatal(err)
	}
	login := GoogleOf(map[string]string{"gcp.auth.credentials-json": string(text)})
	for answer, want := range map[int64]error{http.StatusOK: nil, http.StatusBadRequest: fs.ErrPermission, http.StatusBadGateway: fault.ErrTransient} {
		status.Store(answer)
		if token, err := login.Fetch(t.Context()); !errors.Is(err, want) || err == nil && token.Value != "from-google" {
			t.Errorf("%d: got %v, %v", answer, token, err)
		}
	}
	server.Close()
	if _, err := login.Fetch(t.Context()); !errors.Is(err, fault.ErrTransient) {
		t.Errorf("an outage: %v", err)
	}
}
