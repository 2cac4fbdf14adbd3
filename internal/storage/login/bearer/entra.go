package bearer

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"

	"icebergfs/internal/base/fault"
)

// retryDelay is the first of the library's three pauses. Its own make ten seconds, longer than storage waits.
const retryDelay = 100 * time.Millisecond

// Entra is a login to Microsoft Entra ID: as an application with a secret, as a
// managed identity, or else with Azure's default chain.
type Entra struct {
	Tenant, Client, Secret string
	ManagedIdentity        string // a client id
	Scopes                 string // with commas between; the default is Azure Storage
}

// Fetch logs in anew, since the library would give a refused token out again.
func (e Entra) Fetch(ctx context.Context) (Token, error) {
	issuer := new(issuerWatch)
	credential, err := e.credential(azcore.ClientOptions{Transport: issuer.client(), Retry: policy.RetryOptions{RetryDelay: retryDelay}})
	if err != nil {
		return Token{}, fault.Invalid("%s needs a tenant id, a client id and a client secret: %s", e, oneLine(err))
	}
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: splitScopes(cmp.Or(e.Scopes, "https://storage.azure.com/.default"))})
	if err == nil {
		return Token{token.Token, token.ExpiresOn}, nil
	}
	reason := strings.ReplaceAll(oneLine(err), "----", "")
	if e.Secret != "" {
		reason = strings.ReplaceAll(reason, e.Secret, "xxxxx")
	}
	// Away from Azure the default chain also gets no answer, from the machine's own identity, but that is another error.
	if _, wasTried := errors.AsType[*azidentity.AuthenticationFailedError](err); wasTried && issuer.isDown() || ctx.Err() != nil {
		return Token{}, fault.Transient("Entra did not answer: %s", reason)
	}
	return Token{}, fault.Denied("no Entra token for %s: check the tenant id, client id and secret, or run `az login` (%s)", e, reason)
}

func (e Entra) credential(options azcore.ClientOptions) (azcore.TokenCredential, error) {
	// An authority that the user names may be a private one, which Microsoft's public one does not know.
	private := os.Getenv("AZURE_AUTHORITY_HOST") != ""
	switch {
	case e.Secret+e.Client != "":
		return azidentity.NewClientSecretCredential(e.Tenant, e.Client, e.Secret, &azidentity.ClientSecretCredentialOptions{ClientOptions: options, DisableInstanceDiscovery: private})
	case e.ManagedIdentity != "":
		return azidentity.NewManagedIdentityCredential(&azidentity.ManagedIdentityCredentialOptions{ClientOptions: options, ID: azidentity.ClientID(e.ManagedIdentity)})
	}
	return azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{ClientOptions: options, TenantID: e.Tenant, DisableInstanceDiscovery: private})
}

func (e Entra) String() string {
	switch {
	case e.Secret+e.Client != "":
		return "the Entra application " + e.Client
	case e.ManagedIdentity != "":
		return "the managed identity " + e.ManagedIdentity
	}
	return "Azure's default credential chain"
}
