package s3server

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"syscall"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/httpd"
)

// A code is one of S3's errors.
type code struct {
	name   string
	status int
}

var (
	invalidArgument       = code{"InvalidArgument", http.StatusBadRequest}
	invalidRequest        = code{"InvalidRequest", http.StatusBadRequest}
	keyTooLong            = code{"KeyTooLongError", http.StatusBadRequest}
	malformedSignature    = code{"AuthorizationHeaderMalformed", http.StatusBadRequest}
	malformedPresignature = code{"AuthorizationQueryParametersError", http.StatusBadRequest}
	accessDenied          = code{"AccessDenied", http.StatusForbidden}
	invalidAccessKeyID    = code{"InvalidAccessKeyId", http.StatusForbidden}
	wrongSignature        = code{"SignatureDoesNotMatch", http.StatusForbidden}
	timeTooSkewed         = code{"RequestTimeTooSkewed", http.StatusForbidden}
	noSuchBucket          = code{"NoSuchBucket", http.StatusNotFound}
	noSuchKey             = code{"NoSuchKey", http.StatusNotFound}
	preconditionFailed    = code{"PreconditionFailed", http.StatusPreconditionFailed}
	invalidRange          = code{"InvalidRange", http.StatusRequestedRangeNotSatisfiable}
	invalidPartNumber     = code{"InvalidPartNumber", http.StatusRequestedRangeNotSatisfiable}
	internalError         = code{"InternalError", http.StatusInternalServerError}
	notImplemented        = code{"NotImplemented", http.StatusNotImplemented}
	slowDown              = code{"SlowDown", http.StatusServiceUnavailable}
	serviceUnavailable    = code{"ServiceUnavailable", http.StatusServiceUnavailable}
)

// A refusal is the answer to a request that is wrong in itself, and is no failure of the tree.
type refusal struct {
	error
	code code
}

func (r *refusal) Unwrap() error { return r.error }

func (c code) because(format string, args ...any) error {
	return &refusal{fmt.Errorf(format, args...), c}
}

// A meaning is how a kind of error is told to S3's clients, and how a mount would tell it.
type meaning struct {
	kind  error
	code  code
	errno string
}

// The first match wins. Clients try again on any status from 500 up, so what cannot pass
// stays below that. What has vanished is never 404 or 410, which Spark can be told to skip.
var meanings = []meaning{
	{fault.ErrCorrupt, internalError, "EIO"},
	{fault.ErrTransient, serviceUnavailable, "EIO"},
	{syscall.ESTALE, preconditionFailed, "ESTALE"},
	{fs.ErrNotExist, noSuchKey, "ENOENT"},
	{syscall.ENAMETOOLONG, noSuchKey, "ENOENT"},
	{syscall.ENOTDIR, noSuchKey, "ENOTDIR"},
	{syscall.EISDIR, noSuchKey, "EISDIR"},
	{fs.ErrInvalid, invalidArgument, "EINVAL"},
	{fs.ErrPermission, accessDenied, "EACCES"},
	{errors.ErrUnsupported, invalidRequest, "ENOTSUP"},
	{syscall.ENOSPC, invalidRequest, "ENOSPC"},
	{syscall.ELOOP, invalidRequest, "ELOOP"},
	{syscall.ENOMEM, slowDown, "ENOMEM"},
	{httpd.ErrBusy, slowDown, "EAGAIN"},
}

func meaningOf(err error) meaning {
	m := meaning{code: internalError}
	if i := slices.IndexFunc(meanings, func(m meaning) bool { return errors.Is(err, m.kind) }); i >= 0 {
		m = meanings[i]
	}
	if r, ok := errors.AsType[*refusal](err); ok {
		m.code = r.code
	}
	return m
}

// Errno names the kind of an error, as in "ENOENT". It is empty for one of no kind, such as a wrong signature.
func Errno(err error) string { return meaningOf(err).errno }

func isMissing(err error) bool { return meaningOf(err).code == noSuchKey }

// vanished is for the failure of something that has been found already.
func vanished(err error) error {
	if isMissing(err) {
		return fault.Stale("%v", err)
	}
	return err
}

// isGone is isMissing for what may have been there once.
func isGone(err error) bool { return isMissing(err) || errors.Is(err, syscall.ESTALE) }
