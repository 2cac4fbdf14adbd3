package follow

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"icebergfs/internal/vfs"
)

// print goes on from where an outage stopped it, so that no line is torn. A range gives the same bytes each time.
func (f *follower) print(ctx context.Context, batch vfs.Node) error {
	out := &resumed{to: f.Stdout, skip: f.printed}
	err := vfs.Write(ctx, out, batch)
	f.printed += out.written
	if file, isFile := f.Stdout.(*os.File); isFile && err == nil && f.file != nil {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file.Sync() // before the cursor says that the rows are there
		}
	}
	return err
}

// A resumed writer drops the bytes that an earlier attempt wrote.
type resumed struct {
	to            io.Writer
	skip, written int64
}

func (w *resumed) Write(p []byte) (int, error) {
	skipped := int(min(w.skip, int64(len(p))))
	n, err := w.to.Write(p[skipped:])
	w.skip, w.written = w.skip-int64(skipped), w.written+int64(n)
	return skipped + n, err
}

// hand runs the command on a batch that is whole in a file. A pipe would end early if this process were killed, and seem whole.
func (f *follower) hand(ctx context.Context, batch vfs.Node, variables ...string) error {
	spool, err := os.CreateTemp("", "icebergfs-batch-")
	if err != nil {
		return fmt.Errorf("the batch needs a file, and TMPDIR says where: %w", err)
	}
	if os.Remove(spool.Name()) != nil { // Windows removes no file that is open
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
	if err := vfs.Write(ctx, spool, batch); err != nil {
		return fmt.Errorf("building the batch in %s: %w", os.TempDir(), err)
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	if err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err != nil {
		return err
	}

	command := exec.CommandContext(ctx, f.Command[0], f.Command[1:]...)
	command.Stdin, command.Stdout, command.Stderr = spool, f.Stdout, f.Stderr
	command.Env = append(os.Environ(), variables...)
	if f.file != nil && runtime.GOOS != "windows" {
		command.ExtraFiles = []*os.File{f.file.lock} // so that no follower starts while it runs, even if this one is killed
	}
	const again = "the batch was not taken, and the cursor has not moved"
	if err := command.Run(); err != nil {
		return fmt.Errorf("%s failed (%s), so %s", f.Command[0], err.Error(), again)
	}
	// A command may read nothing: it skips a batch that it has had, or opens /dev/stdin anew. Parquet is read in no set order.
	read, err := spool.Seek(0, io.SeekCurrent)
	if err == nil && read > 0 && read < size && !strings.HasSuffix(f.Path, ".parquet") {
		return fmt.Errorf("%s stopped reading after %d of %d bytes, so %s", f.Command[0], read, size, again)
	}
	return err
}
