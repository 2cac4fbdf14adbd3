package rest

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"icebergfs/internal/storage"
)

const (
	expiryKey = "s3.session-token-expires-at-ms"

	renewalLead  = 5 * time.Minute // or half the keys' life, if that is less
	renewalPause = 5 * time.Second // the least time between renewals that no refusal asked for
)

// A grant is what the catalog has vended for one table. All the table's states
// share it, so a reader pinned to an old one gets new keys too.
type grant struct {
	reload   func(ctx context.Context, token string) (*loaded, error)
	current  atomic.Pointer[keyring]
	renewing chan struct{} // holds a value during a renewal
}

// A keyring is the properties of one load. It is immutable.
type keyring struct {
	byPrefix         map[string]map[string]string // "" has the table's config
	renewAt, expires time.Time                    // zero if the server did not say
}

func newGrant(reload func(context.Context, string) (*loaded, error)) *grant {
	g := &grant{reload: reload, renewing: make(chan struct{}, 1)}
	g.current.Store(&keyring{})
	return g
}

func (g *grant) token() string { return g.current.Load().byPrefix[""]["token"] }

func (g *grant) accept(result *loaded) {
	ring := &keyring{byPrefix: map[string]map[string]string{}}
	if len(result.Config) > 0 {
		ring.byPrefix[""] = result.Config
	}
	for _, credential := range result.Credentials {
		merged := map[string]string{}
		maps.Copy(merged, result.Config)
		if credential.Config["s3.access-key-id"] != "" { // a token fits only its own key
			delete(merged, "s3.session-token")
			delete(merged, expiryKey)
		}
		maps.Copy(merged, credential.Config)
		ring.byPrefix[canonical(credential.Prefix)] = merged
	}
	for _, properties := range ring.byPrefix {
		if millis, err := strconv.ParseInt(properties[expiryKey], 10, 64); err == nil && millis > 0 {
			if expires := time.UnixMilli(millis); ring.expires.IsZero() || expires.Before(ring.expires) {
				life := time.Until(expires)
				ring.expires, ring.renewAt = expires, time.Now().Add(max(life-renewalLead, life/2, renewalPause))
			}
		}
	}
	g.current.Store(ring)
}

// vend is the table's s3.Vendor. While the keys in hand are good, nobody waits
// for another's renewal, and one that fails is no error.
func (g *grant) vend(ctx context.Context, uri string, refused map[string]string) (map[string]string, error) {
	ring := g.current.Load()
	properties, now := ring.lookup(uri), time.Now()
	wasRefused := refused != nil && maps.Equal(refused, properties)
	if !wasRefused && (ring.renewAt.IsZero() || now.Before(ring.renewAt)) {
		return properties, nil
	}
	usable := !wasRefused && now.Before(ring.expires)
	select {
	case g.renewing <- struct{}{}:
	default:
		if usable {
			return properties, nil
		}
		select {
		case g.renewing <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	defer func() { <-g.renewing }()

	if g.current.Load() == ring {
		result, err := g.reload(ctx, g.token())
		switch {
		case err == nil:
			g.accept(result)
		case usable:
			g.current.CompareAndSwap(ring, &keyring{ring.byPrefix, time.Now().Add(renewalPause), ring.expires})
		default:
			return nil, fmt.Errorf("renewing the table's credentials: %w", err)
		}
	}
	return g.current.Load().lookup(uri), nil
}

func (k *keyring) lookup(uri string) map[string]string {
	uri, longest := canonical(uri), ""
	for prefix := range k.byPrefix {
		if len(prefix) > len(longest) && strings.HasPrefix(uri, prefix) {
			longest = prefix
		}
	}
	return k.byPrefix[longest]
}

// canonical gives Hadoop's spellings of S3 the usual one.
func canonical(uri string) string {
	if scheme := storage.Scheme(uri); scheme == "s3a" || scheme == "s3n" {
		return "s3" + uri[len(scheme):]
	}
	return uri
}
