package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"maps"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/catalog/webapi"
	"icebergfs/internal/storage/login"
	"icebergfs/internal/storage/login/bearer"
	"icebergfs/internal/storage/login/trust"
)

// A session sends requests with the user's headers and authentication.
type session struct {
	*webapi.Client
	header        http.Header
	delegation    *delegation    // nil if the user has set that header
	signer        *webapi.Signer // nil without SigV4
	authorization string         // a fixed one, used if tokens is nil
	tokens        *bearer.Source
	login         any // what tokens logs in with: a clientLogin or a bearer.Login
}

func newSession(ctx context.Context, p settings.Properties, counters *metrics.Set) (*session, error) {
	if err := webapi.CheckURL("uri", p["uri"]); err != nil {
		return nil, err
	}
	tlsConfig, err := readTLS(p)
	if err != nil {
		return nil, err
	}
	s := &session{header: http.Header{"Accept": {"application/json"}}}
	for key, value := range p {
		name, isHeader := strings.CutPrefix(key, "header.")
		if (isHeader || key == "token") && strings.ContainsFunc(strings.TrimSpace(value), unicode.IsControl) {
			return nil, fault.Invalid("%s holds a line break or another control character", key)
		}
		if isHeader {
			s.header.Set(name, strings.TrimSpace(value))
		}
	}
	if chosen := s.header.Values(delegationHeader); chosen == nil {
		s.delegation = newDelegation()
	} else if chosen[0] == "" {
		s.header.Del(delegationHeader)
	}
	if err := s.readAuth(ctx, p); err != nil {
		return nil, err
	}
	if tlsConfig.RootCAs == nil && s.signer != nil {
		tlsConfig.RootCAs = s.signer.Authorities()
	}
	s.Client = webapi.New(tlsConfig, p.Secrets(), counters)
	return s, nil
}

func (s *session) readAuth(ctx context.Context, p settings.Properties) error {
	signs, err := p.Bool("rest.sigv4-enabled")
	if err := cmp.Or(err, login.Catalog.Check(p)); err != nil {
		return err
	}
	switch kind := strings.ToLower(p.First("auth.type", "rest.auth.type")); kind {
	case "", "legacyoauth2", "oauth2", "sigv4":
		signs = signs || kind == "sigv4"
		if err := s.readOAuth(p); err != nil {
			return err
		}
		if kind == "oauth2" && s.tokens == nil && s.authorization == "" {
			return fault.Invalid("auth.type is oauth2, which needs auth.oauth2.client_id, client_secret and token_url")
		}
	case "basic":
		s.authorization = basic(p.First("auth.basic.username", "rest.auth.basic.username"), p.First("auth.basic.password", "rest.auth.basic.password"))
	case "google", "org.apache.iceberg.gcp.auth.googleauthmanager":
		err = login.GoogleCatalog.Check(p)
		s.logInWith(bearer.GoogleOf(p))
	case "entra":
		err = login.Entra.Check(p)
		s.logInWith(bearer.EntraOf(p))
	case "noop", "none":
	default:
		return fault.Unsupported("auth.type %q is not supported: use oauth2, basic, google, entra or noop, or get a token by other means and set token", kind)
	}
	if signs && err == nil {
		s.signer, err = webapi.NewSigner(ctx, cmp.Or(p["rest.signing-name"], "execute-api"), p, "rest.", "rest.signing-region")
	}
	return err
}

func (s *session) readOAuth(p settings.Properties) error {
	token := strings.TrimSpace(p["token"])
	if token != "" {
		s.authorization = "Bearer " + token
	}
	client, err := readClientLogin(p)
	if client != (clientLogin{}) {
		s.login = client
		s.tokens = bearer.NewSource(func(ctx context.Context) (bearer.Token, error) { return s.fetchToken(ctx, client) }, bearer.Token{Value: token})
	}
	return err
}

