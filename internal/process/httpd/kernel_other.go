//go:build !linux

package httpd

import (
	"net"
	"os"

	"icebergfs/internal/storage"
)

func duplicate(storage.File) *os.File { return nil }

func limitUnsent(net.Conn) {}
