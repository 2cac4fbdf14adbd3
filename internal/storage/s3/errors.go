package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/retry"
	"icebergfs/internal/storage/objects"
	"icebergfs/internal/storage/remote"
)

// An answer is what a server said in refusing a request. Its status is 0 if it said nothing.
type answer struct {
	status                int
	code, message, region string
	header                http.Header
}

var (
	regionName     = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
	expectedRegion = regexp.MustCompile(`expecting '([^']+)'`)
)

func answerOf(err error) (a answer) {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		a.code, a.message = refusal.ErrorCode(), refusal.ErrorMessage()
	}
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && response.Response != nil && response.Response.Response != nil {
		a.status, a.header = response.Response.StatusCode, response.Response.Header
		a.region = a.header.Get(regionHeader)
	}
	if match := expectedRegion.FindStringSubmatch(a.message); match != nil {
		a.region = match[1]
	}
	if !regionName.MatchString(a.region) {
		a.region = ""
	}
	return a
}

// throttled goes by the code, since servers send these with 400, 403, 429 and 503 alike.
func (a answer) throttled() bool {
	_, known := awsretry.DefaultThrottleErrorCodes[a.code]
	return known || strings.HasPrefix(a.code, "SlowDown") || a.code == "TooManyRequests"
}

func (a answer) transient() bool {
	return a.throttled() || retry.Status(a.status) || slices.Contains([]string{"RequestTimeout", "InternalError", "ServiceUnavailable"}, a.code)
}

func (a answer) refusesKeys() bool {
	if a.transient() {
		return false
	}
	return a.status == http.StatusForbidden || a.status == http.StatusUnauthorized ||
		slices.Contains([]string{"ExpiredToken", "InvalidToken", "InvalidTokenId", "TokenRefreshRequired"}, a.code)
}

// explain gives an error its kind, and says what to change.
func (c *call) explain(err error, a answer) error {
	if a.status < http.StatusMultipleChoices {
		return c.explainSilence(err, a)
	}
	said := objects.Scrub(strings.TrimSuffix(fmt.Sprintf("%d %s: %s", a.status, a.code, a.message), ": "), c.secrets())
	switch {
	case a.asksForHosts():
		return fmt.Errorf("%s: %s answered %s (set s3.force-virtual-addressing=true)", c.uri, c.server(), said)
	case a.code == "NoSuchBucket":
		return fault.NotFound("%s: %s has no bucket %q: check its name and s3.endpoint", c.uri, c.server(), c.bucket)
	case a.code == "NoSuchKey":
		return fault.NotFound("%s: no such file", c.uri)
	case a.status == http.StatusNotFound:
		return fault.NotFound("%s: %s answered %s: check the path and s3.endpoint", c.uri, c.server(), said)
	case a.status == http.StatusPreconditionFailed:
		return remote.Changed(c.uri)
	case a.refusesKeys():
		return fault.Denied("%s: %s answered %s (%s)", c.uri, c.server(), said, c.remedy(a))
	case a.transient():
		return retry.Answer(fmt.Errorf("%s: %s answered %s", c.uri, c.server(), said), a.status, a.header, a.throttled())
	}
	return fmt.Errorf("%s: %s answered %s (check s3.endpoint, s3.region and s3.force-virtual-addressing)", c.uri, c.server(), said)
}

func (c *call) remedy(a answer) string {
	switch {
	case a.code == "RequestTimeTooSkewed":
		return "set this machine's clock"
	case a.code == "InvalidObjectState":
		return "restore the object from its archive"
	case strings.Contains(a.message, "kms:Decrypt"):
		return "the credentials need kms:Decrypt on the object's key"
	case c.settings.anonymous:
		return "the request was anonymous: unset s3.anonymous"
	case c.signer != nil:
		return "the catalog signed the request; to use your own keys, set s3.remote-signing-enabled=false"
	case c.settings.keysVended:
		return "these are the keys that the catalog vended, also after renewal"
	case a.code == "AccessDenied":
		return "the credentials need s3:GetObject and s3:ListBucket here, and a requester-pays bucket needs s3.requester-pays=true"
	}
	return "check s3.access-key-id, s3.secret-access-key and s3.session-token, or the AWS profile or variables in use"
}

func (c *call) explainSilence(err error, a answer) error {
	if unsent, wasTried := errors.AsType[*smithyhttp.RequestSendError](err); wasTried {
		return objects.Unanswered(c.uri, c.server(), c.endpointSetting(), unsent.Err, c.secrets())
	}
	cause := objects.Scrub(err.Error(), c.secrets())
	if a.status != 0 { // a listing cut short
		return fault.Transient("%s: %s", c.uri, cause)
	}
	return fmt.Errorf("%s: %s", c.uri, cause)
}

func (c *call) server() string { return cmp.Or(c.endpoint, "S3") }

// endpointSetting says who chose the server.
func (c *call) endpointSetting() string {
	switch {
	case c.client != c.preferred:
		return "s3.endpoint; the catalog's own, " + c.preferred.endpoint + ", did not answer"
	case c.settings.virtualHosts && c.endpoint != "":
		return "s3.endpoint, and s3.force-virtual-addressing, which puts the bucket in its host name"
	case c.settings.endpoint != c.settings.ownEndpoint:
		return "the s3.endpoint that the catalog set; one of your own is used if that does not answer"
	case c.endpoint == "":
		return "s3.endpoint and s3.region"
	}
	return "s3.endpoint"
}

func (c *call) secrets() []string {
	secrets := []string{c.settings.keys.SecretAccessKey, c.settings.keys.SessionToken}
	if c.signature != nil {
		secrets = append(secrets, c.signature.Header.Get("Authorization"), c.signature.Header.Get("X-Amz-Security-Token"))
	}
	return secrets
}
