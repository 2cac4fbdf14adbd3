package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/storage"
	"icebergfs/internal/storage/objects"
)

const missingKeys = "set s3.access-key-id and s3.secret-access-key, AWS_PROFILE, or s3.anonymous=true for a public bucket"

// A call is one request's object, client and credentials.
type call struct {
	*client
	preferred        *client // the one that the settings name; client differs if that is bypassed
	uri, bucket, key string
	accessPoint      string // an ARN to use in place of the bucket, or ""
	settings         settings
	vended           map[string]string

	fromChain bool           // settings.keys are the SDK's
	signer    storage.Signer // nil unless the catalog signs
	byHost    bool           // put the bucket in the host, whatever the settings say
	region    string         // as the request was sent
	signature *storage.Signature
	stale     *storage.Signature // refused a moment ago
}

var accessPointPath = regexp.MustCompile(`^(arn:[a-z-]+:s3:[a-z0-9-]*:[0-9]+:accesspoint[/:][a-z0-9.-]+)/?(.*)$`)

func (b *backend) prepare(ctx context.Context, uri string, refused map[string]string) (*call, error) {
	_, path, _ := strings.Cut(uri, "://")
	c := &call{uri: uri}
	if match := accessPointPath.FindStringSubmatch(path); match != nil {
		c.bucket, c.accessPoint, c.key = match[1], match[1], match[2]
	} else if c.bucket, c.key, _ = strings.Cut(path, "/"); c.bucket == "" || strings.ContainsAny(c.bucket, ":@?#\\") {
		return nil, fault.Invalid("%s: an S3 location is s3://bucket/path; keys and the endpoint go in properties", storage.Redact(uri))
	}
	if err := b.configure(ctx, c, refused); err != nil {
		return nil, fmt.Errorf("%s: %w", uri, err)
	}
	return c, nil
}

func (b *backend) configure(ctx context.Context, c *call, refused map[string]string) error {
	properties, err := objects.SettingsFor(ctx, b.access, c.uri, refused)
	if err != nil {
		return err
	}
	c.vended = properties.Vended
	c.accessPoint = cmp.Or(c.accessPoint, properties.Get("s3.access-points."+c.bucket))
	if c.settings, err = readSettings(properties); err != nil {
		return err
	}
	if c.preferred, err = b.clients.get(ctx, c.settings.connection); err != nil {
		return err
	}
	if c.client = c.preferred; c.mayBypass() && c.preferred.bypassed.Load() {
		own := c.settings.connection
		own.endpoint = c.settings.ownEndpoint
		c.client, err = b.clients.get(ctx, own)
	}
	if c.settings.signsRemotely && !b.ownKeysServe.Load() {
		c.signer = b.access.Signer
	}
	return err
}

func (c *call) mayBypass() bool {
	return c.settings.ownEndpoint != "" && c.settings.ownEndpoint != c.settings.endpoint && !c.preferred.answered.Load()
}

// borrowKeys takes keys from the SDK's chain, if nothing else lets the request in.
func (c *call) borrowKeys(ctx context.Context) (err error) {
	if c.fromChain = c.signer == nil && !c.settings.anonymous && !c.settings.keys.HasKeys(); !c.fromChain {
		return nil
	}
	remedy := missingKeys
	if c.settings.signsRemotely {
		remedy = "remote signing (s3.signer) needs a REST catalog; without one, " + remedy
	}
	if c.settings.keys, err = c.chain.Keys(ctx, remedy); err != nil {
		return fmt.Errorf("%s: %w", c.uri, err)
	}
	return nil
}

