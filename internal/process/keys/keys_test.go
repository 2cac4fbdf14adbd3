package keys

import (
	"bytes"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestWhatAPatternShows(t *testing.T) {
	// A namespace ends in a slash.
	paths := strings.Fields(". ./ shop shop/ shop/orders shop/orders/ shop/orders_eu shop/eu/ shop/eu/orders hr/ hr/orders a[1]? a1x")
	for text, want := range map[string]string{
		"shop/orders":   "./ shop/ shop/orders",
		"/shop/orders/": "./ shop/ shop/orders",
		"shop":          "./ shop",
		"*":             "./ shop a[1]? a1x",
		"shop/*":        "./ shop/ shop/orders shop/orders_eu",
		"shop/*_eu":     "./ shop/ shop/orders_eu",
		"*/orders":      "./ shop/ shop/orders hr/ hr/orders",
		"shop/**":       "./ shop/ shop/orders shop/orders/ shop/orders_eu shop/eu/ shop/eu/orders",
		"**/orders":     "./ shop/ shop/orders shop/orders/ shop/eu/ shop/eu/orders hr/ hr/orders",
		"a[1]?":         "./ a[1]?",
		"**":            strings.Join(paths, " "),
	} {
		p, err := parsePattern(text)
		var got []string
		for _, path := range paths {
			if at, isNamespace := strings.CutSuffix(path, "/"); (Tables{p}).Show(at, !isNamespace) {
				got = append(got, path)
			}
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s shows %q, want %q; %v", text, got, want, err)
		}
	}
}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestAFileOfKeys(t *testing.T) {
	const plain = "# Who gets in\n- id: finance\n  secret: 0071e3\n  tables: [shop/orders, \"ledger/*\"]\n- {id: former, secret: x, tables: []}\n"
	for _, text := range []string{plain, "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"), utf16(plain), "---\n" + plain + "---\n"} {
		keys, err := parse([]byte(text))
		if key := keys["finance"]; err != nil || len(keys) != 2 || key.Secret != "0071e3" || !key.Tables.Show("ledger/x", true) || key.Tables.AreAll() {
			t.Errorf("%q gave %v, %v", text, keys, err)
		}
	}
	for text, reason := range map[string]string{
		"":                                         "write []",
		"hush":                                     "a list of keys",
		"id: a\nsecret: hush":                      "a list of keys",
		"- {id: a, secret: hush}":                  "needs tables",
		"- {id: a, tables: [t]}":                   "an id and a secret",
		"- {id: a/b, secret: hush}":                "only letters",
		"- {id: a, secret: *hush}":                 "needs quotes",
		"- {id: a, secret: [hush]}":                "needs quotes",
		"- {id: a, secret: “hush”}":                "curly quote",
		"- {id: a, secret:hush}":                   "secret is no field",
		"- {id: a, secret: hush, table: t}":        "line 1: table is no field",
		"- {id: a, secret: hush, tables: t}":       "must be a list",
		"- {id: a, secret: hush, tables: [**]}":    "needs quotes",
		"- {id: a, secret: hush, tables: [“t”]}":   "curly quote",
		"- {id: a, secret: hush, tables: [a//b]}":  "not a path",
		"- {id: a, secret: hush, tables: [a/b**]}": "not a path",
		plain + plain:                              "two keys have the id",
		plain + "---\n" + plain:                    "second YAML document",
	} {
		if _, err := parse([]byte(text)); err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q gave %v, want %q", text, err, reason)
		}
	}
}

func TestAKeyFileAsEditorsAndShellsWriteIt(t *testing.T) {
	file := filepath.Join(t.TempDir(), "key")
	var log bytes.Buffer
	read := func(text string) (Key, error) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return FromFile(file, slog.New(slog.NewTextHandler(&log, nil)))
	}
	const secret = "hush$HOME=a#b/+"
	const id, plain = IDVariable + "=reports\n", IDVariable + "=reports\n" + SecretVariable + "=" + secret
	for _, text := range []string{
		plain, "\uFEFF" + plain, utf16(plain + "\r\n"), "# the key\r\n\r\n" + plain + " # since May\r\n",
		"export " + id + "export " + SecretVariable + "='" + secret + "'", id + SecretVariable + ` = "` + secret + `"  # new`,
	} {
		if key, err := read(text); err != nil || key.ID != "reports" || key.Secret != secret || !key.Tables.AreAll() {
			t.Errorf("%q gave %v, %v", text, key, err)
		}
	}
	for text, reason := range map[string]string{
		id: "must set both", id + SecretVariable + `="hush`: "not closed", id + SecretVariable + "=“hush”": "curly quote", plain + " # see #7": "a comment",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q gave %v, want %q", text, err, reason)
		}
	}

	if log.Len() > 0 {
		t.Errorf("a private file drew %q", &log)
	}
	if err := os.Chmod(file, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := read(plain); err != nil || !strings.Contains(log.String(), "chmod 600") {
		t.Errorf("a file that others can read drew %q, %v", &log, err)
	}
}

func FuzzKeyFile(f *testing.F) {
	f.Add("- id: finance\n  secret: a-long-text\n  tables: [shop/orders, \"ledger/*\", \"**/x\"]\n", "ledger/2026")
	f.Fuzz(func(t *testing.T, text, table string) {
		keys, _ := parse([]byte(text))
		for id, key := range keys {
			if id == "" || key.Secret == "" {
				t.Errorf("the key %q has the secret %q", id, key.Secret)
			}
			if namespace := path.Dir(table); fs.ValidPath(table) && key.Tables.Show(table, true) && !key.Tables.Show(namespace, false) {
				t.Errorf("%v shows the table %q, and not its namespace", key.Tables, table)
			}
		}
	})
}
