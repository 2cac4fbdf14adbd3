package browse

import (
	"context"
	"html"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"icebergfs/internal/process/httpd"
	"icebergfs/internal/process/keys"
	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/vfs"
	"icebergfs/snapshotview"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a server of a warehouse, and one browser.
type site struct {
	*http.Client
	t            *testing.T
	server       *Server
	origin, home string
	tokens       chan string
}

func serve(t *testing.T, warehouse string, ring keys.Ring) *site {
	fsys := must(snapshotview.Open(t.Context(), warehouse, snapshotview.Options{Refresh: time.Nanosecond}))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	s := &site{t: t, Client: &http.Client{Jar: must(cookiejar.New(nil))}, origin: "http://" + listener.Addr().String(), tokens: make(chan string, 10)}
	s.server = New(must(vfs.RootOf(fsys)), Options{
		HTTP: httpd.Options{Downloads: 8, WritePatience: time.Minute, Logger: slog.New(slog.DiscardHandler)},
		Keys: ring, Invite: func(token string) { s.tokens <- token }, Source: Source{Title: "lake", Name: "SOURCE", HiddenDir: warehouse},
	})
	s.home = s.origin + "/" + s.server.gate.prefix
	var serving sync.WaitGroup
	serving.Go(func() { _ = s.server.Serve(t.Context(), listener) })
	t.Cleanup(func() {
		serving.Wait()
		check(t, fsys.Close())
	})
	return s
}

func signedIn(t *testing.T, warehouse string) *site {
	s := serve(t, warehouse, nil)
	s.expect(s.origin+"/?token="+<-s.tokens, http.StatusOK)
	return s
}

func (s *site) send(r *http.Request) (status int, text string) {
	response, err := s.Do(r)
	check(s.t, err)
	defer response.Body.Close()
	return response.StatusCode, html.UnescapeString(string(must(io.ReadAll(response.Body))))
}

// expect asks for a page. A text that begins with ! must not be on it.
func (s *site) expect(address string, status int, texts ...string) {
	s.t.Helper()
	got, page := s.send(must(http.NewRequest(http.MethodGet, address, nil)))
	if got != status {
		s.t.Errorf("%s: status %d, want %d\n%s", address, got, status, page)
	}
	for _, text := range texts {
		if text, isBanned := strings.CutPrefix(text, "!"); strings.Contains(page, text) == isBanned {
			s.t.Errorf("%s: is %q on the page: %t\n%s", address, text, isBanned, page)
		}
	}
}

func (s *site) signIn(id, secret, from string) int {
	r := must(http.NewRequest(http.MethodPost, s.origin+"/", strings.NewReader(url.Values{"id": {id}, "secret": {secret}}.Encode())))
	r.Header = http.Header{"Content-Type": {"application/x-www-form-urlencoded"}, "Sec-Fetch-Site": {from}}
	status, _ := s.send(r)
	return status
}

func newTable(dir string) *tablegen.Table {
	return must(tablegen.Create(dir, tablegen.Config{Fields: []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "note", "string")}}))
}

func appendRows(table *tablegen.Table, count int) (snapshot int64) {
	rows := slices.Repeat([]tablegen.Row{{{Int: 7}, {Bytes: []byte(strings.Repeat("x", 100))}}}, count)
	return must(table.Append(must(table.WriteData(nil, slices.Values(rows)))))
}

func TestATokenWorksOnceAndItsCookieStaysOnOnePath(t *testing.T) {
	warehouse := t.TempDir()
	newTable(filepath.Join(warehouse, "orders"))
	s := serve(t, warehouse, nil)
	token, secrets := <-s.tokens, []string{"!orders", "!" + s.server.gate.prefix}
	s.expect(s.origin+"/", http.StatusUnauthorized, secrets...)
	s.expect(s.home+"/lake/", http.StatusUnauthorized, secrets...)
	s.expect(s.origin+"/?token=guess", http.StatusUnauthorized, secrets...)
	s.expect(s.origin+"/?wait&token="+token, http.StatusOK, "orders")
	s.expect(s.origin+"/?token="+token, http.StatusUnauthorized, "used already")
	s.expect(s.origin+"/?token="+<-s.tokens, http.StatusOK)

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Header.Get("Cookie")) }))
	defer other.Close()
	s.expect(other.URL+"/", http.StatusOK, "!"+cookieName)

	rebound := must(http.NewRequest(http.MethodGet, s.home+"/lake/", nil))
	rebound.Host = "elsewhere.example"
	if status, page := s.send(rebound); status != http.StatusForbidden || strings.Contains(page, "orders") {
		t.Errorf("under another name: %d\n%s", status, page)
	}
}

