// Package webapi makes the HTTP calls of the REST and Glue catalogs: bounded,
// retried, signed where AWS asks for it, and with no secret in any error.
package webapi

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/metrics"
	"icebergfs/internal/base/retry"
	"icebergfs/internal/catalog"
)

const (
	patience    = 20 * time.Second // for a response to begin
	callTimeout = 5 * time.Minute  // for a whole response
)

// A Client is safe for concurrent use.
type Client struct {
	http, patient *http.Client // the second has no limit but its caller's
	metrics       *metrics.Set
	secrets       []string
}

// New returns a Client that keeps secrets out of what servers say. A nil tlsConfig is the default.
func New(tlsConfig *tls.Config, secrets []string, counters *metrics.Set) *Client {
	return &Client{metrics: counters, secrets: secrets, http: newHTTP(tlsConfig, patience, callTimeout), patient: newHTTP(tlsConfig, 0, 0)}
}

func newHTTP(tlsConfig *tls.Config, untilBegun, untilDone time.Duration) *http.Client {
	return &http.Client{
		Timeout: untilDone,
		Transport: &http.Transport{
			Proxy:                 http.ProxyFromEnvironment,
			DialContext:           (&net.Dialer{Timeout: 5 * time.Second}).DialContext,
			TLSClientConfig:       tlsConfig,
			TLSHandshakeTimeout:   10 * time.Second,
			ResponseHeaderTimeout: untilBegun,
			IdleConnTimeout:       time.Minute,
			MaxIdleConnsPerHost:   16,
			MaxConnsPerHost:       64,
		},
		// Headers and bodies hold secrets, which are for the configured server alone.
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > 5 || next.URL.Host != via[0].URL.Host || next.URL.Scheme != via[0].URL.Scheme {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
}

// Close ends idle connections.
func (c *Client) Close() error {
	c.http.CloseIdleConnections()
	c.patient.CloseIdleConnections()
	return nil
}

// A Request is a call that may safely be made more than once.
type Request struct {
	Method, URL string
	Header      http.Header
	Body        []byte
	Signer      *Signer // may be nil
	Attempts    int     // 0 for the usual number
	Slow        bool    // the server may work for long before it answers, so only the context limits it
}

// Do retries what may pass, and AWS keys that were refused if there are newer ones.
// It returns any other response, whatever its status.
func (c *Client) Do(ctx context.Context, r Request) (response *Response, err error) {
	policy := catalog.RetryPolicy(c.metrics)
	policy.Attempts = r.Attempts
	err = policy.Do(ctx, func() (err error) {
		response, err = c.try(ctx, r)
		refused := err == nil && r.Signer != nil && (response.BlamesKeys() || response.Status == http.StatusForbidden)
		if refused && r.Signer.Replace(ctx, response.keys, response.BlamesKeys() || response.BlamesToken()) {
			response, err = c.try(ctx, r)
		}
		if err == nil && response.transient() {
			return response.Err()
		}
		return err
	})
	return response, err
}

func (c *Client) try(ctx context.Context, r Request) (*Response, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, bytes.NewReader(r.Body))
	if err != nil {
		return nil, fault.Invalid("the catalog's address is not a valid URL")
	}
	maps.Copy(request.Header, r.Header)
	request.Header.Set("User-Agent", "icebergfs")
	result := &Response{call: r.Method + " " + printable(request.URL), secrets: c.secrets, sent: request.Header}
	if r.Signer != nil {
		result.keys, err = r.Signer.sign(request, r.Body)
		if err != nil {
			return nil, err
		}
	}

	c.metrics.Counter(metrics.CatalogRequests).Add(1)
	client := c.http
	if r.Slow {
		client = c.patient
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, result.unreachable(err)
	}
	defer response.Body.Close()
	result.Status, result.Header = response.StatusCode, response.Header
	result.Body, err = io.ReadAll(io.LimitReader(response.Body, catalog.MaxMetadataSize+1))
	if err != nil {
		return nil, result.unreachable(err)
	}
	if len(result.Body) > catalog.MaxMetadataSize {
		return nil, fault.Corrupt("%s: the response is above the limit of %d bytes", result.call, catalog.MaxMetadataSize)
	}
	return result, nil
}

func (r *Response) unreachable(err error) error {
	if urlError, ok := errors.AsType[*url.Error](err); ok {
		err = urlError.Err
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s: %w. If a private authority signed it, set ssl.cabundle or SSL_CERT_FILE", r.call, err)
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok && dns.IsNotFound || errors.Is(err, http.ErrSchemeMismatch) {
		return fmt.Errorf("%s: %w. Check the catalog's address", r.call, err)
	}
	failure := fault.Transient("%s: cannot reach the catalog: %s", r.call, r.scrub(err.Error()))
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		return retry.Unreachable{Cause: failure}
	}
	return failure
}

// printable leaves out the parts of a URL that may hold secrets.
func printable(u *url.URL) string { return u.Scheme + "://" + u.Host + u.EscapedPath() }

// CheckURL refuses a property that is not an HTTP address, without repeating it.
func CheckURL(key, value string) error {
	if u, err := url.Parse(value); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return fault.Invalid("%s must be a URL that begins with https:// or http://", key)
	}
	return nil
}
