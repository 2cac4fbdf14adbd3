package vfs

import (
	"context"
	"time"

	"icebergfs/internal/schema"
)

// This file has what a front end for people needs to know of a tree, and its files do not say.

// A Showable is a Root that can be shown to people.
type Showable interface {
	// Top returns the Table, or the directory of tables, with no .icebergfs in it.
	// For a spreadsheet, the CSV below it has no cell that would run as a formula.
	Top(forSpreadsheet bool) Dir
}

// A Table is the first such Dir on a path.
type Table interface {
	Dir
	Rollbacks(ctx context.Context) ([]Rollback, error)
}

// A Rollback is a time when a table went back from one snapshot to an older one.
type Rollback struct {
	At       time.Time
	From, To string
}

// A View is a Dir that has rows.
type View interface {
	Dir
	OfSnapshot
	Describe() Description
}

// A Description says what can be asked of a View.
type Description struct {
	Columns, Chosen []schema.Field
	HasKey          bool     // the table names the columns that identify a row
	Doubts          []string // over filters that are valid, but look like slips
}
