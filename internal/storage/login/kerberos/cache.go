package kerberos

import (
	"os"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"icebergfs/internal/base/fault"
)

// fromCache needs l.mu.
func (l *Login) fromCache(conf *config.Config) error {
	path := l.cache()
	if kind, _, found := strings.Cut(path, ":"); found && !strings.Contains(kind, "/") {
		return fault.Unsupported("a Kerberos ticket cache of the type %s cannot be read: set KRB5CCNAME=FILE:/path and run kinit, or set kerberos.keytab", kind)
	}
	if _, err := os.Stat(path); err != nil {
		return fault.Denied("no Kerberos ticket: run kinit with KRB5CCNAME=FILE:%s, or set kerberos.keytab (%v)", path, err)
	}
	cache, err := readCache(path)
	if err != nil {
		return fault.Denied("%s is not a Kerberos ticket cache: run kinit", path)
	}
	owner := cache.DefaultPrincipal.PrincipalName.PrincipalNameString()
	if l.Principal != "" && l.Principal != owner && l.Principal != owner+"@"+cache.DefaultPrincipal.Realm {
		return fault.Denied("the Kerberos ticket in %s is for %s, but kerberos.principal is %s: run kinit as that, or set kerberos.keytab", path, owner, l.Principal)
	}
	tgt, found := cache.GetEntry(types.NewPrincipalName(nametype.KRB_NT_SRV_INST, "krbtgt/"+cache.DefaultPrincipal.Realm))
	if !found || time.Now().After(tgt.EndTime) {
		return fault.Denied("the Kerberos ticket in %s has expired: run kinit, or set kerberos.keytab", path)
	}
	cache.Credentials = []*credentials.Credential{tgt}
	return l.adopt(cache, conf)
}

func readCache(path string) (cache *credentials.CCache, err error) {
	defer fault.Recover(&err)
	return credentials.LoadCCache(path)
}

// adopt makes the client of a cache that holds only a ticket-granting ticket.
// If that is renewable, it is renewed at half its life, even while the mount is
// idle. The file is the user's, and is left alone. adopt needs l.mu.
func (l *Login) adopt(cache *credentials.CCache, conf *config.Config) error {
	made, err := client.NewFromCCache(cache, conf, client.DisablePAFXFAST(true))
	if err != nil {
		return l.explain(err)
	}
	l.end()
	l.client = made
	l.scheduleRenewal(cache, conf)
	return nil
}

// scheduleRenewal needs l.mu.
func (l *Login) scheduleRenewal(cache *credentials.CCache, conf *config.Config) {
	tgt, current := cache.Credentials[0], l.client
	left := time.Until(tgt.EndTime)
	if left < time.Second || !tgt.RenewTill.After(tgt.EndTime) {
		return
	}
	l.renewal = time.AfterFunc(left/2, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.client == current && (renew(current, tgt) != nil || l.adopt(cache, conf) != nil) {
			l.scheduleRenewal(cache, conf) // the KDC may be back in time
		}
	})
}

func renew(c *client.Client, tgt *credentials.Credential) (err error) {
	defer fault.Recover(&err)
	var ticket messages.Ticket
	if err := ticket.Unmarshal(tgt.Ticket); err != nil {
		return err
	}
	_, reply, err := c.TGSREQGenerateAndExchange(ticket.SName, ticket.Realm, ticket, tgt.Key, true)
	if err != nil {
		return err
	}
	issued := reply.DecryptedEncPart
	// The library measures a ticket's life from AuthTime, which a renewal leaves as it was.
	tgt.Key, tgt.AuthTime, tgt.StartTime, tgt.EndTime = issued.Key, time.Now(), issued.StartTime, issued.EndTime
	tgt.Ticket, err = reply.Ticket.Marshal()
	return err
}
