package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"icebergfs/internal/schema"
	"icebergfs/internal/tablegen"
)

type note struct {
	ID   int64  `parquet:"id" json:"id"`
	Text string `parquet:"text" json:"text"`
}

// newNotes returns a table with a file for each list of texts, in partitions that take turns. The ids count from 0.
func newNotes(t *testing.T, files ...[]string) (c copyTrial, notes []note) {
	c = copyTrial{T: t, dest: filepath.Join(t.TempDir(), "out")}
	var err error
	c.table, err = tablegen.Create(t.TempDir(), tablegen.Config{
		Fields: []schema.Field{tablegen.Column(1, "id", "long"), tablegen.Column(2, "text", "string"), tablegen.Column(3, "side", "long")},
		Spec:   []tablegen.PartitionField{{SourceID: 3, Name: "side", Transform: "identity"}},
	})
	c.check(err)
	for i, texts := range files {
		var rows []tablegen.Row
		for _, text := range texts {
			id := int64(len(notes))
			rows, notes = append(rows, tablegen.Row{{Int: id}, {Bytes: []byte(text)}, {Int: int64(i % 2)}}), append(notes, note{id, text})
		}
		written, _, err := c.table.WriteRows(rows)
		c.check(err)
		c.commit(tablegen.Commit{Add: written})
	}
	return c, notes
}

// readPart reads one file alone, with other libraries than ours.
func (c copyTrial) readPart(name string, file []byte) (notes []note) {
	c.Helper()
	if strings.HasSuffix(name, ".parquet") {
		notes, err := parquet.Read[note](bytes.NewReader(file), int64(len(file)))
		c.check(err)
		return notes
	}
	stored := bufio.NewReader(bytes.NewReader(file))
	var text io.Reader = stored
	if strings.HasSuffix(name, ".gz") {
		member, err := gzip.NewReader(stored)
		c.check(err)
		member.Multistream(false)
		text = member
	}
	if strings.HasSuffix(name, ".jsonl") {
		for lines := json.NewDecoder(text); lines.More(); {
			notes = append(notes, note{})
			c.check(lines.Decode(&notes[len(notes)-1]))
		}
		return notes
	}
	records, err := csv.NewReader(text).ReadAll()
	if c.check(err); len(records) == 0 || !slices.Equal(records[0][:2], []string{"id", "text"}) {
		c.Fatalf("%s has no header", name)
	}
	for _, record := range records[1:] {
		n := note{Text: record[1]}
		_, err := fmt.Sscan(record[0], &n.ID)
		c.check(err)
		notes = append(notes, n)
	}
	return notes
}

// readSplit holds a folder's files to their names and size, and returns their rows.
func (c copyTrial) readSplit(folder, ending string, size int) (notes []note, files int) {
	c.Helper()
	names, _ := filepath.Glob(filepath.Join(c.dest, folder, "*."+ending))
	for i, name := range names {
		file, err := os.ReadFile(name)
		c.check(err)
		own := c.readPart(name, file)
		if filepath.Base(name) != fmt.Sprintf("part-%05d.%s", i, ending) || len(file) > size || len(own) == 0 && len(names) > 1 {
			c.Errorf("file %d of %d is %s, with %d rows in %d bytes of %d", i, len(names), name, len(own), len(file), size)
		}
		notes = append(notes, own...)
	}
	return notes, len(names)
}

var splitEndings = []string{"csv", "csv.gz", "jsonl", "parquet"}

// awkwardTexts change in length and in how well they compress, which misleads any guess at a file's size.
func awkwardTexts(random *rand.Rand, n int) []string {
	alphabet, longest := []string{"a", "\"\n,", "abcdefghijklmnopqrstuvwxyz0123456789\"\n"}[random.IntN(3)], 1<<random.IntN(9)
	texts := make([]string, n)
	for i := range texts {
		text := make([]byte, 1+random.IntN(longest))
		for j := range text {
			text[j] = alphabet[random.IntN(len(alphabet))]
		}
		texts[i] = string(text)
	}
	return texts
}

