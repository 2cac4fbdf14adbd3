package follow

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"icebergfs/internal/vfs"
)

// give gives the batch that ends at a mark, and moves the cursor there.
func (f *follower) give(ctx context.Context, changes vfs.Dir, end *mark) error {
	batch, realPath, err := vfs.Walk(ctx, changes, cmp.Or(f.attempt.realPath, f.Path))
	if err != nil {
		return err
	}
	f.attempt.realPath = realPath
	if len(f.Command) == 0 {
		err = f.print(ctx, batch, end)
	} else {
		err = f.hand(ctx, batch, end)
	}
	if err != nil {
		return err
	}
	f.cursor.At, f.cursor.Pending = end, nil
	return f.save()
}

// promise saves a batch's range, before the consumer can see any of it.
func (f *follower) promise(end *mark) error {
	if f.cursor.Pending != nil {
		return nil
	}
	f.cursor.Pending = end
	return f.save()
}

// print goes on from where an outage stopped it, so that no line is torn. A range gives the same bytes each time.
func (f *follower) print(ctx context.Context, batch vfs.Node, end *mark) error {
	err := vfs.Write(ctx, &printer{follower: f, end: end, skip: f.attempt.printed}, batch)
	if file, isFile := f.Stdout.(*os.File); isFile && err == nil && f.file != nil {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file.Sync() // before the cursor says that the rows are there
		}
	}
	return err
}

// A printer drops the bytes that an earlier attempt wrote.
type printer struct {
	*follower
	end  *mark
	skip int64
}

func (w *printer) Write(p []byte) (int, error) {
	if err := w.promise(w.end); err != nil {
		return 0, err
	}
	skipped := int(min(w.skip, int64(len(p))))
	n, err := w.Stdout.Write(p[skipped:])
	w.skip -= int64(skipped)
	w.attempt.printed += int64(n)
	return skipped + n, err
}

// hand runs the command on a batch that is whole in a file. A pipe would end early if this process were killed, and seem whole.
func (f *follower) hand(ctx context.Context, batch vfs.Node, end *mark) error {
	spool, err := os.CreateTemp("", "icebergfs-batch-")
	if err != nil {
		return fmt.Errorf("the batch needs a file, and TMPDIR says where: %w", err)
	}
	if os.Remove(spool.Name()) != nil { // Windows removes no file that is open
		defer os.Remove(spool.Name())
	}
	defer spool.Close()
	if err := vfs.Write(ctx, spool, batch); err != nil {
		return fmt.Errorf("building the batch: %w", err)
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	if err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err == nil {
		err = f.promise(end)
	}
	if err != nil {
		return err
	}
	return f.runCommand(ctx, spool, size)
}

func (f *follower) runCommand(ctx context.Context, spool *os.File, size int64) error {
	command := exec.CommandContext(ctx, f.Command[0], f.Command[1:]...)
	command.Stdin, command.Stdout, command.Stderr = spool, f.Stdout, f.Stderr
	command.Env = append(os.Environ(), "ICEBERGFS_FROM="+f.cursor.At.Name, "ICEBERGFS_TO="+f.cursor.Pending.Name)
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
		return fmt.Errorf("%s stopped reading after %d of %d bytes, so %s. It must read all of a batch, or none to skip it", f.Command[0], read, size, again)
	}
	return err
}
