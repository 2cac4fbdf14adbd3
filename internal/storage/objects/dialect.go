// Package objects is what the object stores have in common. S3 takes only its
// helpers, since it has an SDK. Google Cloud Storage and Azure are each a Dialect
// of one backend: a reader needs three calls of each, and their SDKs are large.
package objects

import (
	"net/http"
	"net/url"

	"icebergfs/internal/storage"
	"icebergfs/internal/storage/login/bearer"
	"icebergfs/internal/storage/remote"
)

// A Dialect is how one cloud spells requests and answers. It does no I/O.
type Dialect interface {
	// Locate works out the server and the credentials for a URI.
	Locate(uri string, settings Settings) (*Object, error)

	// Download asks for an object's bytes, and only of that version unless it is empty.
	Download(o *Object, version string) Call

	// Downloaded reads the headers of the answer to Download.
	Downloaded(header http.Header) (version string, isDir bool)

	// Stat asks for an object's size and time, which Statted reads.
	Stat(o *Object) Call
	Statted(header http.Header, body []byte) (storage.Entry, error)

	// List asks for a page of what lies under a prefix. Listed reads it,
	// and gives each entry its whole key as its name.
	List(o *Object, prefix string, listing remote.Listing, limit int) Call
	Listed(body []byte) (entries []storage.Entry, next string, err error)

	// Refused reads an answer that is an error.
	Refused(header http.Header, body []byte) Refusal

	// SuffixRanges reports whether the service can send a file's last n bytes.
	SuffixRanges() bool

	// HasDirectories reports whether a directory can exist with no key under it, which only Stat then finds.
	HasDirectories() bool
}

// An Object is where a URI leads, and how to be let in.
type Object struct {
	Service     string // "gcs" or "azure"; it is in cache keys
	Endpoint    string
	Setting     string // what chose the endpoint, for errors
	Bucket, Key string
	Query       url.Values // for every request
	Login       Login
}

// A Login is one kind of credentials. With none of its fields set but the words, it is anonymous.
type Login struct {
	Name   string // for people, such as "the token in gcs.oauth2.token"
	Remedy string // what to change if it is refused
	Fault  string // what is known to be wrong with it, whatever the server says

	Token   string              // a fixed bearer token
	Source  bearer.Login        // or where to get one
	Sign    func(*http.Request) // or what else to do to a finished request
	Secrets []string            // that Sign uses
}

// A Call is a request without its credentials.
type Call struct {
	Method string
	Path   string // under the endpoint, escaped
	Query  url.Values
	Header http.Header
}

// A Refusal is what a server said in refusing a request.
type Refusal struct {
	Code, Message string
	Remedy        string // what to change, if the words tell
	Throttled     bool
	NoBucket      bool
}
