package browse

// Slow parts
//
// A page is a frame and some parts, such as the count. All the parts begin at once, and those that are
// done within partPatience are sent in the page. The others are cancelled, and the page's script asks
// for each with ?part=<name>. Work runs only under a request, so it ends when the visitor leaves.

import (
	"bytes"
	"context"
	"embed"
	"html/template"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/report"
)

const partPatience = 250 * time.Millisecond

//go:embed templates
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"count": report.Count[int64], "size": report.Size, "time": func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05") },
	"ago": ago, "share": share,
}).ParseFS(templateFiles, "templates/*.html"))

// A page is what the templates of whole pages are given.
type page struct {
	Title  string
	Home   string // empty for a stranger
	Key    string
	Crumbs []link
	Tabs   []link
	Data   any
	Parts  map[string]template.HTML
}

type link struct {
	Text, Href string
	IsCurrent  bool
}

// parts load the data for the templates of their names.
type parts map[string]func(context.Context) (any, error)

// frame returns the page of a namespace or a table, which those names lead to.
func (v *visit) frame(names []string, isTable bool, data any) *page {
	p := &page{Title: v.title(names), Home: v.link("lake"), Key: v.out.Key, Data: data, Parts: map[string]template.HTML{}}
	for i := range len(names) + 1 {
		p.Crumbs = append(p.Crumbs, link{v.title(names[:i]), v.link("lake", names[:i]...), i == len(names)})
	}
	for _, tab := range []string{"Rows", "History", "Upkeep"} {
		if name := strings.ToLower(tab); isTable {
			p.Tabs = append(p.Tabs, link{tab, v.link(name, names...), name == v.page})
		}
	}
	return p
}

func (v *visit) title(names []string) string {
	if len(names) == 0 {
		return v.options.Source.Title
	}
	return names[len(names)-1]
}

// show sends the page, or else the one part that was asked for. With ?wait it needs no script.
func (v *visit) show(ctx context.Context, p *page, all parts) error {
	if name := v.query.Get("part"); name != "" {
		if all[name] == nil {
			return fault.NotFound("this page has no part %q", name)
		}
		data, err := all[name](ctx)
		if err != nil {
			return err
		}
		return v.send(http.StatusOK, name, data)
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !v.query.Has("wait") {
		defer time.AfterFunc(partPatience, cancel).Stop()
	}
	loaded := map[string]chan template.HTML{}
	for name, load := range all {
		done := make(chan template.HTML, 1)
		loaded[name] = done
		running.Go(func() { v.loadPart(ctx, name, load, done) })
	}
	for name, done := range loaded {
		p.Parts[name] = v.awaitPart(ctx, name, done)
	}
	if err := v.send(http.StatusOK, v.page, p); err != nil {
		return err
	}
	return v.out.Flush() // so that the page does not wait for cancelled parts to end
}

func (v *visit) loadPart(ctx context.Context, name string, load func(context.Context) (any, error), done chan<- template.HTML) {
	html, err := func() (_ template.HTML, err error) {
		defer fault.Recover(&err)
		data, err := load(ctx)
		if err != nil {
			return "", err
		}
		return render(name, data)
	}()
	if v.logged(ctx, err) != nil {
		html, _ = render("problem", v.problemOf(err)) // it has only text to fill in
	}
	if ctx.Err() == nil {
		done <- html
	}
}

func (v *visit) awaitPart(ctx context.Context, name string, done chan template.HTML) template.HTML {
	select {
	case html := <-done:
		return html
	case <-ctx.Done():
	}
	if len(done) > 0 {
		return <-done
	}
	html, _ := render("pending", struct{ Part, Whole string }{v.with("part", name), v.with("wait", "1")}) // it has only text to fill in
	return html
}

func render(name string, data any) (template.HTML, error) {
	var html bytes.Buffer
	err := templates.ExecuteTemplate(&html, name, data)
	return template.HTML(bytes.ToValidUTF8(html.Bytes(), []byte("\uFFFD"))), err
}

func (v *visit) send(status int, name string, data any) error {
	html, err := render(name, data)
	if err != nil {
		return err
	}
	v.out.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.out.Header().Set("Content-Length", strconv.Itoa(len(html)))
	v.out.WriteHeader(status)
	_, err = v.out.Write([]byte(html))
	return err
}
