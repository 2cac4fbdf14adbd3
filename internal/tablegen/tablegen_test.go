package tablegen

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"icebergfs/internal/schema"
)

// The values are those of the Iceberg specification's appendix on hashing.
func TestHashesAsTheSpecificationSays(t *testing.T) {
	for _, c := range []struct {
		kind  schema.Kind
		value schema.Value
		want  int32
	}{
		{schema.Int, schema.Value{Int: 34}, 2017239379},
		{schema.Decimal, schema.Value{Decimal: schema.Int128From64(1420)}, -500754589},
		{schema.Date, schema.Value{Int: 17486}, -653330422},
		{schema.TimestampNanos, schema.Value{Int: 1510871468000001001}, -1207196810},
		{schema.String, schema.Value{Bytes: []byte("iceberg")}, 1210000089},
	} {
		if got := int32(hash(c.kind, c.value)); got != c.want {
			t.Errorf("%s: got %d, want %d", c.kind, got, c.want)
		}
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestCommitsShareManifestsUntilExpiry(t *testing.T) {
	table := must(Create(t.TempDir(), Config{Fields: []schema.Field{Column(1, "id", "long")}}))
	write := func(id int64) File {
		files, _, err := table.WriteRows([]Row{{{Int: id}}})
		return must(files, err)[0]
	}
	dropped, kept := write(1), write(2)
	first, second := must(table.Append(dropped)), must(table.Append(kept))
	third := must(table.Commit(Commit{Remove: []File{dropped}}))

	if table.manifests[third][0] != table.manifests[second][0] {
		t.Error("a manifest that lost no file was written again")
	}
	if _, err := table.Commit(Commit{Remove: []File{dropped}}); err == nil {
		t.Error("a file was removed twice")
	}
	if err := table.Expire(third); err == nil {
		t.Error("the current snapshot expired")
	}
	if err := table.Expire(first, second); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(dropped.Path); err == nil {
		t.Error("expiry left a file that no snapshot uses")
	}
	if _, err := os.Stat(kept.Path); err != nil {
		t.Error(err)
	}
}

// A file that is not in the log is an orphan to every reader.
func TestMetadataNamesTheFilesBeforeIt(t *testing.T) {
	table := must(Create(t.TempDir(), Config{Fields: []schema.Field{Column(1, "id", "long")}, Location: "s3://lake/t"}))
	created := table.meta.LastUpdated
	must(table.Append())
	var written metadataJSON
	if err := json.Unmarshal(must(os.ReadFile(table.MetadataPath())), &written); err != nil {
		t.Fatal(err)
	}
	if want := []metadataLogJSON{{"s3://lake/t/metadata/v1.metadata.json", created}}; !slices.Equal(written.MetadataLog, want) {
		t.Errorf("got %v, want %v", written.MetadataLog, want)
	}
}
