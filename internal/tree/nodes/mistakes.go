package nodes

import (
	"context"
	"io"

	"icebergfs/internal/base/memo"
	"icebergfs/internal/planning/funnel"
)

// This file is for mistakes that give no error of their own.

// maxDoubts is how many a tree remembers having told of.
const maxDoubts = 1000

// tellDoubts logs each doubt over the view's filters, once. A command's log is its standard error.
func (v view) tellDoubts() {
	for _, doubt := range v.query.Doubts {
		table := v.selection.Table.Path
		if told, _ := v.door.doubts.ContainsOrAdd(memo.KeyOf("doubt", table, doubt), struct{}{}); !told {
			v.door.failures.add("note", v.path(), doubt)
			v.door.Env.Logger.Warn(doubt)
		}
	}
}

// withDoubts ends a report with the doubts over its view's filters. The report's name must tell spellings apart, which a query does not.
func withDoubts(write viewWriter) viewWriter {
	return func(ctx context.Context, w io.Writer, v view, state *funnel.Table) error {
		err := write(ctx, w, v, state)
		for _, doubt := range v.query.Doubts {
			if err == nil {
				_, err = io.WriteString(w, "\n"+doubt+"\n")
			}
		}
		return err
	}
}

// tripwire is a file for about/ that stops a reader which searches a table's whole directory for Parquet
// files. It would add up every snapshot, with no error. The reader's message shows the file's name.
// Only a mount has it: the endpoint's recursive listing has just the current files.
func (d tableDir) tripwire() []member {
	const text = "This is not a Parquet file. Read the table's current/ directory.\n\n" +
		"The table's own directory has every snapshot under it, so a program that searches all of it\n" +
		"would give each row many times, and deleted rows too. This file is here to stop that program.\n"
	if at := d.mount.Load(); at == nil || at.point == "" {
		return nil
	}
	return []member{{"read-the-current-directory-instead.parquet", fixedText(text, d.opened)}}
}
