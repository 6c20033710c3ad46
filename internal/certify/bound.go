package certify

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
)

// logTail returns the logarithm of the chance of at most k failures in n trials that each fail at the given rate.
func logTail(k, n int, rate float64) float64 {
	terms := make([]float64, k+1)
	for i := range terms {
		terms[i] = combin.LogGeneralizedBinomial(float64(n), float64(i)) + float64(i)*math.Log(rate) + float64(n-i)*math.Log1p(-rate)
	}
	return floats.LogSumExp(terms)
}

// Bound returns the one-sided Clopper-Pearson limit: the least failure rate at which k failures
// or fewer in n trials have a chance of at most beta. It never forms 1 - beta, which rounds to 1.
func Bound(k, n int, beta float64) float64 {
	lo, hi := float64(k)/float64(n), 1.0
	for hi-lo > 1e-12*hi {
		if middle := (lo + hi) / 2; logTail(k, n, middle) <= math.Log(beta) {
			hi = middle
		} else {
			lo = middle
		}
	}
	return hi
}

// leastSamples returns the fewest trials in which k failures still bound the rate by epsilon.
func leastSamples(k int, epsilon, beta float64) int {
	return k + sort.Search(math.MaxInt32, func(more int) bool { return logTail(k, k+more, epsilon) <= math.Log(beta) })
}
