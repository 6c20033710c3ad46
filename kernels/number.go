package kernels

// Number is the type of a module's memory.
type Number interface{ float32 | float64 }

// Convert copies all of src to the start of dst, rounding if it must.
func Convert[To, From Number](dst []To, src []From) {
	dst = dst[:len(src)]
	if same, ok := any(src).([]To); ok {
		copy(dst, same)
		return
	}
	for i, x := range src {
		dst[i] = To(x)
	}
}
