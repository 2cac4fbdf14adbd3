//go:build integration

package fusefs_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"icebergfs/fusefs"
	"icebergfs/snapshotview"
)

func ExampleMount() {
	table, err := snapshotview.Open(context.Background(), "../testdata/spark/warehouse/db/sales", snapshotview.Options{})
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "sales")
	if err != nil {
		log.Fatal(err)
	}
	server, err := fusefs.Mount(dir, table, fusefs.Options{Path: "current"})
	if err != nil {
		log.Fatal(err)
	}

	// Any program can read the directory now. A daemon would call server.Wait.
	count, err := os.ReadFile(filepath.Join(dir, "limit=3", "count.txt"))
	if err != nil {
		log.Print(err)
	}
	fmt.Print(string(count))

	if err := server.Unmount(); err != nil {
		log.Fatal(err)
	}
	table.Close()
	os.Remove(dir)
	// Output: 3
}
