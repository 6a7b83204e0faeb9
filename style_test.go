package quorate_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A statement in an if's header reads as a part of the test. So it must make what is tested, and
// any other action gets a line of its own.
func TestIfHeadersHideNoAction(t *testing.T) {
	files := token.NewFileSet()
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if s, ok := node.(*ast.IfStmt); ok && s.Init != nil && !testsWhatItSets(s) {
				t.Errorf("%s: the header's statement has nothing to do with its test", files.Position(s.Pos()))
			}
		}
		return nil
	})
	check(t, err)
}

func testsWhatItSets(s *ast.IfStmt) bool {
	var set []string
	switch header := s.Init.(type) {
	case *ast.AssignStmt:
		for _, target := range header.Lhs {
			set = append(set, types.ExprString(target))
		}
	case *ast.IncDecStmt:
		set = append(set, types.ExprString(header.X))
	}
	for node := range ast.Preorder(s.Cond) {
		if e, ok := node.(ast.Expr); ok && slices.Contains(set, types.ExprString(e)) {
			return true
		}
	}
	return false
}
