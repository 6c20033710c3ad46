//go:build linux

package docs

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	_ "github.com/hjlearn/hjlearn/internal/cli" // so that go test keeps no result from before a change to the command
)

// reader follows a page as a new user would, in a folder of their own.
type reader struct {
	t       *testing.T
	dir     string
	env     []string
	typing  *strings.Replacer
	printed string // by the last commands
}

// run gives commands to bash. A server that they leave running ends with the test.
func (r *reader) run(commands string) {
	r.t.Helper()
	log, err := os.CreateTemp(r.t.TempDir(), "") // a pipe would wait for a server in the background
	check(r.t, err)
	defer func() { _ = log.Close() }()
	shell := exec.Command("bash", "-euo", "pipefail", "-c", r.typing.Replace(commands))
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr, shell.SysProcAttr = r.dir, r.env, log, log, &syscall.SysProcAttr{Setpgid: true}
	check(r.t, shell.Start())
	failure := shell.Wait()
	read := func() string {
		printed, err := os.ReadFile(log.Name())
		check(r.t, err)
		return string(printed)
	}
	if strings.HasSuffix(commands, "&\n") {
		r.t.Cleanup(func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) })
		for began := time.Now(); failure == nil && !strings.Contains(read(), "Serving on"); time.Sleep(50 * time.Millisecond) {
			if time.Since(began) > time.Minute {
				failure = errors.New("no server")
			}
		}
	}
	if r.printed = read(); failure != nil {
		r.t.Fatalf("%v from\n%s\nwhich printed\n%s", failure, commands, r.printed)
	}
}

var number = regexp.MustCompile(` *[0-9][0-9.]*(e[-+][0-9]+)?`)

// sees checks that the lines were printed. Digits differ between machines, but words and signs do not.
func (r *reader) sees(page string, b block) {
	r.t.Helper()
	printed := number.ReplaceAllString(r.printed, "0")
	for line := range strings.Lines(b.text) {
		if !strings.Contains(printed, number.ReplaceAllString(line, "0")) || strings.Contains(printed, "POOR") {
			r.t.Fatalf("%s:%d shows\n%s\nand the commands printed\n%s", page, b.line, b.text, r.printed)
		}
	}
}

// follow runs a page's sh blocks, saves those marked file=NAME, and expects those marked output.
// It leaves out a block marked skip.
func (r *reader) follow(page string) {
	blocks, _ := readPage(r.t, page)
	for _, b := range blocks {
		switch name, isFile := strings.CutPrefix(b.role, "file="); {
		case isFile:
			path := filepath.Join(r.dir, name)
			check(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
			check(r.t, os.WriteFile(path, []byte(b.text), 0o600))
		case b.role == "output":
			r.sees(page, b)
		case b.role == "" && b.language == "sh":
			r.run(b.text)
		case b.role != "skip":
			r.t.Fatalf("%s:%d: a block must be sh, or marked file=NAME, output or skip", page, b.line)
		}
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	return listener.Addr().String()
}

func TestTheREADMEAndTheTutorialWork(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("the tutorial needs a C compiler, cc")
	}
	clone, err := filepath.Abs("..")
	check(t, err)
	bin := t.TempDir()
	r := &reader{
		t: t, dir: t.TempDir(),
		env: append(os.Environ(), "CLONE="+clone, "GOBIN="+bin, "PATH="+bin+":"+os.Getenv("PATH"), "XDG_DATA_HOME="+t.TempDir(),
			"HJLEARN_DATABASE=", "HJLEARN_BUCKET=", "HJLEARN_TOKEN=", "HJLEARN_CERT="),
		// Nothing is written into the clone, and no server of the developer's is met.
		typing: strings.NewReplacer("./cmd/hjlearn", `"$CLONE/cmd/hjlearn"`, "127.0.0.1:50051", freeAddress(t), "127.0.0.1:8080", freeAddress(t)),
	}
	r.run(`go work init "$CLONE"`)
	r.follow("../README.md")
	r.dir = t.TempDir()
	r.follow("tutorial.md")

	r.run("hjlearn --help")
	_, listed := readPage(t, "commands.md")
	for _, found := range regexp.MustCompile(`(?m)^  (\w+)  `).FindAllStringSubmatch(r.printed, -1) {
		if name := found[1]; name != "help" && !regexp.MustCompile(`(?m)^\| \[?`+"`"+name+`\b`).MatchString(listed) {
			t.Errorf("commands.md does not list %s", name)
		}
	}
}
