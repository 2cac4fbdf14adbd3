package rest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"icebergfs/internal/catalog"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/storage"
)

const (
	renewalLead  = 5 * time.Minute // or half the keys' life, if that is less
	renewalPause = 5 * time.Second // the least time between renewals that no refusal asked for
)

// A grant is what the catalog has vended for one table. All the table's states
// share it, so a reader pinned to an old one gets new keys too.
type grant struct {
	uuid     string // of the table
	reload   func(ctx context.Context, token string) (*loaded, error)
	current  atomic.Pointer[keyring]
	renewing chan struct{} // holds a value during a renewal
}

// A keyring is the properties of one load. It is immutable.
type keyring struct {
	byPrefix         map[string]map[string]string // "" has the table's config
	signing          *signingConfig               // may be nil
	renewAt, expires time.Time                    // zero if the server did not say
	restriction      error                        // if the table has gained read-restrictions, in place of all else
}

func newGrant(uuid string, reload func(context.Context, string) (*loaded, error)) *grant {
	g := &grant{uuid: uuid, reload: reload, renewing: make(chan struct{}, 1)}
	g.current.Store(&keyring{})
	return g
}

func (g *grant) token() string { return g.current.Load().byPrefix[""]["token"] }

// restrict takes the keys from the table's readers, until a later load is accepted.
func (g *grant) restrict(reason error) { g.current.Store(&keyring{restriction: reason}) }

func (g *grant) restriction() error { return g.current.Load().restriction }

func (g *grant) accept(result *loaded) {
	ring := &keyring{byPrefix: map[string]map[string]string{}, signing: result.Signing}
	if result.Signing != nil {
		result.Config = textMap(settings.Properties{"s3.remote-signing-enabled": "true"}.With(result.Config))
	}
	if len(result.Config) > 0 {
		ring.byPrefix[""] = result.Config
	}
	for _, credential := range result.Credentials {
		merged := map[string]string{}
		maps.Copy(merged, result.Config)
		if credential.Config["s3.access-key-id"] != "" { // a token fits only its own key
			delete(merged, "s3.session-token")
			delete(merged, s3Expiry)
		}
		maps.Copy(merged, credential.Config)
		ring.byPrefix[storage.WithUsualScheme(credential.Prefix)] = merged
	}
	ring.expires = ring.firstExpiry()
	if !ring.expires.IsZero() {
		life := time.Until(ring.expires)
		ring.renewAt = time.Now().Add(max(life-renewalLead, life/2, renewalPause))
	}
	g.current.Store(ring)
}

// The properties in which each cloud's credentials state their end, in milliseconds.
const (
	s3Expiry    = "s3.session-token-expires-at-ms"
	gcsExpiry   = "gcs.oauth2.token-expires-at"
	azureExpiry = "adls.sas-token-expires-at-ms" // a host may follow
)

// hasKeys reports whether the catalog vended credentials, and not only settings.
func (k *keyring) hasKeys() bool {
	for _, properties := range k.byPrefix {
		if len(settings.Properties(properties).Secrets()) > 0 {
			return true
		}
	}
	return false
}

func (k *keyring) firstExpiry() (first time.Time) {
	for _, properties := range k.byPrefix {
		for name, value := range properties {
			if name != s3Expiry && name != gcsExpiry && !strings.HasPrefix(name, azureExpiry) {
				continue
			}
			if millis, _ := strconv.ParseInt(value, 10, 64); millis > 0 && (first.IsZero() || millis < first.UnixMilli()) {
				first = time.UnixMilli(millis)
			}
		}
	}
	return first
}

// vend is the table's storage.Vendor. While the keys in hand are good, nobody waits
// for another's renewal, and one that fails is no error.
func (g *grant) vend(ctx context.Context, uri string, refused map[string]string) (map[string]string, error) {
	ring := g.current.Load()
	properties, now := ring.lookup(uri), time.Now()
	wasRefused := refused != nil && maps.Equal(refused, properties)
	if !wasRefused && (ring.renewAt.IsZero() || now.Before(ring.renewAt)) {
		return properties, ring.restriction
	}
	ring, err := g.renew(ctx, ring, !wasRefused && now.Before(ring.expires))
	if err != nil {
		return nil, err
	}
	return ring.lookup(uri), ring.restriction
}

// renew replaces a keyring, unless another reader has. It may give back one that is still usable.
func (g *grant) renew(ctx context.Context, ring *keyring, usable bool) (*keyring, error) {
	select {
	case g.renewing <- struct{}{}:
	default:
		if usable {
			return ring, nil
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
		case errors.Is(err, catalog.ErrRestricted):
			g.restrict(err)
		case usable:
			later := *ring
			later.renewAt = time.Now().Add(renewalPause)
			g.current.CompareAndSwap(ring, &later)
		default:
			return nil, fmt.Errorf("renewing the table's credentials: %w", err)
		}
	}
	return g.current.Load(), nil
}

func (k *keyring) lookup(uri string) map[string]string {
	uri, longest := storage.WithUsualScheme(uri), ""
	for prefix := range k.byPrefix {
		if len(prefix) > len(longest) && strings.HasPrefix(uri, prefix) {
			longest = prefix
		}
	}
	return k.byPrefix[longest]
}
