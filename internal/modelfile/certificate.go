package modelfile

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
)

// Claim says that, with confidence 1 - Beta, at most the share Epsilon of the states that score above
// Level fail. A state's score is its value at the horizon, negated for a reach problem.
type Claim struct {
	Level   float64 `json:"level"`
	Epsilon float64 `json:"epsilon"`
	Beta    float64 `json:"beta"`
	// Samples and Failures are those of the last of the Attempts.
	Samples  int `json:"samples"`
	Failures int `json:"failures"`
	Attempts int `json:"attempts"`

	// The rest are measurements, with no confidence attached.
	Volume             float64 `json:"volume"`               // the share of the domain that scores above Level
	ClaimedVolume      float64 `json:"claimed_volume"`       // the share that scores above 0
	ClaimedFailureRate float64 `json:"claimed_failure_rate"` // among those
	// Overestimate is the most by which a score near the level exceeded what its rollout achieved.
	Overestimate float64 `json:"overestimate"`
}

// Conditions are those under which a claim was tested.
type Conditions struct {
	Horizon    float64  `json:"horizon"`
	Step       float64  `json:"step"` // for which the inputs are held
	Integrator string   `json:"integrator"`
	Policy     string   `json:"policy"`
	Opponents  []string `json:"opponents,omitempty"` // a start fails if any of them beats it
	Starts     string   `json:"starts"`
	Seed       uint64   `json:"seed"`
}

// Certificate is a claim about the one model whose Digest it holds.
type Certificate struct {
	Claim
	Conditions
	Digest string `json:"digest"`
}

// digest is of all that a rollout depends on: the problem, the network's programs and its weights.
func (f *File) digest() (string, error) {
	if f.Network.Weights == nil {
		return "", errors.New("only a network can have a certificate")
	}
	h := sha256.New()
	text := json.NewEncoder(h)
	err := errors.Join(text.Encode(f.System), text.Encode(f.Network), binary.Write(h, binary.LittleEndian, f.Network.Weights))
	return hex.EncodeToString(h.Sum(nil)), err
}

// Certify binds a claim to the model as it stands.
func (f *File) Certify(claim Claim, conditions Conditions) error {
	digest, err := f.digest()
	if err == nil {
		f.Certificate = &Certificate{claim, conditions, digest}
	}
	return err
}

// dropStaleCertificate keeps a certificate only if it was made for this very model.
func (f *File) dropStaleCertificate() {
	if f.Certificate == nil {
		return
	}
	if digest, err := f.digest(); err != nil || digest != f.Certificate.Digest {
		f.Certificate = nil
	}
}
