package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"icebergfs/cache"
	"icebergfs/internal/base/memo"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/testing/pqtest"
)

func TestPagesLargerThanTheBudget(t *testing.T) {
	t.Parallel()
	type plainRow struct {
		Text *string `parquet:"text,plain"`
	}
	type dictionaryRow struct {
		Text *string `parquet:"text,dict"`
	}
	var plain []plainRow
	var indexed []dictionaryRow
	for i := range 3000 {
		var text *string
		if i%7 != 0 {
			text = new(fmt.Sprint(i/2, strings.Repeat("lorem ipsum ", 1500)))
		}
		plain, indexed = append(plain, plainRow{text}), append(indexed, dictionaryRow{text})
	}
	var v1, v2, dictionary, snappy bytes.Buffer
	onePage, zstd := peer.PageBufferSize(64<<20), peer.Compression(&peer.Zstd)
	check(t, peer.Write(&v1, plain, onePage, zstd, peer.DataPageVersion(1)))
	check(t, peer.Write(&v2, plain, onePage, zstd))
	check(t, peer.Write(&dictionary, indexed, zstd))
	check(t, peer.Write(&snappy, plain, onePage, peer.Compression(&peer.Snappy)))

	read := func(file *bytes.Buffer, maxMemory int64) (*column.Vector, error) {
		c, err := cache.New(cache.Options{MaxMemory: maxMemory, Dir: t.TempDir()})
		check(t, err)
		defer c.Close()
		f, budget := pqtest.Open(t, file.Bytes()), memo.Unseal(c)
		f.UseCache(budget, memo.KeyOf("file"))
		v, err := pqtest.ReadColumn(t.Context(), f, 0, 100)
		if _, isFree := budget.Spare(t.Context(), budget.Limit()*3/4); !isFree {
			t.Error("a page's memory was not given back")
		}
		return v, err
	}
	const tooLittle, enough = 20 << 20, 128 << 20
	for name, c := range map[string]struct {
		file      *bytes.Buffer
		maxMemory int64
	}{"version 1": {&v1, tooLittle}, "version 2": {&v2, tooLittle}, "dictionary": {&dictionary, tooLittle}, "snappy": {&snappy, enough}} {
		v, err := read(c.file, c.maxMemory)
		check(t, err)
		for i, row := range plain {
			if v.IsNull(i) != (row.Text == nil) || row.Text != nil && string(v.Bytes(i)) != *row.Text {
				t.Fatalf("%s: row %d is %.20s", name, i, pqtest.Show(v, i))
			}
		}
	}
	if _, err := read(&snappy, tooLittle); !errors.Is(err, syscall.ENOMEM) || !strings.Contains(err.Error(), `test.parquet: column "text": a page needs`) {
		t.Errorf("a page that can be neither held nor streamed gave %v", err)
	}
}

func TestPagesOfAFewMegabytesAreForeseenOrLeased(t *testing.T) {
	t.Parallel()
	type row struct {
		Text string `parquet:"text"`
	}
	const page, length = 8 << 20, 1 << 10
	rows := make([]row, 3*page/length)
	for i := range rows {
		rows[i].Text = fmt.Sprintf("%-*d", length, i)
	}
	plain, dictionary := peer.DefaultEncoding(&peer.Plain), peer.DefaultEncoding(&peer.RLEDictionary)
	for name, c := range map[string]struct {
		rows     []row
		options  []peer.WriterOption
		foreseen bool
	}{
		"a plain page":                  {rows[:page/length], []peer.WriterOption{plain, peer.PageBufferSize(2 * page)}, true},
		"uneven plain pages":            {rows, []peer.WriterOption{plain, peer.PageBufferSize(page + page/4)}, false},
		"a dictionary":                  {rows[:page/length], []peer.WriterOption{dictionary}, true},
		"a dictionary, then small ones": {rows, []peer.WriterOption{dictionary, peer.DictionaryMaxBytes(page)}, false},
	} {
		var file bytes.Buffer
		check(t, peer.Write(&file, c.rows, append(c.options, peer.Compression(&peer.Zstd))...))
		memory, err := cache.New(cache.Options{})
		check(t, err)
		f := pqtest.Open(t, file.Bytes())
		f.UseCache(memo.Unseal(memory), memo.KeyOf("file"))
		allowed, leased := f.Groups()[0].CursorMemory(), int64(0)
		check(t, f.EachRun(t.Context(), 0, f.Leaves[0], []column.Range{{End: 1}}, func(*parquet.Run) {
			leased = memory.Counters()["cache_reserved_bytes"]
		}))
		if allowed+leased < page || c.foreseen != (leased == 0) {
			t.Errorf("%s: a page of %d bytes was allowed %d and leased %d", name, page, allowed, leased)
		}
		check(t, memory.Close())
	}
}
