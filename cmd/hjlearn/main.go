// Command hjlearn learns value functions for control systems. It is pure Go; for a GPU it starts hjlearn-cuda.
package main

import (
	"os"

	"github.com/hjlearn/hjlearn/internal/cli"
)

func main() { os.Exit(cli.App{}.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }
