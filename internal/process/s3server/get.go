package s3server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/httpd"
)

// get answers GetObject and HeadObject.
func (c *call) get(out *httpd.Response, r *http.Request) error {
	o, err := c.find(r.Context(), c.key)
	if folder, ok := errors.AsType[folderError](err); ok {
		setRealPath(out, folder.real)
	}
	if err != nil {
		return err
	}
	if !o.mayChangeAt(c.key) {
		return c.send(out, r, o, nil)
	}
	wanted := unversionedRange(r)
	if wanted == nil {
		if err := o.checkMatch(r); err != nil { // not even for a moment is a refusal a use
			return err
		}
	}
	u, err := c.readers.begin(c.keyID, c.key, wanted, o.shown, c.arrived)
	if err != nil {
		return err
	}
	defer func() {
		if out.Begun() {
			u.end(o.size, c.now())
		} else {
			u.end(unknownSize, time.Time{})
		}
	}()
	if u.version != o.version {
		o, err = c.reopen(r.Context(), u.shown)
	}
	if err != nil {
		return err
	}
	return c.send(out, r, o, u)
}

// unversionedRange returns the range of a request that may go on with a read, and does not say of which version. Else it returns nil.
func unversionedRange(r *http.Request) *byteRange {
	wanted, isRange := parseRange(r.Header.Get("Range"))
	// Each task of a Hadoop job asks for the ETag anew, so its If-Match does not hold the job to one version.
	namesVersion := (isOneETag(r.Header.Get("If-Match")) || isOneETag(r.Header.Get("If-Range"))) && !strings.Contains(r.UserAgent(), "Hadoop")
	if !isRange || r.Method == http.MethodHead || namesVersion {
		return nil
	}
	return &wanted
}

func isOneETag(header string) bool { return strings.Count(header, `"`) == 2 }

func (c *call) reopen(ctx context.Context, older shown) (*object, error) {
	o, err := c.objectAt(ctx, older.real)
	if err == nil && o.version != older.version {
		err = fault.Stale("it has changed between two ranges; read it again from the start")
	}
	return o, vanished(err)
}

// send applies a request's conditions, in the order of RFC 9110, and builds the object only if they leave a need. u may be nil.
func (c *call) send(out *httpd.Response, r *http.Request, o *object, u *use) error {
	ctx, header := r.Context(), out.Header()
	setRealPath(out, o.real)
	out.Snapshot = o.snapshot
	if err := o.checkMatch(r); err != nil {
		return err
	}
	header.Set("ETag", o.etag())
	unmodifiedSince, mustBeUnmodified := dateUnless(r, "If-Unmodified-Since", "If-Match")
	isKnown := o.matches(strings.ReplaceAll(r.Header.Get("If-None-Match"), "W/", ""))
	if isKnown && !mustBeUnmodified {
		out.WriteHeader(http.StatusNotModified)
		return nil
	}
	if err := o.measure(ctx); err != nil {
		return err
	}
	if u != nil {
		c.date(ctx, c.key, o, u)
	}
	if mustBeUnmodified && o.modified.After(unmodifiedSince) {
		return preconditionFailed.because("the object changed at %s", isoTime(o.modified))
	}
	header.Set("Last-Modified", o.modified.UTC().Format(http.TimeFormat))
	if since, ok := dateUnless(r, "If-Modified-Since", "If-None-Match"); isKnown || ok && !o.modified.After(since) {
		out.WriteHeader(http.StatusNotModified)
		return nil
	}
	return c.sendBody(out, r, o)
}

func (c *call) sendBody(out *httpd.Response, r *http.Request, o *object) error {
	header, status, part := out.Header(), http.StatusOK, span{0, o.size}
	wanted, isRange := parseRange(r.Header.Get("Range"))
	if c.getting.asPart {
		header.Set("X-Amz-Mp-Parts-Count", "1")
		wanted, isRange = byteRange{0, -1}, o.size > 0
	}
	if ifRange := r.Header.Get("If-Range"); isRange && (ifRange == "" || ifRange == o.etag()) {
		within, ok := wanted.within(o.size)
		if !ok {
			header.Set("Content-Range", fmt.Sprint("bytes */", o.size))
			return invalidRange.because("the object has %d bytes", o.size)
		}
		status, part = http.StatusPartialContent, within
		header.Set("Content-Range", fmt.Sprintf("bytes %d-%d/%d", part.start, part.end-1, o.size))
	}
	header.Set("Accept-Ranges", "bytes")
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Length", strconv.FormatInt(part.end-part.start, 10))
	maps.Copy(header, c.getting.header)
	if r.Method == http.MethodHead {
		out.WriteHeader(status)
		return nil
	}
	if err := out.AdmitDownload(part.end - part.start); err != nil {
		return err
	}
	contents, err := o.open(r.Context())
	if err != nil {
		return err
	}
	defer contents.Close()
	return vanished(out.SendFile(r.Context(), status, contents, part.start, part.end))
}

func (o *object) checkMatch(r *http.Request) error {
	if tags := r.Header.Get("If-Match"); tags != "" && !o.matches(tags) {
		return preconditionFailed.because("the object has changed: its ETag is now %s", o.etag())
	}
	return nil
}

// matches takes a list of ETags, with or without their quotes.
func (o *object) matches(tags string) bool {
	for tag := range strings.SplitSeq(tags, ",") {
		if tag = strings.TrimSpace(tag); tag == "*" || tag == o.etag() || `"`+tag+`"` == o.etag() {
			return true
		}
	}
	return false
}

// dateUnless reads a condition on the date, which counts only without its fellow on the ETag.
func dateUnless(r *http.Request, header, fellow string) (time.Time, bool) {
	t, err := http.ParseTime(r.Header.Get(header))
	return t, err == nil && r.Header.Get(fellow) == ""
}
