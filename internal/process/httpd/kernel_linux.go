package httpd

import (
	"net"
	"os"

	"golang.org/x/sys/unix"

	"icebergfs/internal/storage"
)

// duplicate returns a file on local disk in the form that net/http can hand to sendfile, or else nil.
// The two share an offset, which the original never uses.
func duplicate(contents storage.File) *os.File {
	local, ok := contents.(storage.Descriptor)
	if !ok {
		return nil
	}
	fd, err := unix.FcntlInt(local.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return os.NewFile(uintptr(fd), "a stored file")
}

// limitUnsent keeps the kernel from taking megabytes for a slow client, whose answer would then seem to have ended long before it has.
func limitUnsent(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil { // a failure costs only that
		_ = raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, bufferSize)
		})
	}
}
