package reload

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestABadChangeKeepsTheLastGoodValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "number")
		var log bytes.Buffer
		watch := func() (func() int, error) {
			return Watch(t.Context(), slog.New(slog.NewTextHandler(&log, nil)), "--number", []string{file}, func(texts [][]byte) (int, error) {
				return strconv.Atoi(string(texts[0]))
			})
		}
		change := func(text string) {
			err := os.WriteFile(file, []byte(text), 0o600)
			if text == "gone" {
				err = os.Remove(file)
			}
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(10*period + 1)
			synctest.Wait()
		}
		if _, err := watch(); err == nil {
			t.Error("a missing file was taken")
		}
		change("1")
		latest, err := watch()
		if err != nil {
			t.Fatal(err)
		}
		for _, step := range []struct {
			text         string
			want, errors int
		}{{"2", 2, 0}, {"x", 2, 1}, {"gone", 2, 2}, {"3", 3, 2}} {
			change(step.text)
			if latest() != step.want || strings.Count(log.String(), "level=ERROR") != step.errors {
				t.Errorf("after %q: got %d, and the log %s", step.text, latest(), &log)
			}
		}
	})
}
