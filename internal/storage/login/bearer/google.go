package bearer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"icebergfs/internal/base/fault"
)

// Google is a login with a credentials file, or else with Application Default Credentials.
type Google struct {
	File   string
	JSON   string // the text of such a file
	Scopes string // with commas between; the default is cloud-platform
}

// Fetch reads the credentials anew, so a file that was replaced is taken up.
func (g Google) Fetch(ctx context.Context) (Token, error) {
	if g.File != "" && g.JSON != "" {
		return Token{}, fault.Invalid("set gcp.auth.credentials-json or a credentials file, and not both")
	}
	issuer := new(issuerWatch)
	ctx = context.WithValue(ctx, oauth2.HTTPClient, issuer.client())
	credentials, err := g.credentials(ctx)
	if err != nil {
		return Token{}, fault.Denied("no Google credentials: set GOOGLE_APPLICATION_CREDENTIALS, or run `gcloud auth application-default login` (%v)", err)
	}
	token, err := credentials.TokenSource.Token()
	if err == nil {
		return Token{token.AccessToken, token.Expiry}, nil
	}
	// The machine's own account is asked for with the library's client.
	if _, unanswered := errors.AsType[*net.OpError](err); unanswered || issuer.isDown() {
		return Token{}, fault.Transient("Google's login did not answer: %s", oneLine(err))
	}
	return Token{}, fault.Denied("Google refused %s: %s", g, oneLine(err))
}

func (g Google) credentials(ctx context.Context) (*google.Credentials, error) {
	scopes := splitScopes(cmp.Or(g.Scopes, "https://www.googleapis.com/auth/cloud-platform"))
	text, name := []byte(g.JSON), "gcp.auth.credentials-json"
	switch file := g.file(); {
	case g.JSON != "":
	case file != "":
		stored, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		text, name = stored, file
	case strings.EqualFold(os.Getenv("NO_GCE_CHECK"), "true"): // as in Google's libraries for Python and Java
		return nil, errors.New("NO_GCE_CHECK rules out the machine's own")
	default:
		return google.FindDefaultCredentials(ctx, scopes...)
	}
	var header struct{ Type google.CredentialsType }
	if json.Unmarshal(text, &header) != nil {
		return nil, errors.New(name + " is not the JSON of a credentials file")
	}
	return google.CredentialsFromJSONWithType(ctx, text, header.Type, scopes...)
}

func (g Google) file() string {
	if named := cmp.Or(g.File, os.Getenv("GOOGLE_APPLICATION_CREDENTIALS")); named != "" {
		return named
	}
	home, _ := os.UserHomeDir()
	usual := filepath.Join(cmp.Or(os.Getenv("CLOUDSDK_CONFIG"), filepath.Join(home, ".config", "gcloud")), "application_default_credentials.json")
	if _, err := os.Stat(usual); err != nil {
		return ""
	}
	return usual
}

func (g Google) String() string {
	if g.JSON != "" {
		return "the Google credentials in gcp.auth.credentials-json"
	}
	if file := g.file(); file != "" {
		return "the Google credentials in " + file
	}
	return "this machine's Google service account"
}

func splitScopes(scopes string) []string { return strings.Fields(strings.ReplaceAll(scopes, ",", " ")) }

// oneLine shortens a library's error, which may quote a whole response.
func oneLine(err error) string {
	const longest = 600
	text := strings.Join(strings.Fields(err.Error()), " ")
	return text[:min(len(text), longest)]
}
