package bearer

import (
	"cmp"
	"strings"
)

// GoogleOf reads auth.google.*, as PyIceberg and as Java spell it. An environment
// variable can spell a key only with hyphens.
func GoogleOf(p map[string]string) Google {
	return Google{
		File:   cmp.Or(p["auth.google.credentials_path"], p["auth.google.credentials-path"], p["gcp.auth.credentials-path"]),
		JSON:   p["gcp.auth.credentials-json"],
		Scopes: cmp.Or(p["auth.google.scopes"], p["gcp.auth.scopes"]),
	}
}

// EntraOf reads auth.entra.*.
func EntraOf(p map[string]string) Entra {
	get := func(name string) string {
		return cmp.Or(p["auth.entra."+name], p["auth.entra."+strings.ReplaceAll(name, "_", "-")])
	}
	return Entra{get("tenant_id"), get("client_id"), get("client_secret"), get("managed_identity_client_id"), get("scopes")}
}
