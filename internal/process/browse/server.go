// Package browse shows a tree as web pages. An address is /<prefix>/<page>/<path of the tree>.
// Everything on a page is read from the tree's own files, so the package knows no Iceberg.
package browse

import (
	"context"
	"embed"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/httpd"
	"icebergfs/internal/process/keys"
	"icebergfs/internal/vfs"
)

// maxNames bounds a path, which is walked again to find the name that is wrong.
const maxNames = 64

//go:embed static
var staticFiles embed.FS

// Options are the settings of a Server.
type Options struct {
	HTTP httpd.Options
	Host string // a name of this server, besides localhost and any address

	// Keys are what people sign in with. Without them, each browser needs a token, which Invite is given.
	Keys   keys.Ring
	Invite func(token string)

	Source Source
}

// A Source is how the pages speak of what is served.
type Source struct {
	Title      string   // for headings, and for the downloads of a source that is one table
	Name       string   // for snippets, as are the next two
	Config     string   // --config
	AllowPaths []string // --allow-path
	HiddenDir  string   // a local directory that is left out of all reasons
}

// A Server is the httpd.Handler for the pages.
type Server struct {
	options Options
	root    vfs.Root
	gate    *gate
	http    *httpd.Server
}

// New returns a server of the tree, which must be a vfs.Showable.
func New(root vfs.Root, options Options) *Server {
	s := &Server{options: options, root: root, gate: newGate(options.Keys, options.Invite)}
	s.http = httpd.New(s, options.HTTP, new(atomic.Int64))
	return s
}

// Serve answers on the listener until ctx ends.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	s.gate.open()
	return s.http.Serve(ctx, listener)
}

// A visit is one request. Once it is admitted, it reaches the tree only through tree, which holds what its key may see.
type visit struct {
	*Server
	out     *httpd.Response
	request *http.Request
	query   url.Values
	address
	tree vfs.Showable
}

// An address is a request's path in its three parts.
type address struct {
	prefix, page string
	names        []string
}

var pages = map[string]func(*visit, context.Context) error{
	"lake": (*visit).lakePage, "rows": (*visit).rowsPage, "history": (*visit).historyPage, "upkeep": (*visit).upkeepPage,
	"download": (*visit).download, "spreadsheet": (*visit).download,
}

func parseAddress(path string) (a address) {
	names := strings.FieldsFunc(path, func(r rune) bool { return r == '/' })
	if len(names) > 0 && pages[names[0]] == nil {
		a.prefix, names = names[0], names[1:]
	}
	if len(names) == 0 {
		return address{prefix: a.prefix, page: "lake"}
	}
	return address{a.prefix, names[0], names[1:]}
}

// public is the address with no prefix, as anyone may be told it.
func (a address) public() string { return "/" + a.page + "/" + strings.Join(a.names, "/") }

func (s *Server) visit(out *httpd.Response, r *http.Request) *visit {
	setGuards(out.Header())
	return &visit{Server: s, out: out, request: r, query: r.URL.Query(), address: parseAddress(r.URL.Path)}
}

// setGuards leaves only the headers that keep a table's text from running, and other sites from seeing a page.
func setGuards(header http.Header) {
	clear(header)
	header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
}

// Answer implements httpd.Handler.
func (s *Server) Answer(out *httpd.Response, r *http.Request) error {
	v := s.visit(out, r)
	out.Operation, out.Path = v.page, v.public()
	if err := httpd.CheckHost(r, s.options.Host); err != nil {
		return err
	}
	if strings.HasPrefix(r.URL.Path, "/static/") {
		out.Operation, out.Path = "static", r.URL.Path
		http.FileServerFS(staticFiles).ServeHTTP(out, r)
		return nil
	}
	key, err := v.admit()
	if err != nil || out.Begun() {
		return err
	}
	if err := v.enter(r.Context(), key); err != nil {
		return err
	}
	switch path := v.public(); {
	case pages[v.page] == nil:
		return fault.NotFound("there is no page %q; an address goes on with lake, rows, history or upkeep", v.page)
	case len(v.names) > maxNames:
		return fault.Invalid("the path has more than %d names", maxNames)
	case escape.Line(path) != path:
		return fault.Invalid("the path holds a control character; write its bytes as in ~0A")
	}
	return v.logged(r.Context(), pages[v.page](v, r.Context()))
}

func (v *visit) enter(ctx context.Context, key keys.Key) (err error) {
	v.out.Key = key.ID
	if err := v.out.Admit(); err != nil {
		return err
	}
	root := v.root
	if !key.Tables.AreAll() {
		root, err = vfs.Restrict(ctx, root, key.Tables.Show)
	}
	v.tree, _ = root.(vfs.Showable)
	return err
}

// logged puts a failure in the tree's log, unless it is the client's own doing.
func (v *visit) logged(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil && !errors.Is(err, httpd.ErrClientGone) && !errors.Is(err, httpd.ErrBusy) {
		v.root.Failed(v.page, strings.Join(v.names, "/"), err)
	}
	return err
}

// link returns the address of a page. Each of the paths may hold several names.
func (v *visit) link(page string, paths ...string) string {
	names := slices.DeleteFunc(append([]string{v.gate.prefix, page}, paths...), func(path string) bool { return path == "" })
	return (&url.URL{Path: "/" + strings.Join(names, "/") + "/"}).EscapedPath()
}

// with returns this page's address with parameters changed, given as names and values. An empty value removes one.
func (v *visit) with(changes ...string) string {
	query := v.request.URL.Query()
	query.Del("part")
	for i := 0; i < len(changes); i += 2 {
		query.Set(changes[i], changes[i+1])
		if changes[i+1] == "" {
			query.Del(changes[i])
		}
	}
	return strings.TrimSuffix(v.link(v.page, v.names...)+"?"+query.Encode(), "?")
}

func (v *visit) redirect(target string) error {
	v.out.Header().Set("Location", target)
	v.out.WriteHeader(http.StatusSeeOther)
	return nil
}
