package objects

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/retry"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/remote"
)

const maxRefusal = 64 << 10

// A sending is one request, with the credentials that it carries.
type sending struct {
	*Object
	uri      string
	settings Settings
	token    string
}

func (b *backend) locate(ctx context.Context, uri string, refused map[string]string) (s *sending, err error) {
	s = &sending{uri: uri}
	if s.settings, err = SettingsFor(ctx, b.access, uri, refused); err == nil {
		s.Object, err = b.dialect.Locate(uri, s.settings)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", storage.Redact(uri), err)
	}
	return s, nil
}

// send returns a successful response, or one with the status 416. If the
// credentials are refused and others can be had, it tries once with those.
func (b *backend) send(ctx context.Context, uri string, build func(*Object) Call) (*http.Response, error) {
	var refused sending
	for renewed := false; ; renewed = true {
		s, err := b.locate(ctx, uri, refused.settings.Vended)
		if err != nil {
			return nil, err
		}
		if s.token = s.Login.Token; s.Login.Source != nil {
			if s.token, err = b.tokens.For(s.Login.Source).Token(ctx, refused.token); err != nil {
				return nil, fmt.Errorf("%s: %w", uri, err)
			}
		}
		response, err := s.do(ctx, b.client(s.settings.Own["ssl.cabundle"]), build(s.Object))
		if err != nil || response.StatusCode/100 == 2 || response.StatusCode == http.StatusRequestedRangeNotSatisfiable {
			return response, err
		}
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxRefusal)) // the status is enough
		response.Body.Close()
		refusal := b.dialect.Refused(response.Header, body)
		if renewed || refusal.Throttled || !s.mayRenew(response.StatusCode, refusal) {
			return nil, s.explain(response, refusal)
		}
		refused = *s
	}
}

// mayRenew does not log in again for a missing right, which a new token would lack too.
func (s *sending) mayRenew(status int, refusal Refusal) bool {
	if s.Login.Source != nil {
		return status == http.StatusUnauthorized || refusal.Code == "AuthenticationFailed"
	}
	return s.settings.Vended != nil && (status == http.StatusUnauthorized || status == http.StatusForbidden)
}

func (s *sending) secrets() []string { return append([]string{s.token}, s.Login.Secrets...) }

func (s *sending) do(ctx context.Context, client *http.Client, call Call) (*http.Response, error) {
	query := url.Values{}
	maps.Copy(query, call.Query)
	maps.Copy(query, s.Query)
	request, err := http.NewRequestWithContext(ctx, call.Method, s.Endpoint+call.Path, nil)
	if err != nil {
		return nil, fault.Invalid("%s: it makes no valid URL: check %s", s.uri, s.Setting)
	}
	request.URL.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	maps.Copy(request.Header, call.Header)
	request.Header.Set("User-Agent", "icebergfs")
	if s.token != "" {
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(s.token))
	}
	if s.Login.Sign != nil {
		s.Login.Sign(request)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, Unanswered(s.uri, storage.Redact(s.Endpoint), s.Setting, err, s.secrets())
	}
	return response, nil
}

// explain gives a refusal its kind, and says what to change.
func (s *sending) explain(response *http.Response, r Refusal) error {
	server, status := storage.Redact(s.Endpoint), response.StatusCode
	said := Scrub(strings.TrimRight(fmt.Sprintf("%s answered %d %s: %s", server, status, r.Code, r.Message), ": "), s.secrets())
	switch {
	case r.Throttled || retry.Status(status):
		return retry.Answer(fmt.Errorf("%s: %s", s.uri, said), status, response.Header, r.Throttled)
	case r.NoBucket:
		return fault.NotFound("%s: %s has no bucket or container %q: check its name and %s", s.uri, server, s.Bucket, s.Setting)
	case status == http.StatusNotFound:
		return fault.NotFound("%s: no such file or directory at %s", s.uri, server)
	case status == http.StatusPreconditionFailed:
		return remote.Changed(s.uri)
	case status == http.StatusUnauthorized, status == http.StatusForbidden, r.Code == "PublicAccessNotPermitted":
		return fault.Denied("%s: %s (it was sent %s: %s)", s.uri, said, s.Login.Name, cmp.Or(s.Login.Fault, r.Remedy, s.Login.Remedy))
	}
	return fmt.Errorf("%s: %s (%s)", s.uri, said, cmp.Or(r.Remedy, "check "+s.Setting))
}
