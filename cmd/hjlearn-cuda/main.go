//go:build gpu

// Command hjlearn-cuda is hjlearn with CUDA linked in. It cannot start without a GPU.
package main

import (
	"os"

	"github.com/hjlearn/hjlearn/internal/cli"
	"github.com/hjlearn/hjlearn/kernels/cuda"
)

func main() { os.Exit(cli.App{OpenGPU: cuda.Open}.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
