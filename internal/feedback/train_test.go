package feedback

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels/cpu"
)

func encode(t *testing.T, file *modelfile.File) []byte {
	t.Helper()
	var encoded bytes.Buffer
	return check(&encoded, file.Write(&encoded))(t).Bytes()
}

func finish(t testing.TB, run *Run, device cpu.Device) (*modelfile.File, Verdict) {
	t.Helper()
	file, verdict, err := run.Train(context.Background(), device, time.Now(), silent)
	return check(file, err)(t), verdict
}

// fuse is a context that is cancelled once it has been looked at so many times.
type fuse struct {
	context.Context
	looks int
}

func (f *fuse) Err() error {
	if f.looks--; f.looks < 0 {
		return context.Canceled
	}
	return nil
}

func TestARunThatIsStoppedAnywhereEndsAsIfUnbroken(t *testing.T) {
	s := problem(t, "bend", nil)
	for name, o := range map[string]Options{
		"chosen":      {Options: training.Options{Steps: 200, Batch: 64}},
		"closed loop": {training.Options{Steps: 160, Width: 8, Depth: 2, Batch: 64}, Choices{Method: ClosedLoop}},
		"polynomial":  {training.Options{Steps: 60, Batch: 32}, Choices{Degree: 6}},
		"paper":       {training.Options{Steps: 50, Batch: 16, Preset: training.Paper}, Choices{Method: Points, Degree: 4}},
	} {
		t.Run(name, func(t *testing.T) {
			counter := &fuse{context.Background(), math.MaxInt}
			unbroken, _, err := check(NewTraining(nil, s, o))(t).Train(counter, cpu.New(), time.Now(), silent)
			want, looks := encode(t, check(unbroken, err)(t)), math.MaxInt-counter.looks
			for _, share := range []float64{0, 0.05, 0.6, 0.8, 0.9, 0.95, 0.999} {
				var checkpoint []byte
				keeper := Observer{silent.Progress, func(file *modelfile.File) error { checkpoint = encode(t, file); return nil }}
				_, _, err := check(NewTraining(nil, s, o))(t).Train(&fuse{context.Background(), int(share * float64(looks))}, cpu.New(), time.Now(), keeper)
				if !errors.Is(err, context.Canceled) {
					t.Fatalf("at %v: got %v", share, err)
				}
				oneCore := cpu.New()
				oneCore.Cores = 1
				got, _ := finish(t, check(Resume(check(modelfile.Read(bytes.NewReader(checkpoint)))(t), o))(t), oneCore)
				if !bytes.Equal(encode(t, got), want) {
					t.Errorf("stopped at %v of the run, it ends differently", share)
				}
			}
			if got := unbroken.LastRun().Steps; got > o.Steps || got < o.Steps && o.Degree == 0 { // a polynomial may converge
				t.Errorf("it made %d steps, not %d", got, o.Steps)
			}
		})
	}
}

func TestTheVerdictCountsWhatNoLawCanSave(t *testing.T) {
	s := problem(t, `x = state("x", -1.2, 1.2)
u = control("u", -1, 1)
dynamics({x: x * x * x + u})
minimize(x * x + u * u, horizon = 20)`, nil)
	file, v := finish(t, check(NewTraining(nil, s, Options{Options: training.Options{Steps: 300}}))(t), cpu.New())
	// A sixth of the starts lie beyond 1, where the control is too weak.
	near(t, "the share that escaped", float64(v.Learned.Escaped)/float64(v.Samples), 1.0/6, 0.04)
	if !math.IsInf(v.Learned.Cost, 1) || len(file.Faults) == 0 || !strings.Contains(file.Faults[0], "left the states") {
		t.Errorf("%+v", v)
	}
}

func TestOptionsThatDoNotFitAreRefused(t *testing.T) {
	s := problem(t, "attitude", nil)
	for reason, o := range map[string]Options{
		"choose one model": {training.Options{Width: 8}, Choices{Degree: 4}},
		"at least 4":       {Choices: Choices{Degree: 3}},
		"fits":             {Choices: Choices{Basis: Tensor, Degree: 20}},
	} {
		if _, err := NewTraining(nil, s, o); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%+v: got %v, want %q", o, err, reason)
		}
	}
}