func TestAKeySeesOnlyItsTablesUntilItChanges(t *testing.T) {
	warehouse, file := t.TempDir(), filepath.Join(t.TempDir(), "keys.yaml")
	appendRows(newTable(filepath.Join(warehouse, "shop", "orders")), 1)
	appendRows(newTable(filepath.Join(warehouse, "shop", "wages")), 1)
	check(t, os.WriteFile(file, []byte("- {id: ann, secret: first, tables: [shop/orders]}"), 0o600))
	var changed sync.Map
	ring := must(keys.Watch(t.Context(), file, slog.Default()))
	s := serve(t, warehouse, func(id string) (keys.Key, bool) {
		key, ok := ring(id)
		if secret, isChanged := changed.Load(id); isChanged {
			key.Secret = secret.(string)
		}
		return key, ok
	})
	if got := []int{s.signIn("ann", "wrong", "same-origin"), s.signIn("", "", "same-origin"), s.signIn("ann", "first", "cross-site"),
		s.signIn("ann", "first", "same-origin")}; !slices.Equal(got, []int{401, 401, 403, 200}) {
		t.Errorf("signing in: %v", got)
	}
	s.expect(s.home+"/lake/?wait&search=note", http.StatusOK, "shop/orders", "!wages")
	s.expect(s.home+"/rows/shop/orders/?wait", http.StatusOK, `id="count">1<`, "!"+warehouse)
	s.expect(s.home+"/upkeep/shop/orders/?wait", http.StatusOK, "Live data", "!"+warehouse)
	for _, path := range []string{"rows/shop/wages/", "history/shop/wages/", "download/shop/wages/current/rows.csv", "rows/.icebergfs/"} {
		s.expect(s.home+"/"+path, http.StatusNotFound)
	}
	s.expect(s.home+"/download/shop/orders/%2E%2E/wages/current/rows.csv", http.StatusBadRequest)
	changed.Store("ann", "second")
	s.expect(s.home+"/lake/", http.StatusUnauthorized)
}

func TestAPageIsPinnedAndSaysWhatHappenedSince(t *testing.T) {
	warehouse := t.TempDir()
	table := newTable(filepath.Join(warehouse, "t"))
	s := signedIn(t, warehouse)
	s.expect(s.home+"/rows/t/?wait", http.StatusOK, "There are no rows")
	s.expect(s.home+"/history/t/?wait", http.StatusOK, "no commit yet")
	s.expect(s.home+"/upkeep/t/?wait", http.StatusOK, "!problem")

	first := appendRows(table, 2)
	pinned := s.home + "/rows/t/snapshots/" + strconv.FormatInt(first, 10) + "/?wait"
	s.expect(pinned, http.StatusOK, "as it is now")
	second := appendRows(table, 3)
	s.expect(pinned, http.StatusOK, `id="count">2<`, "A newer snapshot exists")
	s.expect(s.home+"/history/t/?wait", http.StatusOK, "!rollback")
	check(t, table.Branch("main", first))
	s.expect(s.home+"/history/t/?wait", http.StatusOK, "rollback", "from "+strconv.FormatInt(second, 10), "on no branch")

	check(t, table.Branch("main", second))
	check(t, table.Expire(first))
	s.expect(s.home+"/history/t/?wait", http.StatusOK)
	s.expect(pinned, http.StatusGone, "has expired", `!id="count"`)
}

func TestADownloadThatFailsIsNeverWhole(t *testing.T) {
	warehouse := t.TempDir()
	table := newTable(filepath.Join(warehouse, "t"))
	appendRows(table, 10)
	s := signedIn(t, warehouse)
	for _, file := range must(filepath.Glob(filepath.Join(table.Dir(), "data", "*.parquet"))) {
		check(t, os.Remove(file))
	}
	for _, path := range []string{"download/t/current/rows.csv", "download/t/current/export.parquet", "spreadsheet/t/current/rows.csv"} {
		response, err := s.Get(s.home + "/" + path)
		check(t, err)
		_, err = io.ReadAll(response.Body)
		if response.Body.Close(); err == nil && (response.StatusCode == http.StatusOK || response.Header.Get("Content-Disposition") != "") {
			t.Errorf("%s: %s, %v", path, response.Status, response.Header)
		}
	}
	s.expect(s.home+"/rows/t/?wait", http.StatusOK, `class="problem"`, `!id="preview"`, "!"+warehouse)
}

func TestASlowPartIsLeftForLaterAndEndsWithItsRequest(t *testing.T) {
	ended, all := make(chan error, 1), parts{"count": func(context.Context) (any, error) { return int64(41), nil }}
	all["preview"] = func(ctx context.Context) (any, error) {
		<-ctx.Done()
		ended <- ctx.Err()
		return &preview{}, ctx.Err()
	}
	pages["slow"] = func(v *visit, ctx context.Context) error {
		v.page = "rows"
		return v.show(ctx, v.frame(nil, true, &rowsData{}), all)
	}
	t.Cleanup(func() { delete(pages, "slow") }) // Cleanups run last to first, so the server has stopped.
	s := serve(t, "../../../testdata/spark/warehouse", nil)
	s.expect(s.origin+"/?token="+<-s.tokens, http.StatusOK)
	s.expect(s.home+"/slow/", http.StatusOK, `id="count">41<`, "?part=preview")
	<-ended
	s.Timeout = 100 * time.Millisecond
	if response, err := s.Get(s.home + "/slow/?part=preview"); err == nil {
		response.Body.Close()
		t.Fatal("the part was answered")
	}
	<-ended
}

func FuzzCellReader(f *testing.F) {
	f.Add("a\tb\n\\N\t\\\\N\n", uint8(3))
	f.Fuzz(func(t *testing.T, text string, step uint8) {
		var whole, pieces cellReader
		must(whole.Write([]byte(text)))
		for piece := range slices.Chunk([]byte(text), int(step)+1) {
			must(pieces.Write(piece))
		}
		if len(whole.lines) != strings.Count(text, "\n") || !slices.EqualFunc(whole.lines, pieces.lines, slices.Equal) {
			t.Errorf("whole: %v; in pieces: %v", whole.lines, pieces.lines)
		}
		if name := fileName([]string{text}); len(name) > 4*maxNameLength || strings.ContainsAny(name, "/\\\"\r\n\x00:") {
			t.Errorf("the file would be named %q", name)
		}
	})
}
