package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/hjlearn/hjlearn/internal/job"
)

const visibleDevices = "CUDA_VISIBLE_DEVICES"

// Slot runs one job at a time.
type Slot struct {
	Device string // job.CPU or job.CUDA
	Name   string // such as "cuda0"
	child  job.Child
}

// FindSlots returns that many slots for the CPU, run by the binary, and one for each GPU that
// works. It says why if there is none.
func FindSlots(binary string, cpus int, log *slog.Logger) []Slot {
	var slots []Slot
	add := func(device string, index int, child job.Child) {
		child.Background, child.Grace = true, 20*time.Second
		slots = append(slots, Slot{device, fmt.Sprint(device, index), child})
	}
	gpuBinary, err := job.FindGPUBinary()
	if err == nil {
		err = job.NoGPU(visibleDevices + " is empty")
		cards := cards()
		for i, card := range cards {
			child := job.Child{Binary: gpuBinary, Env: []string{visibleDevices + "=" + card}}
			if err = child.Probe(); err == nil {
				add(job.CUDA, i, child)
			} else if len(cards) > 1 {
				log.Warn("leaving out a GPU", "card", card, "reason", err)
			}
		}
	}
	switch {
	case len(slots) > 0:
	case cpus == 0:
		log.Info("running no jobs in this process", "reason", err)
	case errors.Is(err, job.ErrNotInstalled):
		log.Info("using only the CPU", "reason", err)
	default:
		log.Warn("using only the CPU", "reason", err, "hint", "a container needs --gpus all")
	}
	for i := range cpus {
		add(job.CPU, i, job.Child{Binary: binary})
	}
	return slots
}

// cards returns a value of CUDA_VISIBLE_DEVICES for each card that may be there. Only children open CUDA.
func cards() []string {
	if list, ok := os.LookupEnv(visibleDevices); ok {
		return strings.Fields(strings.ReplaceAll(list, ",", " "))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	list, err := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader").Output()
	if uuids := strings.Fields(string(list)); err == nil && len(uuids) > 0 {
		return uuids
	}
	return []string{"0"}
}
