package daemon

import (
	"fmt"
	"log/slog"
	"os"

	"github.com/coreos/go-systemd/v22/journal"
)

// A Log is a logger and the file, if any, that it writes to.
type Log struct {
	*slog.Logger
	file *os.File
}

// OpenLog logs to the named file. With no name it logs to standard error, or in
// the background to the journal, or nowhere if there is none.
func OpenLog(fileName string, inBackground bool, level slog.Level) (*Log, error) {
	log := new(Log)
	options := &slog.HandlerOptions{Level: level}
	handler := slog.DiscardHandler
	switch {
	case fileName != "":
		var err error
		log.file, err = os.OpenFile(fileName, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return nil, fmt.Errorf("--log-file: %w", err)
		}
		handler = slog.NewTextHandler(log.file, options)
	case !inBackground:
		handler = slog.NewTextHandler(os.Stderr, options)
	case journal.Enabled():
		handler = newJournalHandler(level, journal.Send)
	}
	log.Logger = slog.New(handler)
	return log, nil
}

// Close closes the log's file.
func (l *Log) Close() error {
	if l.file == nil {
		return nil
	}
	return l.file.Close()
}