func (s *session) logInWith(issuer bearer.Login) {
	s.login, s.tokens = issuer, bearer.NewSource(issuer.Fetch, bearer.Token{})
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

func readTLS(p settings.Properties) (*tls.Config, error) {
	config := &tls.Config{}
	if file := cmp.Or(p["ssl.cabundle"], os.Getenv("REQUESTS_CA_BUNDLE")); file != "" {
		if config.RootCAs = x509.NewCertPool(); !trust.Add(config.RootCAs, file) {
			return nil, fault.Invalid("ssl.cabundle or REQUESTS_CA_BUNDLE names %s, which is not a readable file or directory of PEM certificates", file)
		}
	}
	if file := p["ssl.client.cert"]; file != "" {
		pair, err := tls.LoadX509KeyPair(file, cmp.Or(p["ssl.client.key"], file))
		if err != nil {
			return nil, fault.Invalid("ssl.client.cert and ssl.client.key: %v", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// inherit keeps the token of an earlier session that logged in the same way.
func (s *session) inherit(earlier *session) {
	if s.tokens != nil && s.login == earlier.login {
		token, _ := earlier.tokens.Current()
		s.tokens.Accept(token)
	}
}

// A request is a call to the catalog, without the session's headers.
type request struct {
	method, address string
	header          http.Header
	body            []byte
	attempts        int  // 0 for the usual number
	slow            bool // as for a webapi.Request

	table string // the URL of the table that the call is about, if there is one
	token string // that table's own, if it has one
}

func get(address string) request { return request{method: http.MethodGet, address: address} }

// suspectAfter is the age at which a token is replaced after any 403. Some servers
// give no other sign that it has ended, and a missing right must not cost a login each time.
const suspectAfter = 30 * time.Second

// do makes a call, which asks for credentials if the catalog takes that.
func (s *session) do(ctx context.Context, r request) (*webapi.Response, error) {
	if s.delegation == nil {
		return s.sendAsTable(ctx, r)
	}
	return s.delegation.send(r, func(r request) (*webapi.Response, error) { return s.sendAsTable(ctx, r) })
}

// sendAsUser answers a refused token by fetching another, once. A refusal that stands is an error.
func (s *session) sendAsUser(ctx context.Context, r request) (*webapi.Response, error) {
	for refused := ""; ; {
		var token string
		authorization := s.authorization
		if s.tokens != nil {
			issued, err := s.tokens.Token(ctx, refused)
			if err != nil {
				return nil, err
			}
			token, authorization = issued, "Bearer "+issued
		}
		response, err := s.send(ctx, r, authorization)
		switch {
		case err != nil:
			return nil, err
		case s.tokens != nil && refused == "" && s.suspects(token, response):
			refused = token
		case s.signer != nil && (response.BlamesKeys() || response.BlamesToken()):
			return nil, fault.Denied("%s. Check the AWS keys, rest.signing-name and rest.signing-region", response.Explain())
		case response.BlamesToken():
			return nil, fault.Denied("%s. Check token, credential or auth; a fixed token cannot be renewed", response.Explain())
		default:
			return response, nil
		}
	}
}

func (s *session) suspects(token string, response *webapi.Response) bool {
	current, age := s.tokens.Current()
	return response.BlamesToken() || response.Status == http.StatusForbidden && (age > suspectAfter || current.Value != token)
}

// sendAsTable uses a table's own token, if it has one, until the server refuses it.
func (s *session) sendAsTable(ctx context.Context, r request) (*webapi.Response, error) {
	if r.token != "" {
		response, err := s.send(ctx, r, "Bearer "+r.token)
		if err != nil || !response.BlamesToken() && response.Status != http.StatusForbidden {
			return response, err
		}
	}
	return s.sendAsUser(ctx, r)
}

func (s *session) send(ctx context.Context, r request, authorization string) (*webapi.Response, error) {
	header := s.header.Clone()
	if authorization != "" {
		header.Set("Authorization", authorization)
	}
	maps.Copy(header, r.header)
	return s.Do(ctx, webapi.Request{Method: r.method, URL: r.address, Header: header, Body: r.body, Attempts: r.attempts, Slow: r.slow, Signer: s.signer})
}
