package reach

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/hjlearn/hjlearn/internal/modelfile"
	"github.com/hjlearn/hjlearn/internal/training"
	"github.com/hjlearn/hjlearn/kernels"
)

func tuningRecipe(device kernels.Device, start *modelfile.File, o Options) (Recipe, error) {
	net := start.Network
	r, s := defaultRecipe(), training.Size{Width: net.Width, Depth: net.Depth, Batch: 2048, Steps: 1500}
	r.Rate, r.Decay = r.Rate/5, 1
	switch o.Preset {
	case training.Accurate:
		s.Batch, s.Steps = 2*s.Batch, 6*s.Steps
	case training.Paper:
		var paper training.Size
		r, paper = paperRecipe()
		r.Sup, s.Batch, s.Steps = true, paper.Batch, 1000
	}
	r.Tune, r.Start, r.Pretraining, r.Curriculum = true, fingerprint(net.Weights), 0, 0
	return o.apply(device, start.System, r, s, func(work float64) training.Size { return shrink(s, work, s.Width) })
}

// worstLoss is what tuning adds: the largest errors against rollouts, in the value's own units.
// The largest residual would not do, as it sits on a kink that no smooth network can fit.
func (p *plan) worstLoss(rows int) loss {
	return loss{name: "error", worst: 3, groups: max(1, rows/64), penalty: func(at *point, cost expr) expr {
		return at.answer.Sub(cost).Abs().Mul(p.nearness(at)).Scale(1 / p.recipe.Scales.Value)
	}}
}

func fingerprint(weights []float32) string {
	h := sha256.New()
	_ = binary.Write(h, binary.LittleEndian, weights) // a hash cannot fail
	return hex.EncodeToString(h.Sum(nil)[:8])
}
