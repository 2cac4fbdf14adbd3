package webapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsretry "github.com/aws/aws-sdk-go-v2/aws/retry"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/retry"
)

// StatusTokenExpired is Iceberg's own status for an expired token.
const StatusTokenExpired = 419

// A Response is a server's whole answer.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	call    string
	sent    http.Header
	secrets []string
	keys    aws.Credentials // that signed the request
}

// Decode reads a successful response as JSON, and returns Err for any other.
func (r *Response) Decode(into any) error {
	if err := r.Err(); err != nil {
		return err
	}
	if err := json.Unmarshal(r.Body, into); err != nil {
		return fault.Corrupt("%s: the response is not a catalog's JSON: %v", r.call, err)
	}
	return nil
}

// Err returns nil for a success, and else an error of the status's kind.
func (r *Response) Err() error {
	switch {
	case r.Status/100 == 2:
		return nil
	case r.transient():
		return retry.Answer(errors.New(r.Explain()), r.Status, r.Header, r.throttled())
	case r.Status == http.StatusNotFound:
		return fault.NotFound("%s", r.Explain())
	case r.Status == http.StatusUnauthorized, r.Status == http.StatusForbidden, r.Status == StatusTokenExpired:
		return fault.Denied("%s", r.Explain())
	}
	return fmt.Errorf("%s", r.Explain())
}

var badToken = regexp.MustCompile(`(?i)\b(token|jwt)\b.*\b(expired|invalid)\b|\b(expired|invalid)\b.*\b(token|jwt)\b`)

// BlamesToken reports whether the server refused the login itself, and not what it
// may do. Databricks and AWS say so with a 403, which only their words tell apart.
func (r *Response) BlamesToken() bool {
	if r.Status == http.StatusForbidden {
		_, message := r.Problem()
		return badToken.MatchString(message)
	}
	return r.Status == http.StatusUnauthorized || r.Status == StatusTokenExpired
}

// Explain names the call and gives the server's reason, on one line.
func (r *Response) Explain() string {
	kind, message := r.Problem()
	if target, err := url.Parse(r.Header.Get("Location")); err == nil && target.Host != "" {
		kind, message = "redirected to another server", printable(target)
	}
	parts := []string{r.call, strings.TrimSpace(fmt.Sprint(r.Status, " ", http.StatusText(r.Status))), r.scrub(kind), r.scrub(message)}
	text := strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
	for _, cure := range cures {
		if strings.Contains(strings.ToLower(kind+" "+message), cure.words) {
			return text + " (" + cure.advice + ")"
		}
	}
	return text
}

// cures are for refusals whose words name something that a user knows under another name.
var cures = []struct{ words, advice string }{
	{"x-iceberg-access-delegation", "that is the property header.X-Iceberg-Access-Delegation; if it is unset, both ways are tried"},
	{"quota project", "set header.x-goog-user-project to your project"},
	{"x-goog-user-project", "set header.x-goog-user-project to your project"},
	{"missing authentication token", "for AWS, set rest.sigv4-enabled=true, rest.signing-name and rest.signing-region"},
	{"missingorinvalidrealm", "set header.Polaris-Realm"},
}

// Problem returns the error's type and message, in Iceberg's, OAuth's or AWS's form.
func (r *Response) Problem() (kind, message string) {
	var body struct {
		Error       json.RawMessage
		Description string `json:"error_description"`
		AWSType     string `json:"__type"`
		Message     string
	}
	var nested struct{ Type, Message string }
	var oauthKind string
	// Whatever does not decode stays empty: an error page need not be JSON.
	_ = json.Unmarshal(r.Body, &body)
	_ = json.Unmarshal(body.Error, &nested)
	_ = json.Unmarshal(body.Error, &oauthKind)
	awsKind, _, _ := strings.Cut(cmp.Or(body.AWSType, r.Header.Get("X-Amzn-Errortype")), ":")
	awsKind = awsKind[strings.LastIndexByte(awsKind, '#')+1:]
	return cmp.Or(nested.Type, oauthKind, awsKind), cmp.Or(nested.Message, body.Description, body.Message)
}

// AWS answers almost every failure with 400, so its own codes tell what may pass.
func (r *Response) transient() bool {
	if r.Status < http.StatusBadRequest {
		return false
	}
	kind, _ := r.Problem()
	if kind == "NotSupportedException" || kind == "UnsupportedOperationException" { // Java's servers may send these as 500
		return false
	}
	return retry.Status(r.Status) || r.throttled() ||
		slices.Contains([]string{"OperationTimeoutException", "InternalServiceException", "FederationSourceRetryableException", "RequestTimeoutException"}, kind)
}

func (r *Response) throttled() bool {
	kind, _ := r.Problem()
	_, known := awsretry.DefaultThrottleErrorCodes[kind]
	return known
}

// scrub makes a server's words fit for a log. Some repeat the secret that they refuse.
func (r *Response) scrub(text string) string {
	const maxLength, minSecret = 400, 4
	_, token, _ := strings.Cut(r.sent.Get("Authorization"), " ")
	_, relocated, _ := strings.Cut(r.sent.Get("Original-Authorization"), " ")
	for _, secret := range append([]string{token, relocated, r.sent.Get("X-Amz-Security-Token")}, r.secrets...) {
		if len(secret) >= minSecret {
			text = strings.NewReplacer(secret, "xxxxx", url.QueryEscape(secret), "xxxxx").Replace(text)
		}
	}
	if len(text) > maxLength {
		text = text[:maxLength] + "..."
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, text)
}
