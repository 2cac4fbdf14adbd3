// Package keys says who may use a server, and which tables each of them sees.
package keys

import (
	"crypto/rand"
	"log/slog"
	"os"
	"regexp"
	"runtime"
)

// validID leaves out what parts the fields of a signature, and what a shell would act on.
var validID = regexp.MustCompile(`^[\w.@+-]+$`)

const idAdvice = "may hold only letters, digits and . _ @ + -"

// A Key lets its holder see some tables.
type Key struct {
	ID, Secret string
	Tables     Tables
}

// New makes a key to every table.
func New() Key { return Key{ID: "icebergfs", Secret: rand.Text(), Tables: Everything} }

// A Ring finds a key by its id, among the keys as they are now.
type Ring func(id string) (Key, bool)

// Only is the Ring of one key.
func Only(key Key) Ring {
	return func(id string) (Key, bool) { return key, id == key.ID }
}

func warnIfShared(log *slog.Logger, file string) {
	if info, err := os.Stat(file); err == nil && info.Mode()&0o066 != 0 && runtime.GOOS != "windows" {
		log.Warn("other users can read or change the key file; chmod 600 keeps them out", "file", file, "mode", info.Mode())
	}
}
