package webapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"net/http"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/catalog/settings"
	"icebergfs/internal/storage/login"
	"icebergfs/internal/storage/login/awskeys"
	"icebergfs/internal/storage/login/trust"
)

// A Signer signs requests with AWS Signature Version 4.
type Signer struct {
	*awskeys.Chain
	service string
	signer  *v4.Signer
}

// NewSigner takes the region from regionKey and the keys from the properties
// under prefix, then both from those under "client.", then from the SDK's chain.
func NewSigner(ctx context.Context, service string, p settings.Properties, prefix, regionKey string) (*Signer, error) {
	get := func(name string) string { return p.First(prefix+name, "client."+name) }
	if err := login.AWS.Check(p); err != nil {
		return nil, err
	}
	own := awskeys.Settings{
		Region: p.First(regionKey, "client.region", "client.assume-role.region"), Profile: get("profile-name"), Role: awskeys.JavaRole(p.First),
		Keys: aws.Credentials{AccessKeyID: get("access-key-id"), SecretAccessKey: get("secret-access-key"), SessionToken: get("session-token")},
	}
	if !own.Keys.HasKeys() && cmp.Or(own.Keys.AccessKeyID, own.Keys.SecretAccessKey) != "" {
		return nil, fault.Invalid("%[1]saccess-key-id and %[1]ssecret-access-key must be set together", prefix)
	}
	chain, err := awskeys.Load(ctx, own, awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.TLSClientConfig = &tls.Config{RootCAs: trust.Roots(p["ssl.cabundle"])}
	}))
	if err != nil {
		return nil, err
	}
	if chain.Config.Region == "" {
		return nil, fault.Invalid("the catalog needs an AWS region: set %s or AWS_REGION", regionKey)
	}
	return &Signer{chain, service, v4.NewSigner()}, nil
}

// Authorities returns those that AWS's clients trust, with AWS_CA_BUNDLE or the profile's ca_bundle. Nil is the system's.
func (s *Signer) Authorities() *x509.CertPool {
	return s.Config.HTTPClient.(*awshttp.BuildableClient).GetTransport().TLSClientConfig.RootCAs
}

func (s *Signer) sign(request *http.Request, body []byte) (aws.Credentials, error) {
	keys, err := s.Keys(request.Context(), "the catalog needs AWS_PROFILE, or client.access-key-id and client.secret-access-key")
	if err != nil {
		return keys, err
	}
	// Iceberg's clients move a bearer token aside to make room for the signature.
	if bearer := request.Header.Get("Authorization"); bearer != "" {
		request.Header.Set("Original-Authorization", bearer)
	}
	sum := sha256.Sum256(body)
	hash := hex.EncodeToString(sum[:])
	request.Header.Set("X-Amz-Content-Sha256", hash)
	return keys, s.signer.SignHTTP(request.Context(), keys, request, hash, s.service, s.Config.Region, time.Now())
}

// BlamesKeys reports whether an AWS service refused the keys themselves, and not what they may do.
func (r *Response) BlamesKeys() bool {
	if r.Status < http.StatusBadRequest {
		return false
	}
	kind, _ := r.Problem()
	return slices.Contains([]string{"ExpiredTokenException", "ExpiredToken", "UnrecognizedClientException", "InvalidSignatureException", "InvalidClientTokenId"}, kind)
}
