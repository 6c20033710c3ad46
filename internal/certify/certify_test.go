package certify

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
)

// The tables were computed by root finding and by an inverse incomplete beta function, which agree.
func TestBoundsMatchTheTables(t *testing.T) {
	for _, c := range []struct {
		n, k       int
		beta, want float64
	}{
		{10, 0, 0.05, 0.25886555}, {10, 9, 0.05, 0.99488380}, {10, 10, 0.05, 1}, {100, 3, 0.05, 0.075710794},
		{1000, 0, 1e-6, 0.013720514}, {10_000, 10, 1e-9, 4.3554684e-3}, {100_000, 0, 1e-16, 3.6834576e-4},
		{100_000, 500, 1e-16, 7.0708468e-3}, {1_000_000, 100, 1e-16, 2.0703755e-4},
	} {
		if got := Bound(c.k, c.n, c.beta); !(math.Abs(got/c.want-1) < 5e-8) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
	if got := math.Exp(logTail(3, 100, 0.05)); !(math.Abs(got-0.25783866) < 1e-8) {
		t.Errorf("B(3; 100, 0.05) = %v", got)
	}
	for target, want := range map[Target][4]int{
		{1e-2, 1e-6}: {1375, 1661, 3431, 15_588}, {1e-3, 1e-9}: {20_713, 23_929, 43_612, 173_332},
		{1e-3, 1e-16}: {36_823, 40_549, 63_374, 206_996}, {1e-4, 1e-16}: {368_396, 405_668, 633_972, 2_070_433},
	} {
		for i, k := range []int{0, 1, 10, 100} {
			if got := leastSamples(k, target.Epsilon, target.Beta); got != want[i] {
				t.Errorf("%+v with %d failures takes %d samples, want %d", target, k, got, want[i])
			}
		}
	}
}

// coins is a Subject whose scores are uniform on (0, 1), and whose failures are coin flips.
type coins struct {
	seed  uint64
	rate  func(stream Stream, score float64) float64
	drawn map[Stream]int
}

var evenScores = func() (scores []float64) {
	for i := range 2000 {
		scores = append(scores, (float64(i)+0.5)/2000)
	}
	return scores
}()

func (coins) Scores(Stream, int) ([]float64, error) { return evenScores, nil }

func (c coins) Trials(stream Stream, level float64, count int) ([]Trial, error) {
	if c.drawn[stream]++; c.drawn[stream] > 1 {
		return nil, errors.New("a stream was used twice")
	}
	random, trials := rand.New(rand.NewPCG(c.seed, uint64(stream))), make([]Trial, count)
	for i := range trials {
		score := level + (1-level)*random.Float64()
		trials[i] = Trial{Score: score, Achieved: score, Failed: random.Float64() < c.rate(stream, score)}
	}
	return trials, nil
}

func flip(seed int, rate func(Stream, float64) float64) coins {
	return coins{uint64(seed), rate, map[Stream]int{}}
}

// Every set fails just too often, so every certificate is false.
func TestFalseCertificatesAreNoCommonerThanBeta(t *testing.T) {
	const runs = 600
	target := Target{Epsilon: 0.2, Beta: 0.05}
	_, samples := target.Samples()
	for name, subject := range map[string]func(seed int) Subject{
		"fair coins": func(seed int) Subject { return flip(seed, func(Stream, float64) float64 { return 0.2001 }) },
		"coins that earn every retry": func(seed int) Subject {
			return tempting{flip(seed, func(Stream, float64) float64 { return 0.2001 })}
		},
	} {
		wrong, retried := 0, 0
		for seed := range runs {
			claim, err := Run(subject(seed), target)
			if err == nil {
				wrong++
			} else if !errors.Is(err, ErrNothing) {
				t.Fatal(err)
			}
			if claim.Attempts > 1 {
				retried++
			}
		}
		t.Logf("%s: %d false certificates in %d runs of up to %d samples, of which %d retried", name, wrong, runs, samples, retried)
		// Three standard deviations of the count. Without a split beta, the second kind has nearly three times as many.
		if limit := target.Beta*runs + 3*math.Sqrt(target.Beta*runs); float64(wrong) > limit || retried < runs/10 {
			t.Errorf("%s: %d false certificates, and %d retries", name, wrong, retried)
		}
	}
}

// tempting gives a sample's failures its lowest scores, so that a higher level always looks better.
type tempting struct{ coins }

func (s tempting) Trials(stream Stream, level float64, count int) ([]Trial, error) {
	trials, err := s.coins.Trials(stream, level, count)
	sound := len(trials) - failures(trials)
	sortByFallingScore(trials)
	for i := range trials {
		trials[i].Failed = i >= sound
	}
	return trials, err
}

// Below the score 0.3 half of the states fail, so a level L leaves the rate (0.3 - L)/2/(1 - L).
func TestTheLevelGivesUpLittleMoreThanItMust(t *testing.T) {
	for seed := range 20 {
		claim, err := Run(flip(seed, func(_ Stream, score float64) float64 {
			if score < 0.3 {
				return 0.5
			}
			return 0
		}), Target{0.01, 1e-9})
		rate := max(0, 0.3-claim.Level) / 2 / (1 - claim.Level)
		if err != nil || rate > claim.Epsilon || claim.Epsilon > 0.01 || claim.Level > 0.305 ||
			math.Abs(claim.Volume-(1-claim.Level)) > 1e-3 || math.Abs(claim.ClaimedFailureRate-0.15) > 0.02 {
			t.Errorf("seed %d: %+v, %v", seed, claim, err)
		}
	}
}

func TestARareFailureTakesFewerSamplesAndCostsOnlyTheRim(t *testing.T) {
	target := Target{0.01, 1e-9}
	_, most := target.Samples()
	for _, c := range []struct {
		edge, everywhere float64 // the score below which all fail, and the rate above it
		level            float64
		few              bool
	}{{0, 0, 0, true}, {0.002, 0, rim, true}, {0, 0.002, rim, false}, {0.2, 0.003, 0.198, false}} {
		claim, err := Run(flip(1, func(_ Stream, score float64) float64 {
			if score < c.edge {
				return 1
			}
			return c.everywhere
		}), target)
		if err != nil || claim.Attempts != 1 || math.Abs(claim.Level-c.level) > 0.002 || (claim.Samples < most/2) != c.few ||
			claim.Epsilon != Bound(claim.Failures, claim.Samples, target.Beta/maxAttempts) {
			t.Errorf("%+v: %+v, %v", c, claim, err)
		}
	}
}

func TestAFailedAttemptIsRepeatedOnNewSamples(t *testing.T) {
	claim, err := Run(flip(1, func(stream Stream, score float64) float64 {
		if stream != selectionStream && score < 0.5 {
			return 1
		}
		return 0
	}), Target{0.01, 1e-9})
	if err != nil || claim.Attempts != 2 || math.Abs(claim.Level-0.5) > 0.01 || claim.Epsilon != Bound(claim.Failures, claim.Samples, 1e-9/3) {
		t.Errorf("%+v, %v", claim, err)
	}
}

func TestAPlateauIsKeptOrLeftWhole(t *testing.T) {
	var trials []Trial
	for i := range 2000 {
		trials = append(trials, Trial{Score: float64(1 + i/1000), Failed: i%500 == 0 || i < 100})
	}
	for rate, want := range map[float64]float64{0.1: 0, 0.04: 1.5, 0.001: math.Inf(1)} {
		if got := chooseLevel(trials, 0, rate); got != want {
			t.Errorf("the rate %v gives the level %v, want %v", rate, got, want)
		}
	}
}
