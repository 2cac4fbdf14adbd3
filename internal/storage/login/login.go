// Package login refuses the properties that would have another client read as
// someone else, and that icebergfs cannot follow. To ignore one would be to read
// with the wrong rights. The subpackages are the logins that it does have.
package login

import (
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
)

// Unfollowed are such properties for one kind of login. They are checked when that login is about to be used.
type Unfollowed []rule

type rule struct {
	prefix   string   // of the property's name
	except   []string // endings of names under the prefix that are followed, or change nothing
	harmless []string // endings of values, in lower case, that ask for what is done anyway
	instead  string
}

const (
	awsChain   = "set keys, a profile or client.assume-role.arn"
	entraChain = "set tenant_id with client_id and client_secret, or managed_identity_client_id, under auth.entra"
)

// The kinds of login.
var (
	AWS = Unfollowed{
		{prefix: "client.credentials-provider", harmless: []string{".defaultcredentialsprovider"}, instead: awsChain},
		{prefix: "client.factory", harmless: []string{".assumeroleawsclientfactory", "defaultawsclientfactory"}, instead: awsChain},
		{prefix: "client.assume-role.tags.", instead: "assume the role with its tags by other means, and give those keys"},
		{prefix: "glue.lakeformation-enabled", harmless: []string{"false"}, instead: "use Glue's REST endpoint, which vends Lake Formation's credentials"},
	}
	S3 = Unfollowed{
		{prefix: "s3.client-factory-impl", harmless: []string{".defaults3fileioawsclientfactory"}, instead: awsChain},
		{prefix: "s3.access-grants.enabled", harmless: []string{"false"}, instead: "get keys with `aws s3control get-data-access`"},
	}
	GCS = Unfollowed{
		{prefix: "gcs.impersonate.service-account", instead: "run `gcloud auth application-default login --impersonate-service-account`"},
	}
	Azure = Unfollowed{
		{prefix: "adls.token-credential-provider", instead: entraChain},
		{prefix: "adls.credential", instead: "set adls.account-key, adls.sas-token or adls.token"},
		{prefix: "adls.client-id", instead: "set adls.client-secret too, or auth.entra.managed_identity_client_id"},
	}
	Entra = Unfollowed{
		{prefix: "auth.entra.", except: []string{".tenant-id", ".client-id", ".client-secret", ".managed-identity-client-id", ".scopes", "-timeout"}, instead: entraChain},
	}
	GoogleCatalog = Unfollowed{
		{prefix: "auth.google.", except: []string{".credentials-path", ".scopes"}, instead: "set auth.google.credentials_path"},
		{prefix: "gcp.auth.", except: []string{".credentials-path", ".credentials-json", ".scopes"}, instead: "set gcp.auth.credentials-path"},
	}
	Catalog = Unfollowed{
		{prefix: "urn:ietf:params:oauth:token-type:", instead: "exchange that token by other means, and set token"},
		{prefix: "rest.auth.sigv4.delegate-auth-type", harmless: []string{"oauth2", "none"}, instead: "set auth.type to that, and rest.sigv4-enabled=true"},
	}
)

// Check returns the refusal of the first such property that it finds set.
func (u Unfollowed) Check(layers ...map[string]string) error {
	for _, properties := range layers {
		for name, value := range properties {
			for _, r := range u {
				// An environment variable can spell a name only with hyphens.
				if value != "" && strings.HasPrefix(name, r.prefix) &&
					!endsInAny(strings.ReplaceAll(name, "_", "-"), r.except) && !endsInAny(strings.ToLower(value), r.harmless) {
					return fault.Unsupported("%s changes whose rights are used, and icebergfs cannot follow it. Unset it, and %s", name, r.instead)
				}
			}
		}
	}
	return nil
}

func endsInAny(text string, endings []string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(text, ending) })
}
