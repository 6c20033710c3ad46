package modelfile

import (
	"bytes"
	"testing"
)

func TestACertificateHoldsForOneModelOnly(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*File)
		kept   bool
	}{
		"nothing":       {func(*File) {}, true},
		"the history":   {func(f *File) { f.Runs = nil }, true},
		"a weight":      {func(f *File) { f.Network.Weights[100] += 1e-6 }, false},
		"the readout":   {func(f *File) { f.Network.Readout.Outputs[4] = 0 }, false},
		"the dynamics":  {func(f *File) { f.System.Dynamics.Outputs[0] = 0 }, false},
		"the horizon":   {func(f *File) { f.System.Horizon = 2 }, false},
		"a state range": {func(f *File) { f.System.States[0].Hi = 2 }, false},
	} {
		f, err := Load("../../testdata/format1/certified.safetensors")
		if err != nil {
			t.Fatal(err)
		}
		c.change(f)
		var content bytes.Buffer
		if err = f.Write(&content); err == nil {
			f, err = Read(&content)
		}
		if err != nil || (f.Certificate != nil) != c.kept {
			t.Errorf("changing %s: the error is %v, and the certificate should be kept: %v", name, err, c.kept)
		}
	}
}
