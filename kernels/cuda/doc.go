// Package cuda runs modules on an NVIDIA GPU. NVRTC compiles a module's kernels for the card in
// hand, cuBLAS does its matrix products, and each routine becomes one CUDA graph.
//
// Open exists only with the build tag gpu, which needs cgo and the CUDA toolkit. A program built so
// ends at start-up on a machine without a GPU, because gorgonia.org/cu does. See docs/gpu.md.
package cuda
