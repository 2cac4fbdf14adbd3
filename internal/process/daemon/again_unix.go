//go:build unix

package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// The values of stageVariable.
const (
	foreground = "foreground"
	background = "background"
)

// readyWord is what a background process prints once it serves.
const readyWord = "ready\n"

// Background runs this program again with args and settings, in a session of its
// own. It returns once that process calls Ready or ends; until then the two
// share standard error, and ending ctx stops it.
func Background(ctx context.Context, args []string, settings any) error {
	program, input, err := prepare(settings)
	if err != nil {
		return err
	}
	defer input.Close()
	child := exec.Command(program, args...)
	child.Env = append(os.Environ(), stageVariable+"="+background)
	child.Stdin, child.Stderr = input, os.Stderr
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	output, err := child.StdoutPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = child.Process.Signal(syscall.SIGTERM) })
	said, _ := io.ReadAll(output)
	if stop() && string(said) == readyWord {
		return nil
	}
	err = child.Wait()
	if status := child.ProcessState.ExitCode(); status > 0 {
		return &ExitError{status}
	}
	return fmt.Errorf("the mount ended before it was ready: %w", errors.Join(err, context.Cause(ctx)))
}

// Replace runs this program again in this process, with args and settings. It
// returns only if it fails.
func Replace(args []string, settings any) error {
	program, input, err := prepare(settings)
	if err != nil {
		return err
	}
	defer input.Close()
	if err := unix.Dup2(int(input.Fd()), syscall.Stdin); err != nil {
		return err
	}
	return syscall.Exec(program, append([]string{program}, args...), append(os.Environ(), stageVariable+"="+foreground))
}

// prepare returns this program's path, and a pipe that holds the settings.
func prepare(settings any) (program string, input *os.File, err error) {
	program, err = os.Executable()
	if err != nil {
		return "", nil, err
	}
	text, err := json.Marshal(settings)
	if err != nil {
		return "", nil, err
	}
	input, pipe, err := os.Pipe()
	if err != nil {
		return "", nil, err
	}
	defer pipe.Close()
	// Nobody reads yet, so a write that does not fit must fail and not wait.
	fd := int(pipe.Fd())
	err = unix.SetNonblock(fd, true)
	if err == nil {
		if n, _ := unix.Write(fd, text); n != len(text) {
			err = fmt.Errorf("%d bytes of flags are too many: put the properties in a file for --config", len(text))
		}
	}
	if err != nil {
		input.Close()
		return "", nil, err
	}
	return program, input, nil
}

// detach releases the parent that waits in Background.
func detach(log *Log) error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	errorsTo := null
	if log.file != nil {
		errorsTo = log.file
	}
	// Go dies of SIGPIPE when a write to descriptor 1 finds no reader. On a duplicate it is only an error.
	parent, err := unix.Dup(syscall.Stdout)
	if err != nil {
		return err
	}
	defer unix.Close(parent) //nolint:errcheck // only the write's error matters
	if _, err := unix.Write(parent, []byte(readyWord)); err != nil {
		return fmt.Errorf("the command that started the mount has gone: %w", err)
	}
	return errors.Join(
		unix.Dup2(int(errorsTo.Fd()), syscall.Stderr),
		unix.Dup2(int(null.Fd()), syscall.Stdin),
		unix.Dup2(int(null.Fd()), syscall.Stdout),
	)
}
