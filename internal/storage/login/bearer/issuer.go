package bearer

import (
	"crypto/tls"
	"errors"
	"net/http"
	"sync/atomic"

	"icebergfs/internal/base/retry"
)

// An issuerWatch tells an outage of a token's issuer from a refusal. The clouds'
// libraries often keep only the text of an error, so it looks at the requests themselves.
type issuerWatch struct{ down atomic.Bool }

func (w *issuerWatch) client() *http.Client { return &http.Client{Transport: w, Timeout: fetchTimeout} }

// isDown reports whether the last request got no answer, or one that is worth retrying.
func (w *issuerWatch) isDown() bool { return w.down.Load() }

func (w *issuerWatch) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	w.down.Store(err != nil && !untrusted || err == nil && retry.Status(response.StatusCode))
	return response, err
}
