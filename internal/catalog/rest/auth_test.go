package rest

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/testing/storagetest"
)

// issue makes a route give the tokens tok1, tok2 and so on, and returns what it was sent.
func (s *stub) issue(route, extra string) *[]string {
	var forms []string
	s.handle(route, func(r *http.Request) string {
		form, _ := io.ReadAll(r.Body)
		forms = append(forms, string(form))
		return fmt.Sprintf(`{"access_token":"tok%d"%s}`, len(forms), extra)
	})
	return &forms
}

func TestAnExpiredTokenIsReplacedOnce(t *testing.T) {
	for _, status := range []string{"401", "419"} {
		s := newStub(t, nil)
		forms := s.issue("POST /v1/oauth/tokens", "")
		s.handle("GET /v1/namespaces", func(r *http.Request) string {
			if r.Header.Get("Authorization") == "Bearer tok1" {
				return status
			}
			return `{"namespaces":[["a"]]}`
		})
		c := s.open(t, settings.Properties{"credential": "id:a:b"})
		check(t, "listing", listing(t, c), "[{a false false}]")
		check(t, "form", (*forms)[0], "client_id=id&client_secret=a%3Ab&grant_type=client_credentials&scope=catalog")

		s.answer("GET /v1/namespaces", status+` {"error":{"message":"tok3 is bad"}}`)
		if _, err := c.List(t.Context(), nil); !errors.Is(err, fs.ErrPermission) || strings.Contains(err.Error(), "tok3") {
			t.Errorf("a refusal that stands: %v", err)
		}
		check(t, "tokens sent", s.sent("GET /v1/namespaces", "Authorization"), "[Bearer tok1 Bearer tok2 Bearer tok2 Bearer tok3]")
	}
}

func TestATokenThatHasExpiredIsNotSent(t *testing.T) {
	s := newStub(t, map[string]string{"GET /v1/namespaces": "{}"})
	forms := s.issue("POST /issuer", `,"expires_in":"3600"`)
	c := s.open(t, settings.Properties{
		"auth.type": "oauth2", "auth.oauth2.client_id": "id", "auth.oauth2.client-secret": "pw", "auth.oauth2.token_url": s.URL + "/issuer",
	})
	tokens := c.(*restCatalog).tokens
	current, _ := tokens.Current()
	check(t, "expiry", time.Until(current.Expires).Round(10*time.Minute), "1h0m0s")
	listing(t, c)
	current.Expires = time.Now()
	tokens.Accept(current)
	listing(t, c)
	check(t, "tokens sent", s.sent("GET /v1/namespaces", "Authorization"), "[Bearer tok1 Bearer tok2]")
	check(t, "login", []string{s.sent("POST /issuer", "Authorization")[0], (*forms)[0]}, "[Basic aWQ6cHc= grant_type=client_credentials]")
}

func TestA403ReplacesATokenOnlyIfItBlamesIt(t *testing.T) {
	for message, want := range map[string]string{"Token is expired": "[Bearer tok1 Bearer tok2]", "Not allowed to list": "[Bearer tok1]"} {
		s := newStub(t, map[string]string{"GET /v1/namespaces": `403 {"message":"` + message + `"}`})
		s.issue("POST /v1/oauth/tokens", "")
		listing(t, s.open(t, settings.Properties{"credential": "id:secret"}))
		check(t, message, s.sent("GET /v1/namespaces", "Authorization"), want)
	}
}

func TestGoogleLogin(t *testing.T) {
	s := newStub(t, nil)
	s.handle("POST /token", func(*http.Request) string { return `{"access_token":"from-google","expires_in":3600}` })
	file := storagetest.GoogleServiceAccount(t, s.URL+"/token")
	s.open(t, settings.Properties{"auth.type": "google", "auth.google.credentials_path": file})
	check(t, "token", s.sent("GET /v1/config", "Authorization"), "[Bearer from-google]")
}

func TestRotatedKeysSignTheNextRequest(t *testing.T) {
	rotate := storagetest.AWSCredentialsFile(t)
	rotate("OLD")
	s := newStub(t, nil)
	c := s.open(t, settings.Properties{"rest.sigv4-enabled": "true", "rest.signing-region": "eu-west-1"})
	s.handle("GET /v1/namespaces", func(r *http.Request) string {
		if strings.Contains(r.Header.Get("Authorization"), "=OLD/") {
			return `403 {"message":"The security token included in the request is expired"}`
		}
		return `{"namespaces":[["a"]]}`
	})
	rotate("NEW")
	check(t, "listing", listing(t, c), "[{a false false}]")
}

