// Record writes the test files of package names. Run it in the module's root.
// It reads the exported names of that tree, or of the checkout that its argument names.
//
//	go run ./internal/released/names/record [DIR]
package main

import (
	"cmp"
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	module = "github.com/ptxla/ptxla/"
	folder = "internal/released/names"
)

// private matches the packages that are no part of the library.
var private = regexp.MustCompile(`^(cmd|examples|golden)\b|\binternal\b`)

func main() {
	flag.Parse()
	if err := record(cmp.Or(flag.Arg(0), ".")); err != nil {
		log.Fatal(err)
	}
}

func record(tree string) error {
	exports, paths, err := compile(tree)
	if err != nil {
		return err
	}
	packages := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		p, err := packages.Import(path)
		if err != nil {
			return err
		}
		text, err := usesOf(p)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if err := os.WriteFile(filepath.Join(folder, p.Name()+"_test.go"), text, 0o666); err != nil {
			return err
		}
	}
	return nil
}

// compile returns the file of export data for each package that a tree needs, and the paths of its public ones.
func compile(tree string) (exports map[string]string, public []string, err error) {
	list := exec.Command("go", "list", "-tags", "gorgonia", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}", "./...")
	list.Dir, list.Stderr = tree, os.Stderr
	output, err := list.Output()
	exports = map[string]string{}
	for line := range strings.Lines(string(output)) {
		path, file, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		exports[path] = file
		if inModule, ok := strings.CutPrefix(path, module); ok && !private.MatchString(inModule) {
			public = append(public, path)
		}
	}
	return exports, public, err
}
