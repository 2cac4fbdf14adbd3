//go:build integration

package release_test

import (
	"cmp"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"icebergfs/internal/testing/mounttest"
	"icebergfs/internal/testing/servertest"
)

// TestGoAPI lists the exported API as Go's own api/go1.txt does, a line for each feature.
func TestGoAPI(t *testing.T) {
	t.Parallel()
	list := servertest.Command("go", "list", "-deps", "-export", "-f", "{{.ImportPath}}\t{{.Export}}", "./...")
	list.Dir, list.Env = cmp.Or(mounttest.Source, servertest.Root(t)), append(list.Env, "CGO_ENABLED=0")
	compiled := map[string]string{}
	for line := range strings.Lines(servertest.Run(t, list)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "\t")
		compiled[path] = file
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(compiled[path]) })

	api := facts{}
	for path := range compiled {
		// The public packages are the folders at the top.
		if top, ours := strings.CutPrefix(path, "icebergfs/"); !ours || strings.Contains(top, "/") {
			continue
		}
		pkg, err := packages.Import(path)
		check(t, err)
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				api.addObject(path+"."+name, object)
			}
		}
	}
	api.hold(t, "api.tsv")
}

func (f facts) addObject(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		f[name] = "const " + typeText(object.Type()) + " = " + object.Val().ExactString()
	case *types.Var:
		f[name] = "var " + typeText(object.Type())
	case *types.Func:
		f[name] = typeText(object.Type())
	case *types.TypeName:
		f.addType(name, object.Type())
	}
}

func (f facts) addType(name string, t types.Type) {
	if fields, ok := t.Underlying().(*types.Struct); ok {
		f[name] = "struct"
		for field := range fields.Fields() {
			if field.Exported() {
				f[name+"."+field.Name()] = "field " + typeText(field.Type())
			}
		}
	} else {
		f[name] = typeText(t.Underlying()) // an interface is held whole, since a new method breaks its implementers
	}
	if types.Comparable(t) {
		f[name+" =="] = "allowed"
	}
	for suffix, receiver := range map[string]types.Type{"": t, "*": types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				f[name+suffix+"."+method.Obj().Name()] = typeText(method.Type())
			}
		}
	}
}

// typeText leaves out the names of parameters, which no caller depends on.
func typeText(t types.Type) string {
	unnamed := func(list *types.Tuple) *types.Tuple {
		var bare []*types.Var
		for v := range list.Variables() {
			bare = append(bare, types.NewParam(token.NoPos, nil, "", v.Type()))
		}
		return types.NewTuple(bare...)
	}
	if s, ok := t.(*types.Signature); ok && s.TypeParams() == nil {
		t = types.NewSignatureType(nil, nil, nil, unnamed(s.Params()), unnamed(s.Results()), s.Variadic())
	}
	return types.TypeString(t, nil)
}

// TestAnotherModuleImportsThisOne follows the steps of docs/reference/operations.md.
func TestAnotherModuleImportsThisOne(t *testing.T) {
	t.Parallel()
	root, dir := servertest.Root(t), t.TempDir()
	program, err := os.ReadFile("testdata/importer/main.go")
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "main.go"), program, 0o644))
	shell := servertest.Command("sh", "-ec", `
		go mod init example.com/report
		go mod edit -require icebergfs@v0.0.0 -replace icebergfs="$0"
		cp "$0/go.sum" .
		go run -mod=mod . "$0/testdata/spark/warehouse/db/sales"`, root)
	shell.Dir, shell.Env = dir, append(shell.Env, "CGO_ENABLED=0")
	files := strings.Count(mounttest.Run(t, "ls", root+"/testdata/spark/warehouse/db/sales", "current").Stdout, "\n")
	if got, want := servertest.Run(t, shell), strconv.Itoa(files)+" files\n"; got != want || files == 0 {
		t.Errorf("got %q, want %q", got, want)
	}
}
