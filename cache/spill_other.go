//go:build !linux

package cache

import "os"

func createUnnamed(dir string) (*os.File, error) { return createAndUnlink(dir) }

// punchHole does nothing here, so a freed slot keeps its disk until it is used again.
func punchHole(*os.File, int64, int64) {}
