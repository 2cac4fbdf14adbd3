// Package kerberos keeps a Kerberos login alive, from a keytab or a ticket cache.
package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/krberror"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/retry"
)

// Settings say where the credentials are. A keytab comes before a cache.
type Settings struct{ Keytab, Principal, Cache string }

// SettingsOf reads the properties, and then MIT's variables.
func SettingsOf(p map[string]string) Settings {
	named := cmp.Or(p["hdfs.kerberos_ticket"], p["hdfs.kerberos-ticket"])
	s := Settings{p["kerberos.keytab"], p["kerberos.principal"], cmp.Or(named, os.Getenv("KRB5CCNAME"))}
	if s.Keytab == "" && named == "" {
		s.Keytab = os.Getenv("KRB5_CLIENT_KTNAME")
	}
	s.Keytab, s.Cache = strings.TrimPrefix(s.Keytab, "FILE:"), strings.TrimPrefix(s.Cache, "FILE:")
	return s
}

func (s Settings) String() string {
	if s.Keytab != "" {
		return "the Kerberos keytab " + s.Keytab
	}
	return "the Kerberos ticket cache " + s.cache()
}

func (s Settings) cache() string {
	if s.Cache != "" {
		return s.Cache
	}
	return defaultCache()
}

// A Login gives out a client that holds a ticket. It is safe for concurrent use.
//
// The library's client cannot recover by itself: it never reads a cache again,
// and after an outage it goes on trying to renew a ticket that has expired. So
// when a client fails, the Login makes a new one from the files as they are now.
type Login struct {
	Settings

	mu      sync.RWMutex // is read-locked while client is in use
	client  *client.Client
	renewal *time.Timer // of a ticket from a cache
}

// Use calls handshake with a client, and once more with a new one if Kerberos failed.
func (l *Login) Use(handshake func(*client.Client) error) error {
	used, err := l.try(handshake)
	if used != nil && !IsFailure(err) {
		return err
	}
	if err := l.replace(used); err != nil {
		return err
	}
	_, err = l.try(handshake)
	if IsFailure(err) {
		return l.explain(err)
	}
	return err
}

func (l *Login) try(handshake func(*client.Client) error) (*client.Client, error) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.client == nil {
		return nil, fault.Transient("the Kerberos login has ended")
	}
	return l.client, handshake(l.client)
}

// IsFailure reports whether an error came from Kerberos. Libraries pass on only its text.
func IsFailure(err error) bool {
	if err == nil {
		return false
	}
	_, known := errors.AsType[krberror.Krberror](err)
	return known || strings.Contains(err.Error(), "Root cause: ") || strings.Contains(err.Error(), "KRB Error") || strings.Contains(err.Error(), "valid TGT")
}

func (l *Login) replace(failed *client.Client) (err error) {
	defer fault.Recover(&err) // the library trusts the files that it parses
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.client != failed && l.client != nil {
		return nil
	}
	conf, err := loadConfig()
	if err != nil {
		return fault.Invalid("reading the Kerberos configuration (KRB5_CONFIG names another): %v", err)
	}
	l.end()
	if l.Keytab != "" {
		return l.fromKeytab(conf)
	}
	return l.fromCache(conf)
}

func (l *Login) fromKeytab(conf *config.Config) error {
	text, err := os.ReadFile(l.Keytab)
	if err != nil {
		return fault.Invalid("reading the Kerberos keytab (kerberos.keytab): %v", err)
	}
	keys := keytab.New()
	if keys.Unmarshal(text) != nil || len(keys.Entries) == 0 { // the library's error can quote the keys
		return fault.Invalid("%s is not a Kerberos keytab, or is empty", l.Keytab)
	}
	first := keys.Entries[0].Principal
	name, realm, _ := strings.Cut(cmp.Or(l.Principal, strings.Join(first.Components, "/")), "@")
	made := client.NewWithKeytab(name, cmp.Or(realm, first.Realm), keys, conf, client.DisablePAFXFAST(true)) // Active Directory has no FAST
	if err := made.Login(); err != nil {
		return l.explain(fmt.Errorf("logging in as %s: %w", name, err))
	}
	l.client = made
	return nil
}

func (l *Login) explain(err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, krberror.NetworkingError):
		return retry.Unreachable{Cause: fmt.Errorf("cannot reach the Kerberos KDC: check the realm's kdc in krb5.conf, or its SRV records in DNS (%w)", err)}
	case strings.Contains(text, "KDC_ERR_S_PRINCIPAL_UNKNOWN"):
		return fault.Denied("the KDC does not know the server's principal: check the server's host name, and dfs.namenode.kerberos.principal or hive.kerberos-service-name (%v)", err)
	case l.Keytab != "":
		return fault.Denied("Kerberos refused %s: check kerberos.principal and kerberos.keytab (%v)", l.Settings, err)
	}
	return fault.Denied("Kerberos refused %s: run kinit (%v)", l.Settings, err)
}

// Close ends the renewals.
func (l *Login) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.end()
}

// end needs l.mu.
func (l *Login) end() {
	if l.renewal != nil {
		l.renewal.Stop()
	}
	if l.client != nil {
		l.client.Destroy()
	}
	l.client = nil
}
