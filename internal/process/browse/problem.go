package browse

import (
	"errors"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/httpd"
)

// A problem is an error as a page shows it.
type problem struct {
	kind   error
	status int
	Title  string
	Reason string
}

// The first match wins.
var problems = []problem{
	{kind: fault.ErrCorrupt, status: http.StatusInternalServerError, Title: "A file of the table is damaged"},
	{kind: fault.ErrTransient, status: http.StatusServiceUnavailable, Title: "The catalog or the storage did not answer"},
	{kind: syscall.ESTALE, status: http.StatusGone, Title: "This has expired or gone"},
	{kind: fs.ErrNotExist, status: http.StatusNotFound, Title: "Not found"},
	{kind: syscall.ENOTDIR, status: http.StatusNotFound, Title: "Not found"},
	{kind: fs.ErrInvalid, status: http.StatusBadRequest, Title: "That was not understood"},
	{kind: fs.ErrPermission, status: http.StatusForbidden, Title: "Not allowed"},
	{kind: errors.ErrUnsupported, status: http.StatusUnprocessableEntity, Title: "This cannot be shown"},
	{kind: httpd.ErrBusy, status: http.StatusServiceUnavailable, Title: "Try again in a moment"},
}

func (v *visit) problemOf(err error) *problem {
	p := problem{status: http.StatusInternalServerError, Title: "That failed"}
	if i := slices.IndexFunc(problems, func(p problem) bool { return errors.Is(err, p.kind) }); i >= 0 {
		p = problems[i]
	}
	p.Reason = v.discreet(err.Error())
	return &p
}

// discreet takes the server's own directory out of a text.
func (v *visit) discreet(text string) string {
	if v.options.Source.HiddenDir == "" {
		return text
	}
	return strings.ReplaceAll(text, v.options.Source.HiddenDir, "SOURCE")
}

// Fail implements httpd.Handler.
func (s *Server) Fail(out *httpd.Response, r *http.Request, err error) {
	_ = s.visit(out, r).fail(err) // nobody is left to tell
}

func (v *visit) fail(err error) error {
	if why, ok := errors.AsType[stranger](err); ok {
		return v.signInPage(why)
	}
	p := v.problemOf(err)
	if v.query.Has("part") {
		return v.send(p.status, "problem", p)
	}
	whole := &page{Title: p.Title, Data: p}
	if same(v.prefix, v.gate.prefix) {
		whole.Home, whole.Key = v.link("lake"), v.out.Key
	}
	return v.send(p.status, "failure", whole)
}
