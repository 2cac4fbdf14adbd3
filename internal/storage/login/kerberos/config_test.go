package kerberos

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"icebergfs/internal/testing/storagetest"
)

// configure writes files, in which DIR stands for their directory, and sets KRB5_CONFIG.
func configure(t *testing.T, named string, files map[string]string) {
	dir := t.TempDir()
	for name, text := range files {
		storagetest.PutIn(t, dir)(name, []byte(strings.ReplaceAll(text, "DIR", dir)))
	}
	t.Setenv("KRB5_CONFIG", strings.ReplaceAll(named, "DIR", dir))
}

func TestConfigurationAsDistributionsShipIt(t *testing.T) {
	configure(t, "DIR/missing:DIR/mine:DIR/krb5.conf", map[string]string{
		"mine": "\uFEFF[libdefaults]\r\n forwardable = on\r\n[realms]\r\n A.TEST =\r\n {\r\n  kdc = first # ours\r\n }\r\n",
		"krb5.conf": `includedir DIR/krb5.conf.d/
includedir DIR/absent/
[logging]
 default = FILE:/var/log/krb5libs.log
[libdefaults]
 dns_canonicalize_hostname = fallback
 rdns = off
 forwardable = false
 qualify_shortname = ""
 ticket_lifetime = 1d 2h
 default_realm = LATER.TEST
 default_ccache_name = FILE:/run/tickets/%{uid}
 A.TEST = {
  udp_preference_limit = 7
 }
 include DIR/realms
[domain_realm]
 example.test = A.TEST
 .example.test = B.TEST
 other.test = A.TEST
`,
		"realms":                      "[realms]\n A.TEST = {\n kdc = [::1]\n auth_to_local_names = {\n kdc = nobody\n }\n kdc = https://proxy/\n kdc = last:750\n }*\n",
		"krb5.conf.d/crypto-policies": "[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192 aes256-cts-hmac-sha1-96 camellia256-cts-cmac\n",
		"krb5.conf.d/site.conf":       "[libdefaults]\ndefault_realm = \"A.TEST\"\ndefault_tgs_enctypes = DEFAULT, -aes +aes128-cts\n",
		"krb5.conf.d/a.conf.rpmsave":  "[libdefaults]\ndefault_realm = OLD.TEST\n",
	})
	conf, err := loadConfig()
	if err != nil {
		t.Fatal(err)
	}
	d := conf.LibDefaults
	for want, got := range map[string]any{
		"[A.TEST true 26h0m0s 1465]":             []any{d.DefaultRealm, d.Forwardable, d.TicketLifetime, d.UDPPreferenceLimit},
		"[[18 20] [17 23]]":                      [][]int32{d.DefaultTktEnctypeIDs, d.DefaultTGSEnctypeIDs},
		"[first:88 [::1]:88 last:750]":           conf.Realms[0].KDC,
		"[A.TEST B.TEST A.TEST]":                 []string{conf.ResolveRealm("example.test"), conf.ResolveRealm("nn.example.test"), conf.ResolveRealm("nn.other.test")},
		fmt.Sprint("/run/tickets/", os.Getuid()): Settings{}.cache(),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestABadConfigurationIsNamed(t *testing.T) {
	for named, want := range map[string]string{"DIR/missing": "there is no file", "DIR/loop": "includes itself", "DIR/typo": "line 2 of"} {
		configure(t, named, map[string]string{"loop": "include DIR/loop", "typo": "[libdefaults]\nrdns false"})
		if _, err := loadConfig(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v", named, err)
		}
	}
}

// resolveKDCs makes the process's resolver a server of the test's, which answers every question with one SRV record.
func resolveKDCs(t *testing.T) {
	server, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() {
		const header, target = 12, "\x03kdc\x04test\x00"
		query := make([]byte, 1500)
		for _, from, err := server.ReadFrom(query); err == nil; _, from, err = server.ReadFrom(query) {
			question := query[header : header+strings.IndexByte(string(query[header:]), 0)+5]
			answer := fmt.Appendf(nil, "%s\x81\x80\x00\x01\x00\x01\x00\x00\x00\x00%s\xc0\x0c\x00\x21\x00\x01\x00\x00\x00\x3c", query[:2], question)
			answer = binary.BigEndian.AppendUint16(answer, uint16(6+len(target)))
			_, _ = server.WriteTo(append(answer, "\x00\x00\x00\x01\x00\x58"+target...), from)
		}
	}()
	usual := net.DefaultResolver
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("udp", server.LocalAddr().String())
	}}
	t.Cleanup(func() {
		net.DefaultResolver = usual
		server.Close()
	})
}

func TestARealmIsFoundByDNSUnlessThatIsOff(t *testing.T) {
	resolveKDCs(t)
	for setting, want := range map[string]string{"": "kdc.test:88", "dns_lookup_kdc = off": "", "dns_fallback = no": ""} {
		configure(t, "DIR/krb5.conf", map[string]string{"krb5.conf": "[libdefaults]\n" + setting})
		conf, err := loadConfig()
		if err != nil {
			t.Fatal(err)
		}
		if _, kdcs, err := conf.GetKDCs("A.TEST", true); kdcs[1] != want {
			t.Errorf("%q: got %v, %v", setting, kdcs, err)
		}
	}
}

func FuzzProfile(f *testing.F) {
	f.Add("[realms]\nA = {\nkdc = a\n}\n}\n{\n[domain_realm]\na = b\n[libdefaults]\npermitted_enctypes = - +aes")
	f.Fuzz(func(t *testing.T, text string) {
		var p profile
		_ = p.parse("krb5.conf", text, func(string) error { return nil })
		for _, realm := range p.realms() {
			if len(realm.KDC) == 0 {
				t.Errorf("%s has no KDC", realm.Realm)
			}
		}
		p.domains()
		encryptionTypes(p.libDefault("permitted_enctypes"))
	})
}
