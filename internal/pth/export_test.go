package pth

// Read lets fuzzing skip the archive, whose checksums would stop nearly every change before it reached the pickle.
var Read = read