func TestSplitFilesHoldEachRowOnceWithinTheirSize(t *testing.T) {
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 1))
		var files [][]string
		for range 6 {
			files = append(files, awkwardTexts(random, 1+random.IntN(600)))
		}
		c, notes := newNotes(t, files...)
		from, size := random.IntN(len(notes)/2), 3000+random.IntN(12000)
		for _, ending := range splitEndings {
			c.dest = t.TempDir()
			c.cp("copied", "--split", fmt.Sprint(size), fmt.Sprintf("where.id.ge.%d/%s", from, ending))
			if got, _ := c.readSplit(".", ending, size); !slices.Equal(got, notes[from:]) {
				t.Errorf("seed %d, %s: got %d rows, which are not the %d that match", seed, ending, len(got), len(notes)-from)
			}
		}
	}
}

func TestSplitFillsItsFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	texts := make([]string, 5000)
	for i := range texts {
		texts[i] = fmt.Sprint(random.Uint64())
	}
	c, _ := newNotes(t, texts)
	const size = 12_000
	for _, ending := range splitEndings {
		c.dest = t.TempDir()
		c.cp("copied", "--split", fmt.Sprint(size), ending)
		names, _ := filepath.Glob(c.dest + "/part-*")
		for _, name := range names[:len(names)-1] {
			if file, _ := os.ReadFile(name); len(file) < size/2 {
				t.Errorf("%s has only %d bytes", name, len(file))
			}
		}
	}
}

func TestSplitOfNoRowsIsOneValidFile(t *testing.T) {
	c, _ := newNotes(t, []string{"a", "c"}, []string{"a", "c"})
	for _, ending := range splitEndings {
		for _, filter := range []string{"where.text.eq.b/", "where.id.lt.0/"} { // which leave some files, and none
			c.dest = t.TempDir()
			c.cp("1 file copied", "--split", "1M", filter+ending)
			if got, files := c.readSplit(".", ending, 1<<20); len(got) > 0 || files != 1 {
				t.Errorf("%s%s: got %v in %d files", filter, ending, got, files)
			}
		}
	}
}

func TestSplitKeepsFoldersAndCopiesOnlyThoseThatChanged(t *testing.T) {
	many := slices.Repeat([]string{"a text of some length"}, 100)
	c, notes := newNotes(t, many, many)
	c.cp("6 files copied", "--split", "1000", "csv/partitions")
	c.cp("0 files copied, 0 B; 6 unchanged", "--split", "1000", "csv/partitions")
	c.check(os.Remove(c.dest + "/side=1/part-00002.csv"))
	c.cp("3 files copied", "--split", "1000", "csv/partitions")
	if got, _ := c.readSplit("side=1", "csv", 1000); !slices.Equal(got, notes[100:]) {
		t.Errorf("got %v", got)
	}
	c.cp("no longer has 4 files", "--split", "1M", "csv/partitions")
	c.cp("4 deleted", "--delete", "--split", "1M", "csv/partitions")
	if got, files := c.readSplit("side=0", "csv", 1<<20); !slices.Equal(got, notes[:100]) || files != 1 {
		t.Errorf("got %v in %d files", got, files)
	}
}

func TestASplitThatFailsLeavesTheLastOneButNotItsChecksums(t *testing.T) {
	random, large := rand.New(rand.NewPCG(1, 1)), ""
	for range 1000 {
		large += fmt.Sprint(random.Uint64())
	}
	c, notes := newNotes(t, slices.Repeat([]string{"small"}, 2000), []string{"small", large})
	for _, ending := range splitEndings {
		c.dest = t.TempDir()
		sums := filepath.Join(c.dest, "SHA256SUMS")
		c.cp("1 file copied", "--split", "1M", "--checksums", sums, ending)
		if text, _ := os.ReadFile(sums); !strings.HasSuffix(string(text), "  part-00000."+ending+"\n") {
			t.Errorf("the checksums are %q", text)
		}
		c.cp("a single row makes a file of", "--split", "4K", "--checksums", sums, ending)
		partials, _ := filepath.Glob(c.dest + "/.icebergfs-cp/.icebergfs-partial-*")
		if got, _ := c.readSplit(".", ending, 1<<20); !slices.Equal(got, notes) || exists(sums) || len(partials) > 0 {
			t.Errorf("%s: %d rows, checksums: %v, partials: %q", ending, len(got), exists(sums), partials)
		}
	}
	c.cp("the header alone", "--split", "5", "where.id.lt.0/csv")
	c.cp("the schema alone", "--split", "5", "where.id.lt.0/parquet")
	c.cp("directory of parts", "--split", "1M", "current")
	c.cp("directory of parts", "--split", "1M", "partitions")
	c.cp("directory of parts", "--split", "1M", "rows.csv")
}
