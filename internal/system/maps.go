package system

import "slices"

// Map describes a call of distance_map or field. Its numbers are in the table of that digest.
type Map struct {
	File    string    `json:"file"` // within the problem's folder
	Digest  string    `json:"digest"`
	Rows    int       `json:"rows"` // of the file, as are the columns
	Columns int       `json:"columns"`
	Axes    []MapAxis `json:"axes"`

	Values    *Interval  `json:"values,omitempty"`    // of a field
	Occupancy *Occupancy `json:"occupancy,omitempty"` // of a distance map
}

// MapAxis runs from a file's left to its right or, as the second of two, from its bottom to its top.
type MapAxis struct {
	Name string  `json:"name"`
	From float64 `json:"from"`
	To   float64 `json:"to"`
}

// Occupancy is how a map's cells were read.
type Occupancy struct {
	Occupied    float64  `json:"occupied"` // a share of the cells, as is Unknown
	Unknown     float64  `json:"unknown"`
	UnknownFree bool     `json:"unknown_free"`
	Sketch      []string `json:"sketch"`
}

// Equal reports whether two maps have the same name, numbers and axes.
func (m Map) Equal(other Map) bool {
	return m.File == other.File && m.Digest == other.Digest && slices.Equal(m.Axes, other.Axes)
}

// SameMaps reports whether two systems have the same maps and fields.
func (s *System) SameMaps(other *System) bool { return slices.EqualFunc(s.Maps, other.Maps, Map.Equal) }

// ExtentRegisters returns the length of the scratch space that OnMaps needs.
func (s *System) ExtentRegisters() int {
	if s.Extent == nil {
		return 0
	}
	return s.Extent.Registers()
}

// OnMaps reports whether every map and field has data for x with the time t to go. It does not allocate.
func (s *System) OnMaps(registers []float64, t float64, x []float64) bool {
	if s.Extent == nil {
		return true
	}
	var within [1]float64
	registers[copy(registers, x)] = s.Clock(t)
	s.Extent.Run(within[:], registers)
	return within[0] == 1
}
