package s3server

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// maxKeyLength is above S3's 1,024, since a key may hold a filter.
	maxKeyLength = 4096

	maxPageKeys = 1000
)

// An operation is named as in the access log.
type operation string

const (
	listBuckets       operation = "ListBuckets"
	headBucket        operation = "HeadBucket"
	getBucketLocation operation = "GetBucketLocation"
	listObjects       operation = "ListObjects"
	getObject         operation = "GetObject" // with the method HEAD too
)

// parameters are those that each operation takes. Any other names an operation that we lack, as ?acl does.
var parameters = map[operation][]string{
	listBuckets:       {"max-buckets", "bucket-region"},
	getBucketLocation: {"location"},
	listObjects:       {"list-type", "prefix", "delimiter", "max-keys", "encoding-type", "marker", "start-after", "continuation-token", "fetch-owner"},
	getObject: {
		"partNumber", "versionId", "response-cache-control", "response-content-disposition",
		"response-content-encoding", "response-content-language", "response-content-type", "response-expires",
	},
}

// A request is what a client asks for. Each of its paths has passed checkPath.
type request struct {
	operation   operation
	bucket, key string
	listing     listRequest
	getting     getRequest
}

type getRequest struct {
	asPart bool        // it asks for part 1, which is all of any object
	header http.Header // for the answer
}

type listRequest struct {
	v2                bool
	prefix, delimiter string
	maxKeys           int
	encodeKeys        bool
	from              position

	marker, startAfter, token string // as they were given
}

func parseQuery(raw string) (url.Values, error) {
	query, err := url.ParseQuery(raw)
	if err != nil {
		return nil, invalidArgument.because("the query is malformed: %v", err)
	}
	for name, values := range query {
		if len(values) > 1 {
			return nil, invalidArgument.because("the parameter %q is given twice", name)
		}
	}
	return query, nil
}

func parseRequest(r *http.Request, query url.Values) (req request, err error) {
	req.bucket, req.key, _ = strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch {
	case req.key != "":
		req.operation = getObject
		req.getting, err = parseGet(r, query)
		err = cmp.Or(checkPath(req.key), err)
	case req.bucket == "":
		req.operation = listBuckets
	case r.Method == http.MethodHead:
		req.operation = headBucket
	case query.Has("location"):
		req.operation = getBucketLocation
	default:
		req.operation = listObjects
		req.listing, err = parseList(query)
	}
	for name := range query {
		isGeneral := name == "x-id" || name == "AWSAccessKeyId" || name == "Signature" || name == "Expires" ||
			strings.HasPrefix(strings.ToLower(name), "x-amz-")
		if !isGeneral && !slices.Contains(parameters[req.operation], name) {
			return req, notImplemented.because("this endpoint only lists and reads objects, and has no ?%s", name)
		}
	}
	return req, err
}

func parseGet(r *http.Request, query url.Values) (getRequest, error) {
	g := getRequest{asPart: query.Has("partNumber"), header: http.Header{}}
	for name, values := range query {
		if header, ok := strings.CutPrefix(name, "response-"); ok {
			g.header.Set(header, values[0])
		}
	}
	if query.Has("versionId") && query.Get("versionId") != "null" {
		return g, invalidArgument.because("the bucket has no versions, so versionId can only be null; older rows are under snapshots/")
	}
	if !g.asPart {
		return g, nil
	}
	switch number, err := strconv.Atoi(query.Get("partNumber")); {
	case err != nil || number < 1:
		return g, invalidArgument.because("partNumber must be a whole number from 1 up")
	case r.Header.Get("Range") != "":
		return g, invalidRequest.because("give a Range or a partNumber, and not both")
	case number > 1:
		return g, invalidPartNumber.because("every object has one part")
	}
	return g, nil
}

func parseList(query url.Values) (l listRequest, err error) {
	l = listRequest{
		v2: query.Has("list-type"), prefix: query.Get("prefix"), delimiter: query.Get("delimiter"),
		maxKeys: maxPageKeys, encodeKeys: query.Has("encoding-type"),
		marker: query.Get("marker"), startAfter: query.Get("start-after"), token: query.Get("continuation-token"),
	}
	if l.v2 && query.Get("list-type") != "2" {
		return l, invalidArgument.because("list-type can only be 2")
	}
	if l.encodeKeys && query.Get("encoding-type") != "url" {
		return l, invalidArgument.because("encoding-type can only be url")
	}
	if query.Has("max-keys") {
		n, err := strconv.ParseUint(query.Get("max-keys"), 10, 63)
		if err != nil {
			return l, invalidArgument.because("max-keys must be a whole number")
		}
		l.maxKeys = int(min(n, maxPageKeys))
	}
	switch {
	case !l.v2:
		l.from = parseMarker(l.marker)
	case l.token == "":
		l.from.After = l.startAfter
	default:
		l.from, err = parseToken(l.token)
	}
	if err != nil {
		return l, err
	}
	if l.prefix == "." { // the start of a name
		return l, nil
	}
	return l, checkPath(l.prefix)
}

// checkPath refuses the names that a walk would not take as they stand.
func checkPath(path string) error {
	if len(path) > maxKeyLength {
		return keyTooLong.because("a key may have %d bytes, and this has %d", maxKeyLength, len(path))
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "." || name == ".." || strings.Contains(name, "\x00") {
			return invalidArgument.because("a key may not hold the name %q", name)
		}
	}
	return nil
}
