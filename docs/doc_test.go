// Package docs holds the manual to the product: its commands run, and its links lead somewhere.
package docs

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// block is fenced text. Its fence names a language, and then what a test does with it.
type block struct {
	language, role, text string
	line                 int
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*) ?([^\n]*)\n(.*?)^```$")

// readPage returns a page's blocks, and its text without them.
func readPage(t *testing.T, path string) (blocks []block, prose string) {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	text := strings.ReplaceAll(string(content), "\r\n", "\n")
	for _, at := range fenced.FindAllStringSubmatchIndex(text, -1) {
		blocks = append(blocks, block{text[at[2]:at[3]], text[at[4]:at[5]], text[at[6]:at[7]], 1 + strings.Count(text[:at[0]], "\n")})
	}
	return blocks, fenced.ReplaceAllString(text, "")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
