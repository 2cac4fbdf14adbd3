package browse

import (
	"context"
	"math"
	"mime"
	"net/http"
	"path"
	"regexp"
	"strconv"
	"strings"

	"icebergfs/internal/base/escape"
	"icebergfs/internal/base/fault"
	"icebergfs/internal/process/httpd"
	"icebergfs/internal/vfs"
)

const (
	byteOrderMark = "\uFEFF"
	maxNameLength = 60 // characters, each of up to four bytes
)

var contentTypes = map[string]string{"rows.csv": "text/csv; charset=utf-8", "export.parquet": "application/vnd.apache.parquet"}

// download sends a selection's rows. If it fails halfway the connection is broken, so the browser calls it failed.
func (v *visit) download(ctx context.Context) error {
	t, names, err := v.table(ctx)
	if err != nil {
		return err
	}
	name := path.Base(strings.Join(names, "/"))
	if contentTypes[name] == "" {
		return fault.NotFound("a download is a view's rows.csv or export.parquet")
	}
	s, err := t.choose(ctx, names[:len(names)-1])
	if err != nil {
		return err
	}
	v.out.Snapshot = s.SnapshotID()
	attr, err := s.Attr(ctx)
	if err != nil {
		return err
	}
	node, err := s.Lookup(ctx, name)
	if err != nil {
		return err
	}
	if err := v.out.AdmitDownload(math.MaxInt64); err != nil {
		return err
	}
	words := []string{v.title(t.names), attr.ModTime.UTC().Format("2006-01-02T1504")}
	if s.isChanges() {
		words = append(words, "changes")
	}
	header := v.out.Header()
	header.Set("Content-Type", contentTypes[name])
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName(append(words, s.steps...)) + path.Ext(name)}))
	if file, ok := node.(vfs.File); ok {
		return v.sendFile(ctx, file)
	} else if v.page == "spreadsheet" {
		return vfs.Write(ctx, markedWriter{v.out}, node)
	}
	return vfs.Write(ctx, v.out, node)
}

func (v *visit) sendFile(ctx context.Context, file vfs.File) error {
	contents, err := file.Open(ctx)
	if err != nil {
		return err
	}
	defer contents.Close()
	v.out.Header().Set("Content-Length", strconv.FormatInt(contents.Size(), 10))
	return v.out.SendFile(ctx, http.StatusOK, contents, 0, contents.Size())
}

// A markedWriter waits for the first bytes before it sends the mark, so that an early failure is still a page.
type markedWriter struct{ out *httpd.Response }

func (w markedWriter) Write(p []byte) (int, error) {
	if !w.out.Begun() {
		if _, err := w.out.Write([]byte(byteOrderMark)); err != nil {
			return 0, err
		}
	}
	return w.out.Write(p)
}

var (
	operatorsInWords = strings.NewReplacer("where.", "", "where=", "", ">=", " ge ", "<=", " le ", "!=", " ne ", "<>", " ne ", ">", " gt ", "<", " lt ", "=", " eq ")
	unsafeInName     = regexp.MustCompile(`[^\pL\pN_.-]+`)
)

// fileName gives one that every system takes as it is.
func fileName(words []string) string {
	name := []rune(unsafeInName.ReplaceAllString(operatorsInWords.Replace(escape.Decode(strings.Join(words, "_"))), "-"))
	return strings.Trim(string(name[:min(len(name), maxNameLength)]), ".-")
}
