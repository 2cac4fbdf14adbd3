// Package gcs is the objects.Dialect of Google Cloud Storage, in its JSON API.
package gcs

import (
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"icebergfs/internal/storage"
	"icebergfs/internal/storage/objects"
	"icebergfs/internal/storage/remote"
)

// Dialect implements objects.Dialect.
type Dialect struct{}

func objectsOf(o *objects.Object) string { return "/storage/v1/b/" + url.PathEscape(o.Bucket) + "/o" }

func pathOf(o *objects.Object) string {
	return objectsOf(o) + "/" + strings.ReplaceAll(url.QueryEscape(o.Key), "+", "%20")
}

// Download accepts gzip, since the server would otherwise unzip an object that is stored so, and ignore the range.
func (Dialect) Download(o *objects.Object, generation string) objects.Call {
	query := url.Values{"alt": {"media"}}
	if generation != "" {
		query.Set("ifGenerationMatch", generation)
	}
	return objects.Call{Method: http.MethodGet, Path: "/download" + pathOf(o), Query: query, Header: http.Header{"Accept-Encoding": {"gzip"}}}
}

// Downloaded takes the generation for the version.
func (Dialect) Downloaded(header http.Header) (string, bool) {
	return header.Get("X-Goog-Generation"), false
}

// SuffixRanges is true.
func (Dialect) SuffixRanges() bool { return true }

// HasDirectories is false: a listing shows only those that hold an object.
func (Dialect) HasDirectories() bool { return false }

type resource struct {
	Name    string
	Size    json.Number
	Updated time.Time
}

func (r resource) entry() (storage.Entry, error) {
	size, err := r.Size.Int64()
	return storage.Entry{Name: r.Name, Size: size, ModTime: r.Updated}, err
}

// Stat is objects.get.
func (Dialect) Stat(o *objects.Object) objects.Call {
	return objects.Call{Method: http.MethodGet, Path: pathOf(o)}
}

// Statted reads an object resource.
func (Dialect) Statted(_ http.Header, body []byte) (storage.Entry, error) {
	var r resource
	if err := json.Unmarshal(body, &r); err != nil {
		return storage.Entry{}, err
	}
	return r.entry()
}

// List is objects.list.
func (Dialect) List(o *objects.Object, prefix string, listing remote.Listing, limit int) objects.Call {
	query := url.Values{"prefix": {prefix}, "maxResults": {strconv.Itoa(limit)}}
	if !listing.Flat {
		query.Set("delimiter", "/")
	}
	if listing.Token != "" {
		query.Set("pageToken", listing.Token)
	}
	return objects.Call{Method: http.MethodGet, Path: objectsOf(o), Query: query}
}

// Listed reads a page.
func (Dialect) Listed(body []byte) (entries []storage.Entry, next string, err error) {
	var page struct {
		Kind, NextPageToken string
		Prefixes            []string
		Items               []resource
	}
	if err := json.Unmarshal(body, &page); err != nil {
		return nil, "", err
	}
	if page.Kind == "" && page.Prefixes == nil && page.Items == nil {
		return nil, "", errors.New("it has no kind")
	}
	for _, prefix := range page.Prefixes {
		entries = append(entries, storage.Entry{Name: prefix, IsDir: true})
	}
	for _, item := range page.Items {
		entry, err := item.entry()
		if err != nil {
			return nil, "", err
		}
		entries = append(entries, entry)
	}
	return entries, page.NextPageToken, nil
}

// Refused reads an error, which is JSON for most calls and plain text for a download.
func (Dialect) Refused(_ http.Header, body []byte) objects.Refusal {
	var answer struct {
		Error struct {
			Message string
			Errors  []struct{ Reason string }
		}
	}
	_ = json.Unmarshal(body, &answer)
	r := objects.Refusal{Message: cmp.Or(answer.Error.Message, string(body))}
	if len(answer.Error.Errors) > 0 {
		r.Code = answer.Error.Errors[0].Reason
	}
	r.Throttled = r.Code == "rateLimitExceeded" || r.Code == "userRateLimitExceeded"
	if strings.Contains(strings.ToLower(r.Message), "requester pays") {
		r.Remedy = "set gcs.user-project to the project that pays"
	}
	r.NoBucket = strings.Contains(r.Message, "bucket does not exist")
	return r
}
