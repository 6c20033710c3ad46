package kernels

// Random numbers are a function of (seed, counter, stream, row), built on the SplitMix64 mixer.
// So every device draws the same ones, and a resumed run needs no generator state.

const golden = 0x9E3779B97F4A7C15

func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}

// RandomKey names one column of random numbers.
func RandomKey(seed uint64, counter, stream uint32) uint64 {
	return mix(mix(seed+golden) ^ (uint64(counter)<<32 | uint64(stream)))
}

// Random returns a row of the column, uniform in [0, 1).
func Random(key uint64, row int) float32 {
	return float32(int32(mix(key+uint64(row)*golden)>>40)) * 0x1p-24
}
