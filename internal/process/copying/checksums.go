package copying

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"icebergfs/internal/base/fault"
	"icebergfs/internal/base/parallel"
	"icebergfs/internal/vfs"
)

// sha256sum spells these so in a name, and then begins the line with a backslash.
var checksumEscapes = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

// writeChecksums reads the files back, so it vouches for what is on disk, unchanged files included.
func (c *Copy) writeChecksums(ctx context.Context, dir string, names []string) error {
	if c.options.Checksums == "" {
		return nil
	}
	if _, err := os.Lstat(c.options.Checksums); err == nil { // Begin removed it
		return fault.Invalid("--checksums names %s, which is one of the copied files", c.options.Checksums)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	slices.Sort(names)
	lines, err := parallel.Map(ctx, len(names), parallel.Cores, func(_ context.Context, i int) (string, error) {
		digest, spelled := sha256.New(), checksumEscapes.Replace(names[i])
		err := hashFile(root, names[i], digest)
		line := fmt.Sprintf("%x  %s\n", digest.Sum(nil), spelled)
		if spelled != names[i] {
			line = `\` + line
		}
		return line, err
	})
	if err != nil {
		return err
	}
	return c.writeAlone(ctx, c.options.Checksums, &vfs.Export{Write: func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, strings.Join(lines, ""))
		return err
	}}, new(Progress))
}
