// Package azure is the objects.Dialect of Azure Storage. It speaks the Blob API,
// which accounts with a hierarchical namespace (ADLS Gen2) and OneLake answer too.
package azure

import (
	"cmp"
	"encoding/xml"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"icebergfs/internal/storage"
	"icebergfs/internal/storage/objects"
	"icebergfs/internal/storage/remote"
)

const apiVersion = "2021-12-02"

// Dialect implements objects.Dialect.
type Dialect struct{}

func call(method, path string) objects.Call {
	return objects.Call{Method: method, Path: (&url.URL{Path: "/" + path}).EscapedPath(), Header: http.Header{"X-Ms-Version": {apiVersion}}}
}

// Download is Get Blob.
func (Dialect) Download(o *objects.Object, etag string) objects.Call {
	c := call(http.MethodGet, o.Bucket+"/"+o.Key)
	if etag != "" {
		c.Header.Set("If-Match", etag)
	}
	return c
}

// Downloaded takes the ETag for the version.
func (Dialect) Downloaded(header http.Header) (string, bool) {
	return header.Get("ETag"), isDirectory(header)
}

// isDirectory knows the empty blob that stands for a directory.
func isDirectory(header http.Header) bool {
	return strings.EqualFold(header.Get("X-Ms-Meta-Hdi_isfolder"), "true") || header.Get("X-Ms-Resource-Type") == "directory"
}

// SuffixRanges is false.
func (Dialect) SuffixRanges() bool { return false }

// HasDirectories is true: with a hierarchical namespace, one can be empty.
func (Dialect) HasDirectories() bool { return true }

// Stat is Get Blob Properties.
func (Dialect) Stat(o *objects.Object) objects.Call { return call(http.MethodHead, o.Bucket+"/"+o.Key) }

// Statted reads the headers.
func (Dialect) Statted(header http.Header, _ []byte) (entry storage.Entry, err error) {
	entry.ModTime, _ = http.ParseTime(header.Get("Last-Modified"))
	entry.IsDir = isDirectory(header)
	if !entry.IsDir {
		entry.Size, err = strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	}
	return entry, err
}

// List is List Blobs.
func (Dialect) List(o *objects.Object, prefix string, listing remote.Listing, limit int) objects.Call {
	c := call(http.MethodGet, o.Bucket)
	c.Query = url.Values{"restype": {"container"}, "comp": {"list"}, "maxresults": {strconv.Itoa(limit)}}
	if prefix != "" {
		c.Query.Set("prefix", prefix)
	}
	if listing.Flat {
		c.Query.Set("include", "metadata") // nothing else then tells the blob that Hadoop writes for a directory
	} else {
		c.Query.Set("delimiter", "/")
	}
	if listing.Token != "" {
		c.Query.Set("marker", listing.Token)
	}
	return c
}

// A listedName is percent-encoded if XML could not hold it.
type listedName struct {
	Encoded bool   `xml:",attr"`
	Text    string `xml:",chardata"`
}

func (n listedName) String() string {
	if decoded, err := url.PathUnescape(n.Text); n.Encoded && err == nil {
		return decoded
	}
	return n.Text
}

// Listed reads a page.
func (Dialect) Listed(body []byte) (entries []storage.Entry, next string, err error) {
	var page struct {
		XMLName  xml.Name     `xml:"EnumerationResults"`
		Prefixes []listedName `xml:"Blobs>BlobPrefix>Name"`
		Blobs    []struct {
			Name     listedName
			Size     int64  `xml:"Properties>Content-Length"`
			Modified string `xml:"Properties>Last-Modified"`
			Type     string `xml:"Properties>ResourceType"`
			IsFolder string `xml:"Metadata>hdi_isfolder"`
		} `xml:"Blobs>Blob"`
		NextMarker string
	}
	if err := xml.Unmarshal(body, &page); err != nil {
		return nil, "", err
	}
	dirs := map[string]bool{}
	for _, prefix := range page.Prefixes {
		entries, dirs[prefix.String()] = append(entries, storage.Entry{Name: prefix.String(), IsDir: true}), true
	}
	for _, blob := range page.Blobs {
		entry := storage.Entry{Name: blob.Name.String(), IsDir: blob.Type == "directory" || strings.EqualFold(blob.IsFolder, "true"), Size: blob.Size}
		entry.ModTime, _ = http.ParseTime(blob.Modified)
		if entry.Size > 0 || !dirs[entry.Name+"/"] { // Hadoop writes an empty blob for each directory
			entries = append(entries, entry)
		}
	}
	return entries, page.NextMarker, nil
}

// Refused reads an error. The answer to a HEAD has only the code.
func (Dialect) Refused(header http.Header, body []byte) objects.Refusal {
	var answer struct{ Code, Message string }
	_ = xml.Unmarshal(body, &answer)
	r := objects.Refusal{Code: cmp.Or(header.Get("X-Ms-Error-Code"), answer.Code)}
	r.Message, _, _ = strings.Cut(answer.Message, "\n") // a request id and a time follow
	r.Throttled = r.Code == "ServerBusy"
	if r.Code == "AuthorizationFailure" || r.Code == "AuthorizationSourceIPMismatch" {
		r.Remedy = "the account's firewall may keep this machine out; a private network needs the blob endpoint as well as the dfs one"
	}
	r.NoBucket = r.Code == "ContainerNotFound" || r.Code == "FilesystemNotFound"
	return r
}