// send makes a request. It makes it again at once, but only once for each cause,
// if the bucket is in another region, if the catalog's endpoint is silent and the
// user has another, or if the credentials were refused and there are newer ones.
func (b *backend) send(ctx context.Context, uri string, request func(*call) error) error {
	var refused call
	for redirected, rerouted, renewed := false, false, false; ; {
		c, err := b.prepare(ctx, uri, refused.vended)
		if err == nil {
			err = c.borrowKeys(ctx)
		}
		if err != nil {
			return err
		}
		c.stale, refused = refused.signature, call{}
		err = c.inEitherStyle(request)
		if unsigned, ok := errors.AsType[signerError](err); ok {
			return b.sendWithOwnKeys(ctx, c, request, fmt.Errorf("%s: %w", uri, unsigned.error))
		}
		a := answerOf(err)
		if err == nil || a.status != 0 {
			c.answered.Store(true)
		}
		switch {
		case err == nil:
			return nil
		case a.status == 0 && !rerouted && c.mayBypass() && !c.answered.Load():
			c.preferred.bypassed.Store(c.client == c.preferred)
			if rerouted = true; ctx.Err() != nil || c.client != c.preferred {
				return c.explain(err, a)
			}
		case a.region != "" && !redirected && (a.status/100 == 3 || a.status == http.StatusBadRequest) && !a.refusesKeys():
			c.regions.Store(c.bucket, a.region)
			redirected = true
		case !a.refusesKeys() || renewed:
			return c.explain(err, a)
		case c.signer != nil:
			renewed, refused.signature = true, c.signature
		case c.fromChain && (b.ownKeysServe.Swap(false) || c.chain.Replace(ctx, c.settings.keys, a.code != "AccessDenied")):
			renewed = true
		case c.vended != nil:
			renewed, refused.vended = true, c.vended
		default:
			return c.explain(err, a)
		}
	}
}

// sendWithOwnKeys lets keys from the SDK's chain stand in for a signer that has
// failed. If there are none, or S3 refuses them, the signer's error is the one to report.
func (b *backend) sendWithOwnKeys(ctx context.Context, c *call, request func(*call) error, signerErr error) error {
	search, cancel := context.WithTimeout(ctx, time.Second) // off AWS, the chain ends in a long wait
	defer cancel()
	if c.signer = nil; c.borrowKeys(search) != nil {
		return signerErr
	}
	if err := request(c); err != nil {
		if err = c.explain(err, answerOf(err)); errors.Is(err, fs.ErrPermission) {
			return signerErr
		}
		return err
	}
	b.ownKeysServe.Store(true)
	return nil
}

// target is the bucket, or the access point that stands for it.
func (c *call) target() *string { return new(cmp.Or(c.accessPoint, c.bucket)) }

func (c *call) payer() types.RequestPayer {
	if c.settings.requesterPays {
		return types.RequestPayerRequester
	}
	return ""
}

func (c *call) options(o *s3.Options) {
	if region, ok := c.regions.Load(c.bucket); ok {
		o.Region = region.(string)
	}
	c.region, o.HTTPClient = o.Region, c
	o.UsePathStyle = o.UsePathStyle && !c.byHost && !arn.IsARN(c.accessPoint)
	o.Credentials = credentials.StaticCredentialsProvider{Value: c.settings.keys}
	if c.settings.anonymous || c.signer != nil {
		o.Credentials = nil
	}
}

func (b *backend) Describe(ctx context.Context, uri string) (string, error) {
	c, err := b.prepare(ctx, uri, nil)
	if err == nil {
		err = c.borrowKeys(ctx)
	}
	if err != nil {
		return "", err
	}
	with := "the keys in s3.access-key-id or client.access-key-id"
	switch {
	case c.settings.anonymous:
		with = "no credentials"
	case c.signer != nil:
		with = "requests that the catalog signs"
	case c.settings.keysVended:
		with = "keys that the catalog vended"
	case c.settings.login.Role.ARN != "":
		with = "the role " + c.settings.login.Role.ARN
	case c.fromChain:
		with = "keys from the AWS SDK's chain (" + c.settings.keys.Source + ")"
	}
	return fmt.Sprintf("%s in %s, with %s", c.server(), c.Options().Region, with), nil
}