func TestRefusalsSayWhatToChangeAndNoSecret(t *testing.T) {
	s := newStub(t, map[string]string{
		"GET /v1/config": `401 {"error":{"message":"bad token hunter2","type":"NotAuthorizedException"}}`,
		"POST /login":    `400 {"error":"invalid_client","error_description":"bad secret hunter2"}`,
	})
	for want, p := range map[string]settings.Properties{
		"NotAuthorizedException: bad token xxxxx. Check token": {"token": "hunter2"},
		"invalid_client: bad secret xxxxx. Check credential":   {"credential": "id:hunter2", "oauth2-server-uri": s.URL + "/login"},
		"401 Unauthorized":   {"uri": strings.Replace(s.URL, "//", "//me:hunter2@", 1), "header.x-api-key": "hunter2"},
		"without /v1":        {"uri": s.URL + "/v1"},
		"holds a line":       {"token": "hunter2\nx"},
		`auth.type "custom"`: {"auth.type": "custom"},
		"needs a tenant id":  {"auth.type": "entra", "auth.entra.client_secret": "hunter2"},
		"true or false":      {"rest.sigv4-enabled": "maybe"},
	} {
		if _, err := s.tryOpen(t, p); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestALoginIsCheckedWhereConfigIsOpenToAll(t *testing.T) {
	s := newStub(t, map[string]string{"GET /v1/namespaces?pageToken=&pageSize=1": "401"})
	if _, err := s.open(t, settings.Properties{"token": "stale"}).Find(t.Context(), nil); !errors.Is(err, fs.ErrPermission) {
		t.Error(err)
	}
}

func TestATablesOwnTokenServesUntilRefused(t *testing.T) {
	s, refused := newStub(t, nil), ""
	s.handle(tableRoute, func(r *http.Request) string {
		if r.Header.Get("Authorization") == refused {
			return "401"
		}
		return `{"metadata":{},"config":{"token":"table"}}`
	})
	c := s.open(t, settings.Properties{"token": "user"})
	loadTable(t, c, nil)
	loadTable(t, c, nil)
	refused = "Bearer table"
	loadTable(t, c, nil)
	check(t, "tokens sent", s.sent(tableRoute, "Authorization"), "[Bearer user Bearer table Bearer table Bearer user]")
}

func TestHeaders(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	sigV4 := settings.Properties{
		"rest.sigv4-enabled": "True", "rest.signing-name": "glue", "rest.signing-region": "eu-west-1",
		"client.access-key-id": "AKID", "client.secret-access-key": "secret", "token": "t",
	}
	for _, c := range []struct {
		properties   settings.Properties
		header, want string
	}{
		{settings.Properties{"auth.type": "basic", "auth.basic.username": "id", "auth.basic.password": "pw"}, "Authorization", "Basic aWQ6cHc="},
		{settings.Properties{"header.x-iceberg-access-delegation": "remote-signing"}, delegationHeader, "remote-signing"},
		{sigV4, "Authorization", "/eu-west-1/glue/aws4_request"},
		{sigV4, "Original-Authorization", "Bearer t"},
	} {
		s := newStub(t, map[string]string{tableRoute: `{"metadata":{}}`})
		loadTable(t, s.open(t, c.properties), nil)
		if got := s.sent(tableRoute, c.header)[0]; !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.header, got, c.want)
		}
	}
}

func TestPrivateAuthority(t *testing.T) {
	s := newStub(t, nil)
	secure := httptest.NewTLSServer(s)
	defer secure.Close()
	if _, err := s.tryOpen(t, settings.Properties{"uri": secure.URL}); err == nil || !strings.Contains(err.Error(), "ssl.cabundle") {
		t.Errorf("an unknown authority: %v", err)
	}
	bundle := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	s.open(t, settings.Properties{"uri": secure.URL, "ssl.cabundle": bundle})
	t.Setenv("REQUESTS_CA_BUNDLE", filepath.Dir(bundle))
	s.open(t, settings.Properties{"uri": secure.URL})
}
