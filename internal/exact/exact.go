// Package exact holds the value functions that are known in closed form. They are for scoring
// only: nothing that trains may import it.
package exact

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/hjlearn/hjlearn/internal/system"
)

// Value is a value function of the time to go and the state. It is -Inf where every path blows
// up inside the failure set within that time.
//
// For horizon = inf it ignores the time. For a minimize problem it ignores the time, and is the least cost beyond the equilibrium's over
// an infinite horizon. The system's Policy at its gradient is the best control.
type Value = func(t float64, x []float64) float64

// closedForm returns the value function for the parameters, or the condition that they break.
type closedForm func(params map[string]float64) (Value, error)

// bySource is keyed by digests written out here, so that an edit to a problem file parts it from
// its formula until someone has checked the formula again.
var bySource = map[string]closedForm{
	"43d4e3e558ab7421106e665a0233af88": dubins,
	"90fe0a4385c6aa605679b427d8467dec": drone,
	"fde75d0ca43a44b8896a0eabae31a54b": publisher,
	"ccec87e1161e15c047819fba81d80871": lqr,

	"71865cc6ba22772d38aa8aee4f1729d1": always(balance),
	"16bee4735a01164cd5b30399ccd67359": always(bicycle),
	"4b11e6b24fc5a8d47f33148549e6391e": always(braking),
	"b78c5e86c64dcbc415036bca093b4e62": always(capacitor),
	"6ae158a9d1654936bdbfe77f08f83789": always(carriage),
	"f294d778f7ba7fe6052d6c51399c0099": always(ferry),
	"15cf5b3e49088cf82854d10f7bfaa8fa": always(gantry),
	"84502b8aeeaacdac956e0d8fcbd11fd8": always(incubator),
	"238686fe20a0dae971cf81eb525ee4b5": always(runaway),
	"6e1fee74db3dbb271060c9cbb6ae07b0": always(surveyDrone),
	"da07bd399035bfd854e157242632e538": always(barge),
	"48269c336ae3dd3601709d2d2dde1dff": always(drifter),
	"39eea9326d6a1d0d102944f003940aa1": always(platform),
	"c938ecddf6555347a021575d1d070b1b": icyRoad,
	"ae01779cfe192dcc2de8a9fe24953709": tracker,

	"fe1840056f785124d841810f2c84ef54": always(beacon),
	"6f8f62d47db5dd27008e2c7cfa978646": always(chase),
	"73de7c804cfc161e25324b705f29555e": always(docking),
	"de27dba9e6d5c102f83157f0d8bf5acb": always(mooring),
	"6a6dffc94df336e3c8b9c9857f8acb03": always(tripwire),

	"0ac56ed13c2e22fddb5ab4fd5f35fab9": always(bend),
	"62db2ca70a82536745a3ce1cf90dd3aa": always(furnace),
	"ae30dfe901ff30d39700b72d0a3bba8e": always(puck),
	"61507e806d645fd48f3f80233ce87107": always(stage),
	"8a1e38c9bb82988fb04262ab055221d5": always(thrusters),
	"fd764b20a0ba205d2a6f3f7782830313": always(twins),
	"fb79c4abe57c494e78639e3570e0714f": always(vane),
}

func always(v Value) closedForm { return func(map[string]float64) (Value, error) { return v, nil } }

func digest(source string) string {
	sum := sha256.Sum256([]byte(source))
	return hex.EncodeToString(sum[:16])
}

// Find returns the value function of a system whose source is, to the letter, one that has a closed form.
func Find(s *system.System) (Value, error) {
	form := bySource[digest(s.Source)]
	if form == nil {
		return nil, fmt.Errorf("no closed form is known for this source of %s, only for dubins, drone, publisher, lqr and most examples, unedited; "+
			"score against a table or another model", s.Name)
	}
	params := map[string]float64{}
	for _, p := range s.Params {
		params[p.Name] = p.Value
	}
	value, err := form(params)
	if err != nil {
		return nil, fmt.Errorf("the closed form of %s does not hold for these parameters: %w", s.Name, err)
	}
	return value, nil
}

// Control returns a minimize problem's optimal control, from central differences of its value.
func Control(s *system.System, value Value, x []float64) []float64 {
	arguments := slices.Concat(x, x)
	for i, state := range s.States {
		h, moved := 1e-6*state.Radius(), slices.Clone(x)
		moved[i] = x[i] + h
		above := value(0, moved)
		moved[i] = x[i] - h
		arguments[len(x)+i] = (above - value(0, moved)) / (2 * h)
	}
	return s.Policy.Eval(arguments...)
}
