//go:build integration

package e2e_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

func TestInstalledPackages(t *testing.T) {
	t.Parallel()
	root, dist := servertest.Root(t), t.TempDir()
	offline := []string{"PIP_NO_INDEX=1", "PIP_FIND_LINKS=" + servertest.Tool(t, "wheels")}
	build := servertest.Command(filepath.Join(root, "scripts/package.sh"))
	build.Env = append(append(build.Env, offline...), "DIST="+dist)
	servertest.Run(t, build)
	built := func(ending string) string {
		files, _ := filepath.Glob(filepath.Join(dist, "*"+ending))
		if len(files) != 1 {
			t.Fatalf("the packages that end in %s are %q", ending, files)
		}
		return files[0]
	}
	version := strings.TrimSpace(servertest.Run(t, servertest.Command("dpkg-deb", "--field", built(".deb"), "Version")))

	for name, script := range map[string][]string{
		"deb and tarball": {"install.sh", built(".deb"), built(".tar.gz")},
		"rpm and image":   {"install_image.sh", root, version, built(".rpm"), built(".oci.tar")},
		"wheel":           {"install_wheel.sh", root, version, built(".whl")},
		"git URL":         {"install_wheel.sh", root, version, "git+file://" + root},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			words := append([]string{"bash", filepath.Join(root, "internal/testing/e2e/testdata", script[0])}, script[1:]...)
			if os.Geteuid() == 0 {
				// What the script installs, mounts and starts ends with these namespaces.
				words = append([]string{"unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"}, words...)
			}
			command := servertest.Command(words[0], words[1:]...)
			command.Env = append(command.Env, offline...)
			servertest.Run(t, command)
		})
	}
}

func TestDemoScript(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	mounttest.Binary(t) // so that the script finds it up to date, and does not replace it under other tests
	t.Cleanup(func() { mounttest.Run(t, "unmount", "--lazy", filepath.Join(dir, "mnt")) })
	result := mounttest.Finish(t, servertest.Command(filepath.Join(servertest.Root(t), "scripts/demo.sh"), dir))
	expectResult(t, result, 0, "")
	for _, want := range []string{"$ ls mnt/", "\n200000\n", "\n199900\n", ",qty,", ",quantity,", "\npart-", "\ndate=2026-08-01\n", "DELETE\t100\n", "unmount mnt"} {
		if !strings.Contains(result.Stdout, want) {
			t.Errorf("no %q in\n%s", want, result.Stdout)
		}
	}
}
