package s3server

import (
	"encoding/xml"
	"net/http"
	"strconv"
	"strings"

	"github.com/aws/smithy-go/encoding/httpbinding"

	"icebergfs/internal/process/httpd"
)

const (
	maxReasonInHeader = 1000

	realPathHeader = "X-Icebergfs-Real-Path"
)

// resetHeader leaves only what keeps a browser from running a table's text, or from giving it to a page.
func resetHeader(header http.Header) {
	clear(header)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Content-Security-Policy", "sandbox allow-downloads; default-src 'none'") // a request can choose its Content-Type
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
}

func setRealPath(out *httpd.Response, realPath string) {
	out.Header().Set(realPathHeader, httpbinding.EscapePath(realPath, false))
}

func sendDocument(out *httpd.Response, status int, value any) error {
	text, err := xml.Marshal(value)
	if err != nil {
		return err
	}
	text = append([]byte(xml.Header), text...)
	out.Header().Set("Content-Type", "application/xml")
	out.Header().Set("Content-Length", strconv.Itoa(len(text)))
	out.WriteHeader(status)
	_, err = out.Write(text)
	return err
}

// Fail implements httpd.Handler. It also gives the reason in headers, since the answer to HEAD has no body.
func (s *Server) Fail(out *httpd.Response, r *http.Request, err error) {
	m, reason, header := meaningOf(err), err.Error(), out.Header()
	if s.options.SourceDir != "" {
		reason = strings.ReplaceAll(reason, s.options.SourceDir, "SOURCE")
	}
	before := header.Clone()
	resetHeader(header)
	if m.code == invalidRange {
		header["Content-Range"] = before["Content-Range"]
	}
	if m.errno != "" {
		header.Set("X-Icebergfs-Errno", m.errno)
	}
	header[realPathHeader] = before[realPathHeader]
	header.Set("X-Amz-Error-Code", m.code.name)
	header.Set("X-Amz-Error-Message", strconv.QuoteToASCII(reason[:min(len(reason), maxReasonInHeader)]))
	_ = sendDocument(out, m.code.status, errorDocument{Code: m.code.name, Message: reason, Resource: r.URL.Path}) // nobody is left to tell
}
