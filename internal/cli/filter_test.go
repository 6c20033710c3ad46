package cli

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFilterGuardsAControllerThatDrivesAtTheDisc(t *testing.T) {
	starts := "x,y,theta\n"
	for _, row := range records(t, run(t, randomCars(100, 0.6), "eval", certifiedModel, "-").succeeds(t).stdout) {
		if row["certified"] == "true" {
			starts += row["x"] + "," + row["y"] + "," + row["theta"] + "\n"
		}
	}
	for flags, guarded := range map[string]bool{"--filter": true, "--filter qp": true, "--filter=none": false} {
		r := run(t, starts, append([]string{"simulate", certifiedModel, "-"}, strings.Fields(flags)...)...).succeeds(t)
		crashes, changed := 0, 0
		for _, row := range records(t, r.stdout) {
			if !(row.number(t, "cost") > 0) {
				crashes++
			}
			if row.number(t, "changed") > 0 && row.number(t, "deviation") > 0 {
				changed++
			}
		}
		if guarded && (crashes > 0 || changed < 10) || !guarded && (crashes < 10 || changed > 0) {
			t.Errorf("%s: %d crashes, and %d paths changed", flags, crashes, changed)
		}
		paths := strings.Count(starts, "\n") - 1
		if mentions(t, r.stderr, fmt.Sprintf("%d of the %d from the certified set failed", crashes, paths)); guarded {
			mentions(t, r.stderr, fmt.Sprintf("at most %.3g %%", 100*(1-math.Pow(1e-16, 1/float64(paths)))))
		}
	}
}

func TestAnUnguardedCarDrivesStraightOn(t *testing.T) {
	problem := writeFile(t, "straight.star", run(t, "", "problems", "dubins").stdout+"nominal({u: param('u', 1.0)})\n")
	paths := filepath.Join(t.TempDir(), "paths.csv")
	rows := records(t, run(t, "x,y,theta,t\n-0.3001,0.1,0,1\n0.9,0,0,0.5\n0.5,0,0,0\n0.5,0,0,-1\n0.5,0,0,1e9\n",
		"simulate", certifiedModel, "-", "--filter=none", "--nominal", problem, "--set=u=0", "--paths", paths).succeeds(t).stdout)
	for i, want := range []float64{-0.15, 0.65, 0.25, math.NaN(), math.NaN()} {
		if got := rows[i].number(t, "cost"); math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-6 {
			t.Errorf("row %d costs %v, want %v", i+1, got, want)
		}
	}
	// The second car leaves the domain after a third of its 200 steps.
	if end := records(t, readFile(t, paths))[401+200]; rows[1]["outside_steps"] != "133" || end["t"] != "0" || math.Abs(end.number(t, "x")-1.2) > 1e-9 {
		t.Errorf("%v ends at %v", rows[1], end)
	}
}

// Left alone, the cart runs from its target. From x it needs the time x - 0.5 to arrive.
func TestAFilterMakesACartArriveInTime(t *testing.T) {
	path := train(t, writeFile(t, "cart.star", "x = state('x', -2, 2)\nu = control('u', -1, 1)\ndynamics({x: u})\nnominal({u: 1})\nreach(x - 0.5, horizon = 1)"),
		"--steps=400", "--width=16", "--depth=2", "--batch=128")
	for _, method := range []string{"least-restrictive", "qp"} {
		r := run(t, "x,t\n0.8,1\n1.8,1\n0.8,3\n", "simulate", path, "-", "--filter", method).succeeds(t)
		rows := records(t, r.stdout)
		if cost := rows[0].number(t, "cost"); cost > 0 || cost < -0.2 || rows[0].number(t, "changed") > 0.95 ||
			rows[1]["infeasible_steps"] != "400" || math.Abs(rows[1].number(t, "cost")-0.3) > 1e-6 || rows[2]["outside_steps"] != "0" || rows[2]["in_domain"] != "true" {
			t.Errorf("%s: %v", method, rows)
		}
		mentions(t, r.stderr, "no certificate", "1 of 3 paths failed")
	}
}

func TestTheQPFilterRefusesDynamicsThatItCannotSolveFor(t *testing.T) {
	for _, text := range []string{
		"u, v = control('u'), control('v')\nball([u, v], 1)\ndynamics({x: u, y: v})",
		"u = control('u', -1, 1)\ndynamics({x: u * u * u, y: 0})",
		"u, d = control('u', -1, 1), disturbance('d', 1, 2)\ndynamics({x: u * d, y: d})",
	} {
		nominal := "\nnominal({u: 0})"
		if strings.Contains(text, "ball") {
			nominal = "\nnominal({u: 0, v: 0})"
		}
		path := train(t, writeFile(t, "p.star", "x, y = state('x', -1, 1), state('y', -1, 1)\n"+text+nominal+"\navoid(x + y, horizon = 1)"), "--steps=1", "--width=8", "--depth=1")
		run(t, "x,y\n0.5,0.5\n", "simulate", path, "-", "--filter=qp").failsWith(t, "use least-restrictive")
		run(t, "x,y\n0.5,0.5\n", "simulate", path, "-", "--filter").succeeds(t)
	}
}

func TestMistakesInTheFilterFlags(t *testing.T) {
	for flags, words := range map[string]string{
		"--filter=soft": "unknown", "--margin=1": "goes with --filter", "--filter --device=cuda": "on the CPU", "--filter --set=a=1": "--nominal",
		"--filter --nominal=dubins": "add nominal(", "--filter --nominal=drone": "the model has [x y theta]", "--filter=qp --rate=1e6": "1/period",
	} {
		run(t, randomCars(1, 1), append([]string{"simulate", certifiedModel, "-"}, strings.Fields(flags)...)...).failsWith(t, words)
	}
}
