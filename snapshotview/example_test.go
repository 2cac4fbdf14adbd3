package snapshotview_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"

	"icebergfs/snapshotview"
)

func Example() {
	table, err := snapshotview.Open(context.Background(), "../testdata/spark/warehouse/db/sales", snapshotview.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer table.Close()

	files := 0
	err = fs.WalkDir(table, "tags/audited/where=id<100", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files++
		}
		return err
	})
	rows, readErr := fs.ReadFile(table, "tags/audited/where=id<100/count.txt")
	fmt.Println(files, "files", err, readErr)
	fmt.Printf("rows: %s", rows)
	// Output:
	// 3 files <nil> <nil>
	// rows: 100
}
