// Package problems traces problem files, which are Starlark, into control systems. It also holds
// the built-in problems. The language is described in docs/problems.md.
package problems

import (
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Source is the text of a problem.
type Source struct {
	Name string // a built-in name or a file name; messages start with it
	Text string
	// Files are the maps and fields that the script may read. If nil, there are none.
	Files Files
}

//go:embed builtin/*.star
var builtinFiles embed.FS

var builtinNames = []string{
	"air3d", "dubins", "dubins_reach_avoid", "vehicles", "drone", "publisher", "quadrotor", "narrow_passage", "rocket",
	"obstacle", "lqr", "vanderpol", "attitude", "cuckersmale", "allencahn",
}

// Builtins returns the built-in problems, in the order of the manual.
func Builtins() []Source {
	sources := make([]Source, len(builtinNames))
	for i, name := range builtinNames {
		text, err := builtinFiles.ReadFile("builtin/" + name + ".star")
		if err != nil {
			panic(err)
		}
		sources[i] = Source{Name: name, Text: string(text)}
	}
	return sources
}

// Builtin returns the built-in problem of that name. The error lists the valid names.
func Builtin(name string) (Source, error) {
	i := slices.Index(builtinNames, name)
	if i < 0 {
		return Source{}, fmt.Errorf("there is no built-in problem %q; %s", name, offer(name, builtinNames))
	}
	return Builtins()[i], nil
}

// Find returns the built-in problem of that name or, if there is none, the file at that path.
// The file is UTF-8, or UTF-16 with a byte order mark.
func Find(nameOrPath string) (Source, error) {
	if source, err := Builtin(nameOrPath); err == nil {
		return source, nil
	}
	file, err := os.Open(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) {
		return Source{}, fmt.Errorf("%q is neither a file nor a built-in problem; check the path, or %s",
			nameOrPath, offer(nameOrPath, builtinNames))
	}
	if err != nil {
		return Source{}, err
	}
	defer func() { _ = file.Close() }()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	text, err := io.ReadAll(io.LimitReader(decoded, maxSourceBytes+1))
	if err != nil {
		return Source{}, err
	}
	source := Source{Name: nameOrPath, Text: string(text), Files: Folder(filepath.Dir(nameOrPath))}
	return source, source.checkText()
}

// checkText refuses what cannot be a problem file.
func (s Source) checkText() error {
	if i := strings.IndexByte(s.Text, 0); i >= 0 {
		return s.errorf(1+strings.Count(s.Text[:i], "\n"), "this is not text, as it holds a NUL byte; give a problem file saved as UTF-8")
	}
	if len(s.Text) > maxSourceBytes {
		return s.errorf(1, "the file is larger than %d KiB; build what repeats with loops", maxSourceBytes>>10)
	}
	return nil
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (s Source) lines() []string { return strings.Split(strings.TrimSuffix(s.Text, "\n"), "\n") }

// errorf reports a mistake at a line. By convention the text is "what is wrong; the remedy".
func (s Source) errorf(line int, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", s.Name, line, fmt.Sprintf(format, args...))
}
