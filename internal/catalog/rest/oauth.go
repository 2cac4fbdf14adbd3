package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/catalog/webapi"
	"icebergfs/internal/storage/login/bearer"
)

// A clientLogin is a request for a token under OAuth2's client credentials grant.
type clientLogin struct{ address, form, authorization string }

// readClientLogin returns the zero value if the properties hold no client secret.
// PyIceberg has two forms: credential sends it in the body, auth.oauth2 in a header.
func readClientLogin(p settings.Properties) (login clientLogin, err error) {
	// An environment variable can spell these keys only with hyphens.
	oauth2 := func(key string) string {
		return p.First("auth.oauth2."+key, "auth.oauth2."+strings.ReplaceAll(key, "_", "-"))
	}
	form := url.Values{"grant_type": {"client_credentials"}}
	set := func(key, value string) {
		if value != "" {
			form.Set(key, value)
		}
	}
	switch {
	case oauth2("client_secret") != "":
		login.authorization = basic(oauth2("client_id"), oauth2("client_secret"))
		set("scope", oauth2("scope"))
	case p["credential"] != "":
		id, secret, hasID := strings.Cut(p["credential"], ":")
		if !hasID {
			id, secret = "", id
		}
		set("client_id", id)
		set("client_secret", secret)
		set("scope", cmp.Or(p["scope"], "catalog"))
	default:
		return login, nil
	}
	set("audience", p["audience"])
	set("resource", p["resource"])
	login.form = form.Encode()
	login.address = cmp.Or(oauth2("token_url"), p["oauth2-server-uri"], versionRoot(p)+"/oauth/tokens")
	return login, webapi.CheckURL("oauth2-server-uri", login.address)
}

func (s *session) fetchToken(ctx context.Context, login clientLogin) (bearer.Token, error) {
	header := s.header.Clone()
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	header.Del("Authorization")
	if login.authorization != "" {
		header.Set("Authorization", login.authorization)
	}
	response, err := s.Do(ctx, webapi.Request{Method: http.MethodPost, URL: login.address, Header: header, Body: []byte(login.form)})
	if err != nil {
		return bearer.Token{}, fmt.Errorf("logging in at oauth2-server-uri: %w", err)
	}
	var issued struct {
		Token     string      `json:"access_token"`
		ExpiresIn json.Number `json:"expires_in"` // some issuers quote it
	}
	if err := response.Decode(&issued); errors.Is(err, fault.ErrTransient) {
		return bearer.Token{}, err
	} else if err != nil || issued.Token == "" {
		return bearer.Token{}, fault.Denied("no OAuth2 token was issued: %s. Check credential, scope and oauth2-server-uri", response.Explain())
	}
	token := bearer.Token{Value: issued.Token}
	if seconds, _ := issued.ExpiresIn.Float64(); seconds > 0 && seconds < 1e9 {
		token.Expires = time.Now().Add(time.Duration(seconds * float64(time.Second)))
	}
	return token, nil
}
