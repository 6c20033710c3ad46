//go:build !noasm

package simd

import (
	"math"

	"golang.org/x/sys/cpu"

	"github.com/hjlearn/hjlearn/internal/program"
)

func assembly() (sets []Set) {
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ {
		sets = append(sets, Set{"AVX-512", &avx512, portable[float64]()})
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, Set{"AVX2", &avx2, portable[float64]()})
	}
	return sets
}

var avx512 = Kernels[float32]{
	tilings: []tiling[float32]{
		{64, [tileHeight]tileKernel[float32]{tile1x4AVX512, tile2x4AVX512, tile3x4AVX512, tile4x4AVX512, tile5x4AVX512, tile6x4AVX512}},
		{32, [tileHeight]tileKernel[float32]{tile1x2AVX512, tile2x2AVX512, tile3x2AVX512, tile4x2AVX512, tile5x2AVX512, tile6x2AVX512}},
		{16, [tileHeight]tileKernel[float32]{tile1x1AVX512, tile2x1AVX512, tile3x1AVX512, tile4x1AVX512, tile5x1AVX512, tile6x1AVX512}},
	},
	ops: [program.NumOps]elementKernel[float32]{
		program.Add: addAVX512, program.Sub: subAVX512, program.Mul: mulAVX512, program.Div: divAVX512,
		program.Neg: negAVX512, program.Abs: absAVX512, program.Sqrt: sqrtAVX512, program.Floor: floorAVX512,
		program.Min: minAVX512, program.Max: maxAVX512, program.Less: lessAVX512, program.LessEqual: lessEqualAVX512,
		program.Equal: equalAVX512, program.Where: whereAVX512,
	},
	sinCos: sinCosAVX512, mulBoth: mulBothAVX512, mulSub: mulSubAVX512,
}

var avx2 = Kernels[float32]{
	tilings: []tiling[float32]{
		{64, [tileHeight]tileKernel[float32]{tile1x8AVX2}},
		{16, [tileHeight]tileKernel[float32]{tile1x2AVX2, tile2x2AVX2, tile3x2AVX2, tile4x2AVX2, tile5x2AVX2, tile6x2AVX2}},
		{8, [tileHeight]tileKernel[float32]{tile1x1AVX2, tile2x1AVX2, tile3x1AVX2, tile4x1AVX2, tile5x1AVX2, tile6x1AVX2}},
	},
	ops: [program.NumOps]elementKernel[float32]{
		program.Add: addAVX2, program.Sub: subAVX2, program.Mul: mulAVX2, program.Div: divAVX2,
		program.Neg: negAVX2, program.Abs: absAVX2, program.Sqrt: sqrtAVX2, program.Floor: floorAVX2,
		program.Min: minAVX2, program.Max: maxAVX2, program.Less: lessAVX2, program.LessEqual: lessEqualAVX2,
		program.Equal: equalAVX2, program.Where: whereAVX2,
	},
	sinCos: sinCosAVX2, mulBoth: mulBothAVX2, mulSub: mulSubAVX2,
}

// sinCosTable holds a vector of each constant, in the order in which the assembly reads them.
var sinCosTable [15][maxLanes]float32

func init() {
	const rounder = 0x1.8p23 // adding it leaves the nearest whole number in the lowest bits
	const piHigh = 3.1415927410125732
	for i, constant := range [...]float32{
		1 / math.Pi, rounder, piHigh, math.Pi - piHigh, reducedLimit, -reducedLimit, 1,
		sin9, sin7, sin5, sin3, cos8, cos6, cos4, cos2,
	} {
		for lane := range maxLanes {
			sinCosTable[i][lane] = constant
		}
	}
}
