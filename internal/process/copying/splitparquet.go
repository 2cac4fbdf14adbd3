package copying

import (
	"bytes"
	"context"
	"errors"
	"path/filepath"
	"sort"

	"icebergfs/internal/content/evolve"
	"icebergfs/internal/content/rows"
	"icebergfs/internal/format/column"
	"icebergfs/internal/format/parquet"
	"icebergfs/internal/format/parquet/writer"
	"icebergfs/internal/storage/local"
)

// The size of a Parquet file is known only once it is closed. So each is given as many values as
// would nearly have filled the one before. One that still comes out too large is read back, and packed again.

const parquetFill = 0.9

// A parquetPacker deals rows out to files. Values are measured by Vector.Size.
type parquetPacker struct {
	*split
	capacity int64 // the values that a file is expected to hold

	file         *partial // nil between two files
	writer       *writer.Writer
	values, rows int64 // in the file
}

func (s *split) packParquet(ctx context.Context, evenIfEmpty bool) error {
	p := &parquetPacker{split: s}
	return s.query.Table.Cache.Run(ctx, func(ctx context.Context) error {
		for _, file := range s.files { // of a run that had to give up its memory
			file.discard()
			s.share.Written.Add(-file.size)
			if file != p.file {
				s.share.FilesDone.Add(-1)
			}
		}
		s.files, p = nil, &parquetPacker{split: s}
		return p.pack(ctx, evenIfEmpty)
	})
}

func (p *parquetPacker) pack(ctx context.Context, evenIfEmpty bool) error {
	err := rows.Scan(ctx, p.query, func(vectors []*column.Vector, n int) error { return p.add(ctx, vectors, n) })
	if err == nil && len(p.files) == 0 && evenIfEmpty {
		err = p.begin(ctx)
	}
	for err == nil && p.file != nil {
		err = p.end(ctx)
	}
	return err
}

func sizeOf(vectors []*column.Vector, start, end int) (size int64) {
	for _, v := range vectors {
		size += v.Size(start, end)
	}
	return size
}

func (p *parquetPacker) learn(values, fileSize int64) {
	p.capacity = max(int64(min(parquetFill*float64(p.options.Split)*float64(values)/float64(fileSize), 1<<60)), 1)
}

func (p *parquetPacker) add(ctx context.Context, vectors []*column.Vector, n int) error {
	if p.capacity == 0 {
		var trial bytes.Buffer
		file := writer.New(&trial, p.query.Fields)
		if err := errors.Join(file.Write(vectors), file.Close()); err != nil {
			return err
		}
		p.learn(sizeOf(vectors, 0, n), int64(trial.Len()))
	}
	for start := 0; start < n; {
		end, room := n, p.capacity-p.values
		if sizeOf(vectors, start, n) > room {
			end = start + sort.Search(n-start, func(k int) bool { return sizeOf(vectors, start, start+k+1) > room })
		}
		var err error
		if end == start && p.file != nil {
			err = p.end(ctx)
		} else {
			end = max(end, start+1)
			err, start = p.write(ctx, vectors, start, end), end
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *parquetPacker) begin(ctx context.Context) (err error) {
	p.file, err = p.create()
	if err == nil {
		p.writer = writer.New(p.file, p.query.Fields)
		p.writer.Within(ctx, p.query.Table.Cache)
	}
	return err
}

func (p *parquetPacker) write(ctx context.Context, vectors []*column.Vector, start, end int) error {
	if p.file == nil {
		if err := p.begin(ctx); err != nil {
			return err
		}
	}
	p.values, p.rows = p.values+sizeOf(vectors, start, end), p.rows+int64(end-start)
	some := make([]*column.Vector, len(vectors))
	for i, v := range vectors {
		some[i] = v.Slice(start, end)
	}
	return p.writer.Write(some)
}

// end may leave another file open, with the rows that did not fit.
func (p *parquetPacker) end(ctx context.Context) error {
	file, values, n := p.file, p.values, p.rows
	p.file, p.values, p.rows = nil, 0, 0
	if err := p.writer.Close(); err != nil {
		return err
	}
	if err := p.finish(file); err != nil {
		return err
	}
	p.learn(values, file.size)
	switch {
	case file.size <= p.options.Split:
		return nil
	case n == 0:
		return p.tooLarge("the schema alone", file.size)
	case n == 1:
		return p.tooLarge("a single row", file.size)
	}
	defer file.discard()
	p.files = p.files[:len(p.files)-1]
	p.share.FilesDone.Add(-1)
	p.share.Written.Add(-file.size)
	return p.addAgain(ctx, filepath.Join(p.root.Name(), file.name))
}

func (p *parquetPacker) addAgain(ctx context.Context, name string) error {
	stored, err := local.Store{}.Open(ctx, name)
	if err != nil {
		return err
	}
	defer stored.Close()
	file, err := parquet.Open(ctx, stored, name)
	if err != nil {
		return err
	}
	source := evolve.Source{Name: name, Fields: file.Fields()}
	matches, err := source.Match(p.query.Fields)
	for i, group := range file.Groups() {
		if err == nil {
			err = source.Scan(ctx, file, i, matches, []column.Range{{End: group.Rows}}, func(batch column.Range, vectors []*column.Vector) error {
				return p.add(ctx, vectors, int(batch.Len()))
			})
		}
	}
	return err
}
