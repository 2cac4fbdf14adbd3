package httpd

import (
	"encoding/json"
	"io/fs"
	"os"
	"sync"
	"time"

	"icebergfs/internal/base/fault"
)

// The fields of a line are public.
type accessLine struct {
	Time      time.Time `json:"time"`
	Client    string    `json:"client"`
	Key       string    `json:"key"`
	Method    string    `json:"method"`
	Operation string    `json:"operation"`
	Path      string    `json:"path"`
	Range     string    `json:"range,omitempty"`
	Snapshot  string    `json:"snapshot"`
	Status    int       `json:"status"`
	Bytes     int64     `json:"bytes"`
	Seconds   float64   `json:"seconds"`
	Error     string    `json:"error,omitempty"`
}

// An AccessLog is a file with a line of JSON for each request. If the file is moved away, as by logrotate, a new one is made.
type AccessLog struct {
	name string

	mu   sync.Mutex
	file *os.File
	info fs.FileInfo
}

// OpenAccessLog appends to the file. The caller must close it.
func OpenAccessLog(name string) (*AccessLog, error) {
	l := &AccessLog{name: name}
	if err := l.open(); err != nil {
		return nil, fault.Invalid("--access-log: %v", err)
	}
	return l, nil
}

func (l *AccessLog) open() error {
	file, err := os.OpenFile(l.name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	l.file.Close() // of nil, at first
	l.file = file
	l.info, err = file.Stat()
	return err
}

func (l *AccessLog) write(line accessLine) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if info, err := os.Stat(l.name); err != nil || !os.SameFile(info, l.info) {
		_ = l.open() // until that works, the old file loses no line
	}
	return json.NewEncoder(l.file).Encode(line)
}

// Close closes the file. The log may be nil.
func (l *AccessLog) Close() error {
	if l == nil {
		return nil
	}
	return l.file.Close()
}
