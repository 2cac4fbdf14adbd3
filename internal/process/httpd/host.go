package httpd

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"icebergfs/internal/base/fault"
)

// CheckHost fails unless the request names the server by an address, as localhost, or by that name.
// A web page can point a name of its own at this address, and then Host gives it away. Under TLS the certificate does.
func CheckHost(r *http.Request, name string) error {
	host := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil || r.TLS != nil || strings.EqualFold(host, "localhost") || strings.EqualFold(host, name) {
		return nil
	}
	return fault.Denied("name this server by its address or as --listen does, and not as %q", host)
}
