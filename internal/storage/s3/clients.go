package s3

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"

	"icebergfs/internal/storage"
	"icebergfs/internal/storage/login/awskeys"
	"icebergfs/internal/storage/objects"
)

// Clients holds the SDK's clients, each made on first use and shared by every
// table with the same settings. The zero Clients is ready for use.
type Clients struct {
	mu   sync.Mutex
	made map[connection]*client
}

type client struct {
	*s3.Client
	http     *http.Client
	chain    *awskeys.Chain
	endpoint string   // without any password; empty for AWS itself
	regions  sync.Map // of the buckets that lie outside the configured region

	// A catalog often names an endpoint that only its own network knows. If that
	// one is silent and has never answered, the user's own is tried in its place.
	answered, bypassed atomic.Bool

	// What the server has been seen to take, where no property says. See hosts.go.
	takesPaths, needsHosts atomic.Bool
}

func (cs *Clients) get(ctx context.Context, c connection) (*client, error) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if cs.made[c] == nil {
		made, err := newClient(ctx, c)
		if err != nil {
			return nil, err
		}
		if cs.made == nil {
			cs.made = map[connection]*client{}
		}
		cs.made[c] = made
	}
	return cs.made[c], nil
}

// Close drops the idle connections.
func (cs *Clients) Close() {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	for _, c := range cs.made {
		c.http.CloseIdleConnections()
	}
}

func newClient(ctx context.Context, c connection) (*client, error) {
	chain, err := awskeys.Load(ctx, c.login, httpClient(c))
	if err != nil {
		return nil, err
	}
	made := &client{chain: chain, http: &http.Client{
		// The configuration has added AWS_CA_BUNDLE to the transport.
		Transport:     chain.Config.HTTPClient.(*awshttp.BuildableClient).GetTransport(),
		CheckRedirect: objects.NoRedirects,
	}}
	made.Client = s3.NewFromConfig(chain.Config, func(o *s3.Options) {
		if c.endpoint != "" {
			o.BaseEndpoint = &c.endpoint
		}
		made.endpoint = storage.Redact(aws.ToString(o.BaseEndpoint))
		o.Region = cmp.Or(o.Region, "us-east-1")
		o.UsePathStyle = made.endpoint != "" && !c.virtualHosts
		o.UseARNRegion = true
		o.Retryer = aws.NopRetryer{} // package remote retries, and sees the bodies too
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.APIOptions = append(o.APIOptions, leaveEncodingUnsigned)
	})
	return made, nil
}

// leaveEncodingUnsigned stops the SDK from setting Accept-Encoding, which it would
// sign. Cloudflare and Google rewrite that header. call.Do sets it afterwards.
func leaveEncodingUnsigned(stack *middleware.Stack) error {
	_, _ = stack.Finalize.Remove("DisableAcceptEncodingGzip") // it is no error if an operation has none
	return nil
}

func httpClient(c connection) *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = cmp.Or(c.connectTimeout, d.Timeout) }).
		WithTransportOptions(func(t *http.Transport) {
			objects.Tune(t, c.bundle)
			if c.proxy != "" {
				t.Proxy = func(*http.Request) (*url.URL, error) { return url.Parse(c.proxy) }
			}
		})
}
