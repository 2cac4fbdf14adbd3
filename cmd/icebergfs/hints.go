package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"icebergfs/internal/base/fault"
)

// This file recognises common mistakes at a shell, and says what to type instead.

var (
	remoteSource = regexp.MustCompile(`^[\w.+-]*:(//|[^/]*$)`)
	plainWord    = regexp.MustCompile(`^[\w./:=,@+-]+$`)

	// sqlName matches a table as Spark and Trino name it, with or without quotes around the parts.
	sqlName    = regexp.MustCompile("^[`\"]?[\\pL_][\\pL\\d_-]*[`\"]?(\\.[`\"]?[\\pL\\d_-]+[`\"]?)+$")
	fileEnding = regexp.MustCompile(`\.(json|gz|parquet|avro|orc|csv|db|ya?ml)$`)

	// cutPredicate matches a path whose filter ends in a column, where an operator should follow.
	cutPredicate = regexp.MustCompile(`(^|/)where=([^/]*[ (])?[\w.()]+$`)
)

func withHint(err error, hint string) error {
	if err == nil || hint == "" {
		return err
	}
	return fmt.Errorf("%w\n%s", err, hint)
}

// commandLine writes a command so that it can be pasted into a shell.
func commandLine(args ...string) string {
	words := []string{"icebergfs"}
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isTable(path string) bool {
	return exists(filepath.Join(path, "metadata"))
}

func looksLikeSource(text string) bool {
	isRemote := remoteSource.MatchString(text) && !exists(text)
	return isRemote || isTable(text) || strings.HasSuffix(text, ".metadata.json")
}

func checkMountArguments(source, dir string) error {
	if looksLikeSource(dir) && !looksLikeSource(source) {
		return fault.Invalid("the source comes first: %s", commandLine("mount", dir, source))
	}
	// A warehouse would list the mount as a namespace of its own, without end.
	if !isTable(source) && isInside(dir, source) {
		return fault.Invalid("the mount point %s lies inside the source %s: choose a directory outside it", dir, source)
	}
	return nil
}

// isInside reports whether dir lies below parent, once links are followed.
func isInside(dir, parent string) bool {
	dir, dirErr := filepath.EvalSymlinks(deviceName(dir))
	parent, parentErr := filepath.EvalSymlinks(deviceName(parent))
	return dirErr == nil && parentErr == nil && strings.HasPrefix(dir, strings.TrimSuffix(parent, "/")+"/")
}

// sourceHint is for a source that did not open.
func sourceHint(command *cobra.Command, args []string) string {
	if len(args) == 2 && looksLikeSource(args[1]) && !looksLikeSource(args[0]) {
		return "The source comes first: " + commandLine(command.Name(), args[1], args[0])
	}
	return cmp.Or(joinedPathHint(command, args), sqlNameHint(args[0]))
}

// sqlNameHint is for prod.shop.orders, which was taken for a path that does not exist.
func sqlNameHint(source string) string {
	if !sqlName.MatchString(source) || fileEnding.MatchString(source) || exists(source) {
		return ""
	}
	name := strings.NewReplacer("`", "", `"`, "").Replace(source)
	hint := "A colon follows a catalog's name, as in " + strings.Replace(name, ".", ":", 1)
	if strings.Count(name, ".") == 1 {
		hint += ", or :" + name + " for the default catalog"
	}
	return hint
}

// joinedPathHint is for a path written as part of the source, as it would be on a mount.
func joinedPathHint(command *cobra.Command, args []string) string {
	name := command.Name()
	if len(args) == 0 || !strings.Contains(command.Use, "SOURCE") {
		return ""
	} else if slices.Contains([]string{"ls", "cat", "cp"}, name) && !remoteSource.MatchString(args[0]) && isInMount(args[0]) {
		return fmt.Sprintf("%s is in a mount, where plain %s reads it. `icebergfs %[2]s` takes the source that was mounted", args[0], name)
	}
	source, inside := splitSource(args[0])
	switch {
	case inside == "":
		return ""
	case name == "serve":
		return subtreeHint(name, args[0])
	case name == "cp" && len(args) == 2, len(args) == 1 && strings.Contains(command.Use, "PATH"):
		return "The source and the path are two arguments: " + commandLine(append([]string{name, source, inside}, args[1:]...)...)
	}
	return ""
}

// subtreeHint is joinedPathHint for a command that takes --path.
func subtreeHint(name, joined string, others ...string) string {
	source, inside := splitSource(joined)
	if inside == "" {
		return ""
	}
	return "A path inside the table goes in --path: " + commandLine(slices.Concat([]string{name, source}, others, []string{"--path", inside})...)
}

// splitSource parts a path that does not exist into a local table and the rest, if it begins with one.
func splitSource(joined string) (source, inside string) {
	names := strings.Split(joined, "/")
	for i := 1; i < len(names) && !exists(joined); i++ {
		if source = strings.Join(names[:i], "/"); source != "" && isTable(source) {
			return source, strings.Join(names[i:], "/")
		}
	}
	return joined, ""
}

// redirectionHint is for where=id>4 without quotes, of which only where=id arrives.
func redirectionHint(command *cobra.Command, args []string, err error) string {
	path := args[len(args)-1]
	output, ok := command.OutOrStdout().(*os.File)
	if !ok || !errors.Is(err, fs.ErrInvalid) || !cutPredicate.MatchString(path) {
		return ""
	}
	info, statErr := output.Stat()
	name, linkErr := os.Readlink(fmt.Sprint("/proc/self/fd/", output.Fd()))
	if statErr != nil || linkErr != nil || !info.Mode().IsRegular() {
		return ""
	}
	name = filepath.Base(name)
	return fmt.Sprintf("The output went to the file %q. Did you mean: %s",
		name, commandLine(command.Name(), args[0], path+">"+name))
}
