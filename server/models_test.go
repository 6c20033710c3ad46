//go:build linux

package server_test

import (
	"bytes"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/hjlearn/hjlearn/model"
	pb "github.com/hjlearn/hjlearn/proto/hjlearn/v1"
)

// uniform returns numbers from -1.2 to 1.2, of which some are outside the domains of dubins and air3d.
func uniform(count int) []float64 {
	random, numbers := rand.New(rand.NewPCG(1, 2)), make([]float64, count)
	for i := range numbers {
		numbers[i] = 2.4*random.Float64() - 1.2
	}
	return numbers
}

func TestEvaluateAnswersAsTheModelPackageDoes(t *testing.T) {
	s, ctx := serve(t), t.Context()
	spec := tiny(20)
	spec.Subject = builtin("air3d")
	name := s.ends(s.submit(spec), pb.JobState_SUCCEEDED).GetName()
	local := must(model.Read(bytes.NewReader(s.download(name))))(t).NewEvaluator()
	most := int(must(s.Model(ctx, name))(t).GetMaxRows())
	for _, rows := range []int{1, 2*most + 7} {
		states := uniform(3 * rows)
		for _, times := range [][]float64{nil, {0.5}, uniform(rows)} {
			got := must(s.Evaluate(ctx, name, states, times))(t)
			if mentions(t, strings.Join(got.GetWarnings(), ""), "poor"); got.GetCertified() != nil {
				t.Error("a model without a certificate says which states are certified")
			}
			each := times
			if len(times) != rows {
				each = slices.Repeat(append(times, 1)[:1], rows)
			}
			local.EvaluateAll(each, states, func(i int, want *model.Answer) {
				if got.Values[i] != want.Value || !slices.Equal(got.Gradients[3*i:][:3], want.Gradient) ||
					got.Controls[i] != want.Control[0] || got.Disturbances[i] != want.Disturbance[0] || got.InDomain[i] != want.InDomain {
					t.Fatalf("row %d of %d with %d times is not %+v", i, rows, len(times), want)
				}
			})
		}
	}
	evaluate := func(states, times []float64) error {
		return errorOf(pb.NewModelsClient(s.Connection()).Evaluate(ctx, &pb.EvaluateRequest{Model: name, States: states, Times: times}))
	}
	check(t, evaluate(uniform(3*most), uniform(most)))
	refused(t, evaluate(uniform(3*most+3), nil), codes.InvalidArgument, "at most")
	refused(t, evaluate(uniform(4), nil), codes.InvalidArgument, "multiple of the model's 3")
	refused(t, evaluate(uniform(9), uniform(2)), codes.InvalidArgument, "times has 2")
	refused(t, evaluate([]float64{0, 0, 0, 0, math.NaN(), 0}, nil), codes.InvalidArgument, "NaN in row 1")
}

func TestEvaluateSaysWhichStatesAreCertified(t *testing.T) {
	s, ctx := serve(t), t.Context()
	name := must(s.Upload(ctx, bytes.NewReader(must(os.ReadFile("../testdata/format1/certified.safetensors"))(t))))(t)
	// A car that leaves the disc behind, one inside it, and one outside the domain.
	states, want := []float64{0.8, 0, 0, 0, 0, 0, 2, 0, 0}, []bool{true, false, false}
	for _, copies := range []int{1, 10_000} { // the client splits the second
		if got := must(s.Evaluate(ctx, name, slices.Repeat(states, copies), nil))(t); !slices.Equal(got.GetCertified(), slices.Repeat(want, copies)) {
			t.Errorf("%d copies are not certified as %v", copies, want)
		}
	}
}

// zeros never ends.
type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}

func TestUploadsAreCheckedAndJobsKeepTheirOwnCopy(t *testing.T) {
	s, ctx := serve(t), t.Context()
	content := trainedHere(t, 50)
	refused(t, errorOf(s.Upload(ctx, bytes.NewReader(content[:len(content)-1]))), codes.InvalidArgument, "truncated")
	refused(t, errorOf(s.Upload(ctx, strings.NewReader(""))), codes.InvalidArgument, "empty")
	refused(t, errorOf(s.Upload(ctx, zeros{})), codes.InvalidArgument, "larger than 256 MiB")

	padded := slices.Concat(content, make([]byte, 3*pb.ChunkSize)) // which a reader ignores
	name := must(s.Upload(ctx, bytes.NewReader(padded)))(t)
	listed := must(pb.NewModelsClient(s.Connection()).ListModels(ctx, new(pb.ListModelsRequest)))(t).GetModels()
	if len(listed) != 1 || listed[0].GetName() != name || !bytes.Equal(s.download(name), padded) {
		t.Errorf("%s is not as it was sent, or not all of %v", name, listed)
	}
	ahead, tune := s.submit(tiny(endless)), s.submit(tuning(name))
	check(t, s.DeleteModel(ctx, name))
	refused(t, s.Download(ctx, name, io.Discard), codes.NotFound, name)
	must(s.Cancel(ctx, ahead))(t)
	if tuned := s.ends(tune, pb.JobState_SUCCEEDED); tuned.GetResult().GetTuning() == nil || tuned.GetSpec().GetTune() != name {
		t.Errorf("tuning ended as %v", tuned)
	}
}

func TestAGridIsEvaluatedAndNotTuned(t *testing.T) {
	s, ctx := serve(t), t.Context()
	name := must(s.Upload(ctx, bytes.NewReader(must(os.ReadFile("../testdata/format3/braking.safetensors"))(t))))(t)
	got := must(s.Evaluate(ctx, name, []float64{60, 25}, nil))(t)
	if want := 60 - 2 - 25*25/14.0; math.Abs(got.Values[0]-want) > 0.5 || got.Controls[0] != -8 || !got.InDomain[0] {
		t.Errorf("got %v, want the value %v", got, want)
	}
	refused(t, errorOf(s.api.CreateJob(ctx, &pb.CreateJobRequest{Spec: tuning(name)})), codes.InvalidArgument, "is a grid")
}
