//go:build integration

package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

// markup would act, were it taken for more than text in a page, a header, a shell, Python or a spreadsheet.
var markup = []string{
	`<script>document.title="ran"</script>`, `"><img src=x onerror="document.title='ran'">`, `'$(exit 1)'`, "=1+1", `\N`, "", "a\tb\nc", "50%/?#~2F&amp;",
}

func writeMarkup(dir string) error {
	table, err := tablegen.Create(dir, tablegen.Config{Fields: []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, markup[1]+",a.eq.b/", "string")}})
	if err != nil {
		return err
	}
	var files [2]tablegen.File
	for version := range files {
		var rows []tablegen.Row
		for i := range markup {
			rows = append(rows, tablegen.Row{{Int: int64(i)}, {Bytes: []byte(markup[(i+version)%len(markup)])}})
		}
		files[version], err = table.WriteData(nil, slices.Values(append(rows, tablegen.Row{{Int: 99}, {Null: true}})))
		if err != nil {
			return err
		}
	}
	first, err := table.Append(files[0])
	if err == nil {
		err = table.Tag(markup[0], first)
	}
	if err == nil {
		_, err = table.Commit(tablegen.Commit{Add: files[1:], Remove: files[:1]})
	}
	return err
}

func TestBrowseInChromium(t *testing.T) {
	t.Parallel()
	root, lake := servertest.Root(t), t.TempDir()
	expectResult(t, mounttest.Run(t, "demo", filepath.Join(lake, "shop", "sales")), 0, "")
	for _, err := range []error{
		os.CopyFS(filepath.Join(lake, "all_types"), os.DirFS(filepath.Join(root, "testdata/spark/warehouse/db/all_types"))),
		writeMarkup(filepath.Join(lake, `<b>it's "odd" $(exit 1) #1?`)),
		os.MkdirAll(filepath.Join(lake, "broken", "metadata"), 0o755),
		os.WriteFile(filepath.Join(lake, "broken", "metadata", "v1.metadata.json"), []byte("{"), 0o644),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	command := servertest.Python(t, "testdata/browse_pages.py", lake, servertest.Tool(t, "chromium/bin"), t.TempDir())
	command.Env = append(command.Env, "PATH="+filepath.Dir(mounttest.Binary(t))+":"+os.Getenv("PATH"), "PYTHONPATH="+filepath.Join(root, "scripts/python"))
	servertest.Run(t, command)
}
