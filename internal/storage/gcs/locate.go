package gcs

import (
	"cmp"
	"net/url"
	"os"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage/login"
	"icebergfs/internal/storage/login/bearer"
	"icebergfs/internal/storage/objects"
)

const (
	google   = "https://storage.googleapis.com"
	hostKey  = "gcs.service.host"
	tokenKey = "gcs.oauth2.token"
)

// Locate reads gs://bucket/key and the gcs.* properties.
func (Dialect) Locate(uri string, s objects.Settings) (*objects.Object, error) {
	o := &objects.Object{Service: "gcs", Setting: hostKey, Query: url.Values{}}
	_, path, _ := strings.Cut(uri, "://")
	o.Bucket, o.Key, _ = strings.Cut(path, "/")
	if o.Bucket == "" || strings.ContainsAny(o.Bucket, ":@?#\\") {
		return nil, fault.Invalid("a location in Google Cloud Storage is gs://bucket/path; the token and the server go in properties")
	}
	var own string
	var requesterPays, anonymous bool
	var errs [4]error
	own, errs[0] = endpoint(s.OnlyOwn())
	o.Endpoint, errs[1] = endpoint(s)
	requesterPays, errs[2] = s.Flag("gcs.requester-pays", false)
	anonymous, errs[3] = s.Flag("gcs.no-auth", false)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	if project := s.Get("gcs.user-project"); project != "" || requesterPays {
		o.Query.Set("userProject", cmp.Or(project, s.Get("gcs.project-id")))
		if o.Query.Get("userProject") == "" {
			return nil, fault.Invalid("gcs.requester-pays needs gcs.project-id, the project that pays")
		}
	}

	switch token := s.Get(tokenKey); {
	case token != s.Own[tokenKey]:
		o.Login = objects.Login{Name: "the token that the catalog vended", Remedy: "ask for the right to read this table", Token: token}
	case anonymous || token == "anon":
		o.Login = objects.Login{Name: "no credentials", Remedy: "unset gcs.no-auth and gcs.oauth2.token, or make the bucket public"}
	case o.Endpoint != own && o.Endpoint != google && own == google:
		return nil, objects.UnaskedEndpoint(o.Endpoint, hostKey)
	default:
		o.Endpoint, o.Login = own, ownLogin(s.Own)
		if err := login.GCS.Check(s.Layers()...); err != nil {
			return nil, err
		}
	}
	return o, nil
}

func endpoint(s objects.Settings) (string, error) {
	emulator := os.Getenv("STORAGE_EMULATOR_HOST")
	if emulator != "" && !strings.Contains(emulator, "://") {
		emulator = "http://" + emulator
	}
	return objects.Endpoint(hostKey, cmp.Or(s.Get(hostKey), emulator, google))
}

// ownLogin reads the token as gcsfs does, for which it may also be a file or the name of a method.
func ownLogin(p map[string]string) objects.Login {
	account := bearer.GoogleOf(p)
	account.Scopes = "" // those are the catalog's
	switch token := p[tokenKey]; {
	case strings.HasSuffix(token, ".json"):
		account = bearer.Google{File: token}
	case !slices.Contains([]string{"", "google_default", "cloud"}, token):
		return objects.Login{Name: "the token in " + tokenKey, Remedy: "check it; a fixed token cannot be renewed", Token: token}
	}
	return objects.Login{Name: account.String(), Remedy: "it needs storage.objects.get and storage.objects.list here", Source: account}
}
