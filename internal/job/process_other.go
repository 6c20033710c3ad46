//go:build !linux

package job

import (
	"os"
	"os/exec"
	"runtime/metrics"
	"time"
)

func startInBackground(child *exec.Cmd) error { return child.Start() }

func makeExpendable(int) {}

// limitMemory ends this process soon after it has taken that many bytes. Only Linux can refuse them.
func limitMemory(bytes uint64) error {
	go func() {
		total := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
		for range time.Tick(10 * time.Millisecond) {
			if metrics.Read(total); total[0].Value.Uint64() > bytes {
				_, _ = os.Stderr.WriteString("out of memory\n")
				os.Exit(2)
			}
		}
	}()
	return nil
}
