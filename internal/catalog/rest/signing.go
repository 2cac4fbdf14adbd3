package rest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/catalog/webapi"
	"icebergfs/internal/storage"
)

const (
	// signatureLife is for a signer that allows caching and names no time. S3
	// accepts a signature for 15 minutes, and one that it refuses is replaced.
	signatureLife = 5 * time.Minute

	maxSignatures = 2048
)

// signingConfig is a table's remote-signing-config.
type signingConfig struct {
	Properties textMap // to be sent back with each request
	Headers    map[string][]string
}

// signatures keeps what the catalog has signed, so that the reads of one file cost one call.
type signatures struct {
	kept  *lru.Cache[memo.Key, keptSignature]
	calls singleflight.Group
}

type keptSignature struct {
	*storage.Signature
	expires time.Time
}

func newSignatures() *signatures {
	kept, _ := lru.New[memo.Key, keptSignature](maxSignatures) // only a size below 1 is an error
	return &signatures{kept: kept}
}

// sign is the table's storage.Signer.
func (t remoteTable) sign(ctx context.Context, unsigned storage.Unsigned, refused *storage.Signature) (*storage.Signature, error) {
	all, key := t.catalog.signatures, memo.KeyOf("signature", t.loadedAt, unsigned)
	if kept, ok := all.kept.Get(key); ok && kept.Signature != refused && time.Now().Before(kept.expires) {
		return kept.Signature, nil
	}
	// The call is shared, so it must not end with the request that began it.
	call := all.calls.DoChan(key.Digest(), func() (any, error) {
		start := time.Now()
		signature, life, err := t.freshSignature(context.WithoutCancel(ctx), unsigned)
		if err != nil {
			return nil, fmt.Errorf("remote signing failed: %w. To read with keys of your own, set s3.remote-signing-enabled=false", err)
		}
		all.kept.Add(key, keptSignature{signature, start.Add(life)})
		return signature, nil
	})
	select {
	case result := <-call:
		signature, _ := result.Val.(*storage.Signature)
		return signature, result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// freshSignature loads the table again if the signer refuses, since its address or its headers
// may have expired. Nessie's address does after three hours, and then gives 400.
func (t remoteTable) freshSignature(ctx context.Context, unsigned storage.Unsigned) (*storage.Signature, time.Duration, error) {
	ring := t.grant.current.Load()
	signature, life, err := t.askSigner(ctx, ring, unsigned)
	if err == nil || errors.Is(err, fault.ErrTransient) {
		return signature, life, err
	}
	renewed, renewalErr := t.grant.renew(ctx, ring, false)
	switch {
	case errors.Is(renewalErr, fault.ErrTransient):
		return nil, 0, renewalErr
	case renewalErr != nil:
		return nil, 0, err
	}
	return t.askSigner(ctx, renewed, unsigned)
}

func (t remoteTable) askSigner(ctx context.Context, ring *keyring, unsigned storage.Unsigned) (*storage.Signature, time.Duration, error) {
	if ring.restriction != nil {
		return nil, 0, ring.restriction
	}
	config := cmp.Or(ring.signing, &signingConfig{})
	fields := map[string]any{"method": unsigned.Method, "region": unsigned.Region, "uri": unsigned.URL, "headers": unsigned.Header}
	if len(config.Properties) > 0 {
		fields["properties"] = config.Properties
	}
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, 0, err
	}
	header := canonicalHeader(config.Headers)
	header.Set("Content-Type", "application/json")
	// One attempt, since storage retries the whole request.
	response, err := t.postToSigner(ctx, request{method: http.MethodPost, address: t.signerURL(ring), header: header, body: body, attempts: 1})
	if err != nil {
		return nil, 0, err
	}
	var signed struct {
		URI     string
		Headers map[string][]string
	}
	if err := response.Decode(&signed); errors.Is(err, fs.ErrNotExist) { // it is not the file that is missing
		return nil, 0, errors.New(err.Error())
	} else if err != nil {
		return nil, 0, err
	}
	signature := &storage.Signature{URL: cmp.Or(signed.URI, unsigned.URL), Header: canonicalHeader(signed.Headers)}
	// Some signers say it among the headers that they return, where it is not meant for S3.
	life := cacheLife(cmp.Or(response.Header.Get("Cache-Control"), signature.Header.Get("Cache-Control")))
	signature.Header.Del("Cache-Control")
	return signature, life, nil
}

// signerURL knows the three spellings: s3.signer.*, signer.*, and a route under the table.
func (t remoteTable) signerURL(ring *keyring) string {
	c := t.catalog
	p := c.properties.With(ring.byPrefix[""])
	root := cmp.Or(ownSigner(c.own), p.First("signer.uri", "s3.signer.uri"))
	path := p.First("signer.endpoint", "s3.signer.endpoint")
	switch {
	case strings.Contains(path, "://"):
		return path
	case path == "" && (ring.signing != nil || root == "" && c.offers(signRoute)):
		return t.address() + "/sign"
	}
	return strings.TrimRight(cmp.Or(root, p["uri"]), "/") + "/" + strings.TrimLeft(cmp.Or(path, "v1/aws/s3/sign"), "/")
}

func ownSigner(own settings.Properties) string { return own.First("signer.uri", "s3.signer.uri") }

// postToSigner sends the user's login only to the catalog, or to a signer that the user has named.
func (t remoteTable) postToSigner(ctx context.Context, r request) (*webapi.Response, error) {
	c := t.catalog
	r.token = t.grant.token()
	if err := webapi.CheckURL("signer.uri", r.address); err != nil {
		return nil, err
	}
	if sameServer(r.address, c.base) || sameServer(r.address, ownSigner(c.own)) {
		return c.do(ctx, r)
	}
	if r.token != "" && r.header.Get("Authorization") == "" {
		r.header.Set("Authorization", "Bearer "+r.token)
	}
	response, err := c.Do(ctx, webapi.Request{Method: r.method, URL: r.address, Header: r.header, Body: r.body, Attempts: r.attempts})
	if err == nil && (response.BlamesToken() || response.Status == http.StatusForbidden) {
		return nil, fault.Denied("%s. That is not the catalog's server, so your login was not sent: to send it, set signer.uri yourself", response.Explain())
	}
	return response, err
}

func sameServer(a, b string) bool {
	first, errA := url.Parse(a)
	second, errB := url.Parse(b)
	return errA == nil && errB == nil && first.Scheme == second.Scheme && strings.EqualFold(first.Host, second.Host)
}

func canonicalHeader(fields map[string][]string) http.Header {
	header := http.Header{}
	for name, values := range fields {
		header[http.CanonicalHeaderKey(name)] = values
	}
	return header
}

// cacheLife reads a Cache-Control header. Without one, nothing is kept.
func cacheLife(control string) (life time.Duration) {
	for directive := range strings.SplitSeq(strings.ToLower(control), ",") {
		switch name, value, _ := strings.Cut(strings.TrimSpace(directive), "="); name {
		case "no-cache", "no-store":
			return 0
		case "max-age":
			seconds, _ := strconv.ParseUint(value, 10, 31)
			return time.Duration(seconds) * time.Second
		case "private":
			life = signatureLife
		}
	}
	return life
}
