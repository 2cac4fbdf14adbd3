package s3server

import (
	"cmp"
	"crypto/subtle"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/encoding/httpbinding"

	"icebergfs/internal/process/keys"
)

// Region is the one that the server reports. It takes a signature for any.
const Region = "us-east-1"

// These are S3's own.
const (
	algorithm       = "AWS4-HMAC-SHA256"
	amzTime         = "20060102T150405Z"
	unsignedPayload = "UNSIGNED-PAYLOAD"
	emptyPayload    = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	maxSkew         = 15 * time.Minute
	maxLifeSeconds  = 7 * 24 * 60 * 60
)

// A claim is what a request says about its own signature.
type claim struct {
	keyID, region string
	headers       []string // those that are signed, in lower case
	payload       string
	signature     string
	at            time.Time

	presigned bool
	life      time.Duration // of a presigned URL
}

func isSigned(r *http.Request, query url.Values) bool {
	return r.Header.Get("Authorization") != "" || query.Has("X-Amz-Signature") || query.Has("Signature")
}

func parseClaim(r *http.Request, query url.Values) (c claim, err error) {
	var scheme, credential, headers, date string
	if c.presigned = r.Header.Get("Authorization") == ""; c.presigned {
		scheme, credential, headers = query.Get("X-Amz-Algorithm"), query.Get("X-Amz-Credential"), query.Get("X-Amz-SignedHeaders")
		c.signature, c.payload, date = query.Get("X-Amz-Signature"), unsignedPayload, query.Get("X-Amz-Date")
	} else {
		var rest string
		scheme, rest, _ = strings.Cut(r.Header.Get("Authorization"), " ")
		fields := map[string]string{}
		for field := range strings.SplitSeq(rest, ",") {
			name, value, _ := strings.Cut(strings.TrimSpace(field), "=")
			fields[name] = value
		}
		credential, headers, c.signature = fields["Credential"], fields["SignedHeaders"], fields["Signature"]
		c.payload, date = cmp.Or(r.Header.Get("X-Amz-Content-Sha256"), emptyPayload), r.Header.Get("X-Amz-Date")
	}
	if scheme != algorithm {
		return c, invalidRequest.because("sign with %s, which boto3 calls signature_version='s3v4'", algorithm)
	}
	if c.at, err = time.Parse(amzTime, date); err != nil {
		return c, accessDenied.because("the request has no valid X-Amz-Date")
	}
	scope := strings.Split(credential, "/")
	if len(scope) != 5 || scope[1] != date[:8] || scope[3] != "s3" || scope[4] != "aws4_request" {
		return c, malformedSignature.because("the credential must be <key id>/%s/<region>/s3/aws4_request", date[:8])
	}
	c.keyID, c.region, c.headers = scope[0], scope[2], strings.Split(headers, ";")
	if !slices.Contains(c.headers, "host") {
		return c, malformedSignature.because("the Host header must be signed")
	}
	if c.presigned {
		seconds, err := strconv.Atoi(query.Get("X-Amz-Expires"))
		if err != nil || seconds < 1 || seconds > maxLifeSeconds {
			return c, malformedPresignature.because("X-Amz-Expires must be from 1 to %d seconds", maxLifeSeconds)
		}
		c.life = time.Duration(seconds) * time.Second
	}
	return c, nil
}

// verify signs the request again, and compares. The log names a key that was misused, so that is returned with the error.
func verify(ring keys.Ring, r *http.Request, query url.Values, now time.Time) (keys.Key, error) {
	c, err := parseClaim(r, query)
	if err != nil {
		return keys.Key{}, err
	}
	key, ok := ring(c.keyID)
	if !ok {
		return keys.Key{}, invalidAccessKeyID.because("this server has no key of that id")
	}
	return key, c.check(key, r, query, now)
}

func (c claim) check(key keys.Key, r *http.Request, query url.Values, now time.Time) error {
	switch age := now.Sub(c.at); {
	case c.presigned && age > c.life:
		return accessDenied.because("the presigned URL expired at %s", isoTime(c.at.Add(c.life)))
	case age < -maxSkew || !c.presigned && age > maxSkew:
		return timeTooSkewed.because("the request was signed at %s, and it is now %s", isoTime(c.at), isoTime(now))
	}
	// Clients sign either the standard spelling of the path, or the one that they send.
	for _, path := range []string{httpbinding.EscapePath(r.URL.Path, false), r.URL.EscapedPath()} {
		want, err := c.sign(key, r, path, query)
		if err != nil || subtle.ConstantTimeCompare([]byte(want), []byte(c.signature)) == 1 {
			return err
		}
	}
	return wrongSignature.because("the signature is wrong: check the secret key")
}

func (c claim) sign(key keys.Key, r *http.Request, path string, query url.Values) (string, error) {
	if c.presigned {
		query = maps.Clone(query)
		query.Del("X-Amz-Signature")
	}
	signed := &http.Request{Method: r.Method, Host: r.Host, URL: &url.URL{Opaque: "//host" + path, RawQuery: query.Encode()}, Header: http.Header{}}
	for _, name := range c.headers {
		// The signer adds these two. Names in lower case get past its list of those that it never signs.
		if name != "host" && (name != "x-amz-date" || c.presigned) {
			signed.Header[name] = r.Header.Values(name)
		}
	}
	// A shared signer would keep a derived key for every region that callers name.
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping, o.DisableHeaderHoisting = true, true })
	credentials := aws.Credentials{AccessKeyID: key.ID, SecretAccessKey: key.Secret}
	var text string
	var err error
	if c.presigned {
		text, _, err = signer.PresignHTTP(r.Context(), credentials, signed, c.payload, "s3", c.region, c.at)
	} else {
		err = signer.SignHTTP(r.Context(), credentials, signed, c.payload, "s3", c.region, c.at)
		text = signed.Header.Get("Authorization")
	}
	return text[strings.LastIndexByte(text, '=')+1:], err // both forms end in the signature
}
