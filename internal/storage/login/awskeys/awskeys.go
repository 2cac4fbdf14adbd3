// Package awskeys finds the user's AWS keys for S3, Glue and signed REST
// catalogs, and finds them again when a server says that they are no longer good.
package awskeys

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"

	"icebergfs/internal/base/fault"
)

// renewalMargin keeps keys from expiring between signing and arrival.
const renewalMargin = time.Minute

// Settings are what properties say about a login. The rest comes from the SDK's chain.
type Settings struct {
	Region, Profile string
	Keys            aws.Credentials // fixed ones
	Role            Role
}

// A Role is assumed with the fixed keys or those of the chain. An empty ARN is no role.
type Role struct{ ARN, Session, ExternalID string }

// JavaRole reads the role under Java's names, which holds for every AWS client.
func JavaRole(get func(names ...string) string) Role {
	return Role{get("client.assume-role.arn"), get("client.assume-role.session-name"), get("client.assume-role.external-id")}
}

// A Chain is the user's keys. It is safe for concurrent use.
type Chain struct {
	Config aws.Config // as first loaded; take keys from Keys, and not from this

	settings Settings
	http     *awshttp.BuildableClient
	provider atomic.Pointer[aws.CredentialsProvider]
	hadKeys  atomic.Bool

	reloading sync.Mutex
	reloaded  time.Time
}

// Load reads the AWS configuration. It makes no request.
func Load(ctx context.Context, settings Settings, client *awshttp.BuildableClient) (c *Chain, err error) {
	c = &Chain{settings: settings, http: client}
	c.Config, err = c.load(ctx)
	if err != nil {
		return nil, fault.Invalid("reading the AWS configuration: %v", err)
	}
	c.provider.Store(&c.Config.Credentials)
	return c, nil
}

func (c *Chain) load(ctx context.Context) (aws.Config, error) {
	renewEarly := func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewalMargin }
	options := []func(*config.LoadOptions) error{
		config.WithRegion(c.settings.Region),
		config.WithSharedConfigProfile(c.settings.Profile),
		config.WithHTTPClient(c.http),
		config.WithLogger(logging.Nop{}),
		config.WithCredentialsCacheOptions(renewEarly),
	}
	if c.settings.Keys.HasKeys() {
		options = append(options, config.WithCredentialsProvider(credentials.StaticCredentialsProvider{Value: c.settings.Keys}))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if role := c.settings.Role; err == nil && role.ARN != "" {
		client := sts.NewFromConfig(loaded, func(o *sts.Options) { o.Region = cmp.Or(o.Region, "us-east-1") })
		loaded.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(client, role.ARN, func(o *stscreds.AssumeRoleOptions) {
			if o.RoleSessionName = cmp.Or(role.Session, "icebergfs"); role.ExternalID != "" {
				o.ExternalID = &role.ExternalID
			}
		}), renewEarly)
	}
	return loaded, err
}

// Keys returns the present keys. If there have never been any, the error is a refusal that ends with remedy.
func (c *Chain) Keys(ctx context.Context, remedy string) (aws.Credentials, error) {
	keys, err := (*c.provider.Load()).Retrieve(ctx)
	if err == nil {
		c.hadKeys.Store(true)
		return keys, nil
	}
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		err = errors.New("the profile's credential_process failed") // the SDK's error can quote its output
	}
	if c.hadKeys.Load() {
		return keys, fault.Transient("renewing the AWS credentials: %v", err)
	}
	if issuerIsDown(err) {
		return keys, fault.Transient("AWS's login did not answer: %v", err)
	}
	return keys, fault.Denied("no AWS credentials: %s (%v)", remedy, err)
}

// issuerIsDown tells an outage of STS, SSO or a container's endpoint from a refusal. The
// instance's own identity is no issuer: away from AWS it never answers, and then there are just no keys.
func issuerIsDown(err error) bool {
	call, wasMade := errors.AsType[*smithy.OperationError](err)
	if wasMade && call.ServiceID == "ec2imds" {
		return false
	}
	if wasMade {
		return issuerIsDown(call.Err) // a role is assumed with keys that another call gets
	}
	return retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}

// Replace reports whether there are other keys than those that a server refused.
//
// The SDK reads ~/.aws/credentials once, while tools such as saml2aws rewrite it
// every hour. So the whole configuration is read again. A refusal that may be
// only a missing right does that less often than one that blames the keys.
func (c *Chain) Replace(ctx context.Context, refused aws.Credentials, blamed bool) bool {
	differs := func(provider aws.CredentialsProvider) bool {
		keys, err := provider.Retrieve(ctx)
		return err == nil && (keys.AccessKeyID != refused.AccessKeyID || keys.SecretAccessKey != refused.SecretAccessKey || keys.SessionToken != refused.SessionToken)
	}
	pause := 10 * time.Second
	if blamed {
		pause = 250 * time.Millisecond
	}
	c.reloading.Lock()
	defer c.reloading.Unlock()
	if differs(*c.provider.Load()) {
		return true
	}
	if time.Since(c.reloaded) < pause {
		return false
	}
	c.reloaded = time.Now()
	loaded, err := c.load(ctx)
	if err != nil || !differs(loaded.Credentials) {
		return false
	}
	c.provider.Store(&loaded.Credentials)
	return true
}
