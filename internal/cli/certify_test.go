package cli

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/hjlearn/hjlearn/internal/exact"
	"github.com/hjlearn/hjlearn/problems"
)

// certifiedModel is of dubins, with a nominal controller that drives at the disc.
const certifiedModel = "../../testdata/format1/certified.safetensors"

// randomCars returns a table of uniform states, with positions up to the given size.
func randomCars(count int, size float64) string {
	random, text := rand.New(rand.NewPCG(1, 1)), []byte("x,y,theta\n")
	for range count {
		text = fmt.Appendf(text, "%.5f,%.5f,%.5f\n", size*(2*random.Float64()-1), size*(2*random.Float64()-1), math.Pi*(2*random.Float64()-1))
	}
	return string(text)
}

func TestAPoorModelIsCertifiedOnlyWhereTheClosedFormAgrees(t *testing.T) {
	path := train(t, "dubins", "--steps=12", "--width=16", "--depth=2", "--batch=64")
	before := readFile(t, path)
	mentions(t, run(t, "", "certify", path, "--device=cpu", "--epsilon=0.1").succeeds(t).stdout, "1 - 1e-16", "not stored")
	if _, has := records(t, run(t, randomCars(1, 1), "eval", path, "-").stdout)[0]["certified"]; has || readFile(t, path) != before {
		t.Error("without -o, the model has changed")
	}
	r := decode[certifyReport](t, run(t, "", "certify", path, "-o", path, "--device=cpu", "--epsilon=0.005", "--beta=1e-6", "--json"))
	if !r.Certified || r.Level <= 0 || r.Epsilon > 0.005 || r.ClaimedFailureRate < 0.005 || r.Volume < 0.3 {
		t.Fatalf("%+v", r)
	}
	source, _ := problems.Builtin("dubins")
	s, _ := problems.Trace(source, nil)
	truth, err := exact.Find(s)
	if err != nil {
		t.Fatal(err)
	}
	rows := records(t, run(t, randomCars(20000, 1), "eval", path, "-").succeeds(t).stdout)
	var inside, doomed float64
	for _, row := range rows {
		if row["certified"] == "true" {
			if inside++; truth(1, []float64{row.number(t, "x"), row.number(t, "y"), row.number(t, "theta")}) <= 0 {
				doomed++
			}
		}
	}
	if doomed > r.Epsilon*inside || math.Abs(inside/20000-r.Volume) > 0.015 {
		t.Errorf("%v of %v certified states are doomed, after %+v", doomed, inside, r)
	}
	run(t, "", "tune", path, "-o", path+"2", "--device=cpu", "--preset=paper", "--steps=2", "--batch=64").succeeds(t)
	if key := `\"certificate\"`; !strings.Contains(readFile(t, path), key) || strings.Contains(readFile(t, path+"2"), key) {
		t.Error("tuning did not drop the certificate")
	}
}

func TestCertifyFailsWhenNothingCanBeCertified(t *testing.T) {
	// Every start is lost, which a model of one step cannot know.
	path := train(t, writeFile(t, "lost.star", "x = state('x', 0, 1)\ndynamics({x: -2})\navoid(x, horizon = 1)"), "--steps=1", "--width=8", "--depth=1")
	r := run(t, "", "certify", path, "-o", path+"2", "--device=cpu", "--epsilon=0.05", "--json")
	r.failsWith(t, "nothing can be certified", "epsilon = 0.05")
	var report certifyReport
	if err := json.Unmarshal([]byte(r.stdout), &report); err != nil || report.Certified || report.Volume != 0 || report.ClaimedFailureRate != 1 {
		t.Errorf("%s: %v", r.stdout, err)
	}
	if _, err := os.Stat(path + "2"); err == nil {
		t.Error("a model was written")
	}
}

func TestCertifyAndFiltersRefuseBadInput(t *testing.T) {
	for flag, words := range map[string]string{
		"--epsilon=0": "epsilon must be", "--epsilon=1e-9": "from 1e-5", "--epsilon=nan": "epsilon must be", "--beta=0": "beta must be", "--beta=1": "beta must be",
		"--steps=3": "steps must be from 50", "--steps=0": "at least 1", "--detach": "--server", "--output=" + t.TempDir() + "/no/folder": "cannot write",
	} {
		run(t, "", "certify", certifiedModel, "--device=cpu", flag).failsWith(t, words)
	}
	run(t, "", "certify", "../../testdata/format1/air3d.checkpoint", "--device=cpu").failsWith(t, "not finished")
	run(t, "", "certify", "../../testdata/format3/braking.safetensors", "--device=cpu").failsWith(t, "for networks")
	law := train(t, writeFile(t, "law.star", "x = state('x', -1, 1)\nu = control('u')\ndynamics({x: u})\nminimize(x * x + u * u, horizon = 10)"))
	run(t, "", "certify", law, "--device=cpu").failsWith(t, "avoid and reach", "minimize")
	run(t, "x\n1\n", "simulate", law, "-", "--filter").failsWith(t, "avoid and reach", "minimize")
}
