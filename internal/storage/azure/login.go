package azure

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage/login"
	"icebergfs/internal/storage/login/bearer"
	"icebergfs/internal/storage/objects"
)

const (
	sasKey    = "adls.sas-token"
	anonymous = "no credentials"
)

// login chooses the credentials, and reports whether they are the user's own and not the catalog's.
func (l location) login(s objects.Settings) (_ objects.Login, isOwn bool, _ error) {
	for _, layer := range s.Layers() {
		name, err := l.credentialIn(layer)
		if err != nil {
			return objects.Login{}, false, err
		}
		if name == "" {
			continue
		}
		chosen, err := l.loginWith(name, layer)
		isOwn = layer[name] == s.Own[name]
		if !isOwn {
			chosen.Name, chosen.Remedy = "the "+name+" that the catalog vended", "ask for the right to read this table"
		}
		return chosen, isOwn, err
	}
	if anon, err := s.Flag("adls.anon", false); anon || err != nil {
		return objects.Login{Name: anonymous, Remedy: "unset adls.anon, or make the container public"}, false, err
	}
	entra := bearer.EntraOf(s.Own)
	entra.Scopes = "" // those are the catalog's
	entra.Tenant = cmp.Or(entra.Tenant, s.Own["adls.tenant-id"])
	return entraLogin(entra), true, cmp.Or(login.Azure.Check(s.Layers()...), login.Entra.Check(s.Own))
}

// credentialIn returns the property that holds the credentials for the location, or "" if none does.
func (l location) credentialIn(p map[string]string) (string, error) {
	account := configuredAccount(objects.Settings{Configured: p})
	otherHost := strings.NewReplacer(".dfs.", ".blob.", ".blob.", ".dfs.").Replace(l.host)
	for _, scope := range []string{l.host, otherHost, l.account, l.account + ".dfs.core.windows.net"} {
		if name := sasKey + "." + scope; p[name] != "" {
			return name, nil
		}
	}
	c := parseConnection(p[connectionKey])
	if p[connectionKey] != "" && c["accountname"]+c["blobendpoint"] == "" {
		return "", fault.Invalid("%s must have an AccountName or a BlobEndpoint", connectionKey)
	}
	for _, name := range []string{sasKey, "adls.token", "adls.account-key", "adls.auth.shared-key.account.key", connectionKey, "adls.client-secret"} {
		switch {
		case p[name] == "", name == connectionKey && c["accountkey"]+c["sharedaccesssignature"] == "":
		case account != "" && account != l.account:
			return "", fault.Denied("the location is in the account %q, but %s is for %q: check both, or set %s.%s", l.account, name, account, sasKey, l.host)
		default:
			return name, nil
		}
	}
	return "", nil
}

func (l location) loginWith(name string, p map[string]string) (objects.Login, error) {
	value := strings.TrimSpace(p[name])
	switch c := parseConnection(value); {
	case name == "adls.token":
		return objects.Login{Name: "the token in " + name, Remedy: "check it; a fixed token cannot be renewed", Token: value}, nil
	case name == "adls.client-secret":
		return entraLogin(bearer.Entra{Tenant: p["adls.tenant-id"], Client: p["adls.client-id"], Secret: value}), nil
	case strings.HasPrefix(name, sasKey):
		return sasLogin(name, value)
	case name == connectionKey && c["accountkey"] == "":
		return sasLogin(name, c["sharedaccesssignature"])
	case name == connectionKey:
		return keyLogin(name, l.account, c["accountkey"])
	}
	return keyLogin(name, l.account, value)
}

func entraLogin(entra bearer.Entra) objects.Login {
	return objects.Login{Name: "a token from " + entra.String(), Remedy: "it needs the role Storage Blob Data Reader", Source: entra}
}

func sasLogin(name, token string) (objects.Login, error) {
	token = strings.TrimPrefix(token, "?")
	// A + is itself: some catalogs do not escape the signature, which is base64.
	fields, err := url.ParseQuery(strings.ReplaceAll(token, "+", "%2B"))
	if err != nil || fields.Get("sig") == "" {
		return objects.Login{}, fault.Invalid("%s is not a SAS token, which looks like sv=...&sig=...", name)
	}
	sas := objects.Login{Name: "the SAS token in " + name, Remedy: "it must allow reading and listing here", Secrets: []string{token, fields.Encode(), fields.Get("sig")}}
	if expiry, err := time.Parse(time.RFC3339, fields.Get("se")); err == nil && time.Now().After(expiry) {
		sas.Fault = "it expired at " + expiry.Format(time.RFC3339) + ", so get a new one"
	}
	sas.Sign = func(r *http.Request) { r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+fields.Encode(), "&") }
	return sas, nil
}

func keyLogin(name, account, key string) (objects.Login, error) {
	secret, err := base64.StdEncoding.DecodeString(key)
	if err != nil {
		return objects.Login{}, fault.Invalid("the account key in %s is not base64", name)
	}
	return objects.Login{
		Name: "the account key in " + name, Remedy: "check it, the account's name and this machine's clock", Secrets: []string{key},
		Sign: func(r *http.Request) { signWithKey(r, account, secret) },
	}, nil
}

// signWithKey is Azure's Shared Key scheme, for a request with no body and only the headers that Dialect sets.
func signWithKey(r *http.Request, account string, key []byte) {
	r.Header.Set("X-Ms-Date", time.Now().UTC().Format(http.TimeFormat))
	lines := []string{r.Method}
	for _, name := range []string{
		"Content-Encoding", "Content-Language", "Content-Length", "Content-MD5", "Content-Type", "Date",
		"If-Modified-Since", "If-Match", "If-None-Match", "If-Unmodified-Since", "Range",
	} {
		lines = append(lines, r.Header.Get(name))
	}
	lines = append(lines, "x-ms-date:"+r.Header.Get("X-Ms-Date"), "x-ms-version:"+r.Header.Get("X-Ms-Version"), "/"+account+cmp.Or(r.URL.EscapedPath(), "/"))
	query := r.URL.Query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		lines = append(lines, name+":"+query.Get(name))
	}
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(strings.Join(lines, "\n")))
	r.Header.Set("Authorization", "SharedKey "+account+":"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}
