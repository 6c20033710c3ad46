// Package memory refuses work that would not fit the machine, since Go cannot recover from a
// failed allocation.
package memory

import (
	"fmt"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Check returns an error if the given number of bytes exceeds the memory of the machine or its container.
func Check(bytes float64) error {
	for _, limit := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		// The rest is for the system, and for garbage that awaits collection.
		if total, err := limit(); err == nil && bytes > 0.75*float64(total) {
			return fmt.Errorf("this needs about %.1f GB, and the machine can spare %.1f GB", bytes/1e9, 0.75*float64(total)/1e9)
		}
	}
	return nil
}
