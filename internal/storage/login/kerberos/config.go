package kerberos

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
)

// loadConfig gives the library just the settings that it acts on. Its own parser
// follows no include, has other defaults than MIT's, and fails on values that
// distributions ship, even for settings that it never uses.
func loadConfig() (*config.Config, error) {
	p, err := readProfile()
	if err != nil {
		return nil, err
	}
	lines := []string{"[libdefaults]"}
	for _, name := range []string{"default_realm", "clockskew", "ticket_lifetime", "renew_lifetime", "udp_preference_limit", "kdc_default_options"} {
		if value := p.libDefault(name); value != "" {
			lines = append(lines, name+" = "+value)
		}
	}
	conf, err := config.NewFromString(strings.Join(lines, "\n"))
	if err != nil {
		return nil, err
	}
	d := &conf.LibDefaults
	d.DNSLookupKDC = p.flag(true, "dns_lookup_kdc", "dns_fallback")
	d.NoAddresses = p.flag(true, "noaddresses")
	d.Canonicalize = p.flag(false, "canonicalize")
	d.Forwardable = p.flag(false, "forwardable")
	d.Proxiable = p.flag(false, "proxiable")
	d.DefaultTktEnctypeIDs = encryptionTypes(p.libDefault("default_tkt_enctypes", "permitted_enctypes"))
	d.DefaultTGSEnctypeIDs = encryptionTypes(p.libDefault("default_tgs_enctypes", "permitted_enctypes"))
	conf.Realms, conf.DomainRealm = p.realms(), p.domains()
	return conf, nil
}

func (p profile) flag(otherwise bool, names ...string) bool {
	switch strings.ToLower(p.libDefault(names...)) {
	case "y", "yes", "true", "t", "1", "on":
		return true
	case "n", "no", "false", "f", "nil", "0", "off":
		return false
	}
	return otherwise
}

// realms leaves out a KDC behind an HTTPS proxy, which the library cannot reach.
func (p profile) realms() (realms []config.Realm) {
	for _, r := range p {
		if len(r.path) != 3 || r.path[0] != "realms" || r.path[2] != "kdc" || strings.Contains(r.value, "://") {
			continue
		}
		address := strings.TrimRight(r.value, " *")
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "88")
		}
		i := slices.IndexFunc(realms, func(realm config.Realm) bool { return realm.Realm == r.path[1] })
		if i < 0 {
			i, realms = len(realms), append(realms, config.Realm{Realm: r.path[1]})
		}
		realms[i].KDC = append(realms[i].KDC, address)
	}
	return realms
}

// domains lets a name with no leading dot cover the hosts under it too, as MIT does.
func (p profile) domains() config.DomainRealm {
	domains := config.DomainRealm{}
	for _, dot := range []string{"", "."} {
		for _, r := range p {
			if len(r.path) == 2 && r.path[0] == "domain_realm" {
				name := dot + strings.ToLower(r.path[1])
				domains[name] = cmp.Or(domains[name], r.value)
			}
		}
	}
	return domains
}

var (
	aes = []int32{etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128}

	encryptionFamilies = map[string][]int32{
		"aes": aes, "rc4": {etypeID.RC4_HMAC}, "des3": {etypeID.DES3_CBC_SHA1_KD}, "default": append(aes, etypeID.RC4_HMAC),
	}
)

// encryptionTypes reads a list such as "DEFAULT -rc4". It returns those that the
// library has, in the order in which keytabs and old servers most often have them too.
func encryptionTypes(list string) []int32 {
	allowed := map[int32]bool{}
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(cmp.Or(list, "default"), ",", " "))) {
		name := strings.TrimLeft(word, "+-")
		for _, id := range append([]int32{etypeID.EtypeSupported(name)}, encryptionFamilies[name]...) {
			allowed[id] = word[0] != '-'
		}
	}
	return slices.DeleteFunc(slices.Concat(encryptionFamilies["default"], encryptionFamilies["des3"]), func(id int32) bool { return !allowed[id] })
}

// defaultCache is default_ccache_name if that is a file, and else where MIT keeps one.
func defaultCache() string {
	p, _ := readProfile() // a login reports what is wrong with it
	uid := strconv.Itoa(os.Getuid())
	expand := strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{USERID}", uid, "%{TEMP}", os.TempDir(), "%{username}", os.Getenv("USER"))
	if path := expand.Replace(strings.TrimPrefix(p.libDefault("default_ccache_name"), "FILE:")); strings.HasPrefix(path, "/") {
		return path
	}
	return fmt.Sprint("/tmp/krb5cc_", uid)
}
