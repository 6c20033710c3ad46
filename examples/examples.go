// Package examples holds problem files in real units and at awkward scales. Most have a known
// value function, so they also test that training needs no settings of its own for a problem.
package examples

import (
	"embed"

	"github.com/hjlearn/hjlearn/problems"
)

//go:embed *.star
var files embed.FS

// All returns the examples in alphabetical order, named as their files are.
func All() []problems.Source {
	entries, err := files.ReadDir(".")
	if err != nil {
		panic(err)
	}
	sources := make([]problems.Source, len(entries))
	for i, entry := range entries {
		text, err := files.ReadFile(entry.Name())
		if err != nil {
			panic(err)
		}
		sources[i] = problems.Source{Name: entry.Name(), Text: string(text)}
	}
	return sources
}
