// Instrument rewrites a copy of a Go application so that it records the functions that run for each
// request. Go's own coverage counters cannot be read while a test runs.
//
//	go run . COPY FOLDER_OF_GO_MOD MODULE_PATH
//
// Then have the application's outermost middleware call routerecorder.Request, and run its tests one
// at a time, with ROUTE_RECORDING naming a file.
package main

import (
	_ "embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed routerecorder/recorder.go
var recorder []byte

// instrument adds a call to the first line of each function, so that no line moves.
func instrument(root, path, module string) error {
	source, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, source, parser.ParseComments)
	if err != nil || ast.IsGenerated(file) {
		return err
	}
	name, err := filepath.Rel(root, path)
	if err != nil {
		return err
	}
	var bodies []token.Pos
	ast.Inspect(file, func(node ast.Node) bool {
		if function, ok := node.(*ast.FuncDecl); ok && function.Body != nil {
			bodies = append(bodies, function.Body.Lbrace)
		} else if literal, ok := node.(*ast.FuncLit); ok {
			bodies = append(bodies, literal.Body.Lbrace)
		}
		return true
	})
	if len(bodies) == 0 {
		return nil
	}
	for _, brace := range slices.Backward(bodies) {
		at := files.Position(brace)
		call := fmt.Appendf(nil, "routerecorder.Ran(%q);", fmt.Sprintf("%s:%d", filepath.ToSlash(name), at.Line))
		source = slices.Insert(source, at.Offset+1, call...)
	}
	clause := fmt.Appendf(nil, "; import %q", module+"/routerecorder")
	return os.WriteFile(path, slices.Insert(source, files.Position(file.Name.End()).Offset, clause...), 0o644)
}

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: go run . COPY FOLDER_OF_GO_MOD MODULE_PATH")
	}
	root, folder, module := os.Args[1], os.Args[2], os.Args[3]
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{"vendor", "testdata"}, entry.Name()):
			return filepath.SkipDir
		case strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go"):
			return instrument(root, path, module)
		}
		return nil
	})
	if err == nil {
		err = os.Mkdir(filepath.Join(folder, "routerecorder"), 0o755)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(folder, "routerecorder", "recorder.go"), recorder, 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
