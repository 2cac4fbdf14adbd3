// Package filelock locks open files between processes. The system frees a lock
// when its holders have ended, however they ended.
package filelock

import "errors"

// ErrHeld says that another holds the lock.
var ErrHeld = errors.New("another process holds its lock")
