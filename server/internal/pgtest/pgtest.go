//go:build linux

// Package pgtest runs a real PostgreSQL for a test.
package pgtest

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Cluster is a PostgreSQL server that ends with its test.
type Cluster struct {
	URL string

	t        testing.TB
	bin, dir string
	port     int
	user     *syscall.Credential
	server   *exec.Cmd
}

// Start starts a cluster with the programs in $HJLEARN_POSTGRES, or skips the test.
func Start(t testing.TB) *Cluster {
	t.Helper()
	c := &Cluster{t: t, bin: os.Getenv("HJLEARN_POSTGRES"), port: FreePort(t)}
	if c.bin == "" {
		t.Skip("HJLEARN_POSTGRES does not name the folder of PostgreSQL's initdb; `make test` sets it if there is one")
	}
	var err error
	if c.dir, err = os.MkdirTemp("", "hjlearn-postgres"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		c.Stop()
		_ = os.RemoveAll(c.dir)
	})
	if os.Geteuid() == 0 { // PostgreSQL does not run as root
		const nobody = 65534
		c.user = &syscall.Credential{Uid: nobody, Gid: nobody}
		if err := os.Chown(c.dir, nobody, nobody); err != nil {
			t.Fatal(err)
		}
	}
	if said, err := c.command("initdb", "--no-sync", "--auth=trust", "--username=test", "--locale=C", "--encoding=UTF8", c.dir).CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v: %s", err, said)
	}
	c.URL = fmt.Sprintf("postgres://test@127.0.0.1:%d/postgres?sslmode=disable", c.port)
	c.Resume()
	return c
}

func (c *Cluster) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(c.bin, name), args...)
	cmd.Dir, cmd.SysProcAttr = c.dir, &syscall.SysProcAttr{Credential: c.user, Pdeathsig: syscall.SIGQUIT}
	return cmd
}

// Resume starts the server, and waits until it answers.
func (c *Cluster) Resume() {
	c.t.Helper()
	port := fmt.Sprint(c.port)
	c.server = c.command("postgres", "-D", c.dir, "-h", "127.0.0.1", "-p", port, "-k", "")
	if err := c.server.Start(); err != nil {
		c.t.Fatal(err)
	}
	for began := time.Now(); c.command("pg_isready", "-h", "127.0.0.1", "-p", port, "-U", "test").Run() != nil; time.Sleep(20 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			c.t.Fatal("PostgreSQL does not answer")
		}
	}
}

// Stop ends the server as a crash would, so that it must recover from its log.
func (c *Cluster) Stop() {
	if c.server != nil && c.server.Process != nil {
		_ = c.server.Process.Signal(syscall.SIGQUIT)
		_ = c.server.Wait()
	}
	c.server = nil
}

// FreePort returns a loopback port for a server that may be restarted. It is below those that the
// system gives to outgoing connections, so that none of them takes it meanwhile.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := 10000 + rand.IntN(20000)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			_ = listener.Close()
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}
