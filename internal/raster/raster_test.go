package raster

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"slices"
	"strings"
	"testing"
)

var bounds = image.Rect(0, 0, 3, 2)

// picture draws an occupied, a free and an unknown cell above two free ones and an occupied one.
func picture(t testing.TB, canvas draw.Image, occupied, free, unknown color.Color) string {
	for i, c := range []color.Color{occupied, free, unknown, free, free, occupied} {
		canvas.Set(i%3, i/3, c)
	}
	var b bytes.Buffer
	if err := png.Encode(&b, canvas); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func readMap(name, content string, rule Rule) (*Map, error) {
	r, err := Decode(name, []byte(content))
	if err != nil {
		return nil, err
	}
	return r.Map(rule)
}

func TestEveryFormGivesTheSameMap(t *testing.T) {
	black, white, grey := color.Black, color.Gray{254}, color.Gray{205}
	for form, content := range map[string]string{
		"grey":        picture(t, image.NewGray(bounds), black, white, grey),
		"16 bits":     picture(t, image.NewGray16(bounds), color.Gray16{255}, color.White, grey),
		"palette":     picture(t, image.NewPaletted(bounds, color.Palette{white, color.Transparent, black}), black, white, color.Transparent),
		"alpha":       picture(t, image.NewNRGBA(bounds), color.NRGBA{255, 255, 0, 255}, color.NRGBA{255, 255, 255, 140}, color.NRGBA{255, 255, 255, 0}),
		"ROS":         "P5\n# CREATOR: map_saver.cpp 0.050 m/pix\n3 2\n255\n\x00\xfe\xcd\xfe\xfe\x0a",
		"CRLF":        "P5\r\n3 2\r\n255\r\n\x0a\xfe\xcd\xfe\xfe\x00",
		"wide PGM":    "P5 3 2 65535\n\x00\xff\xff\x00\xcd\xcd\xff\xff\xff\xff\x00\x00",
		"plain PGM":   "P2\n3 # wide\n2\n1000\n0 1000 804 # top\n990 1000\n400\n",
		"CSV":         "1,0,-1\n0,0,1",
		"percent":     "100 0 -1\n  0   0  3\n",
		"NumPy":       "# a,b,c\n1.0e+00,0.0e+00,nan\n0.0e+00,0.0e+00,1.0e+00\n",
		"spreadsheet": "\ufeffFloor 2;;;;\r\n;;;;\r\n;0,5;0;-1;\r\n;;;;\r\n;\"0\";0,0;1;\r\n",
		"fenced":      "```csv\n1,0,-1\n0,0,1\n```\n",
		"mask":        "TRUE\tFALSE\tNaN\rFalse\tFalse\tTrue\r",
		"UTF-16":      "\xff\xfe" + strings.Join(strings.Split("1,0,-1\n0,0,1\n", ""), "\x00") + "\x00",
	} {
		for rule, want := range map[Rule][]string{{}: {"#.#", "..#"}, {UnknownFree: true}: {"#..", "..#"}} {
			if m, err := readMap("map", content, rule); err != nil {
				t.Errorf("%s: %v", form, err)
			} else if got := m.Sketch(9, 9); !slices.Equal(got, want) || m.Unknown != 1 {
				t.Errorf("%s with %+v: got %q with %d unknown, want %q", form, rule, got, m.Unknown, want)
			}
		}
	}
}

func TestAThresholdLeavesUnknownCellsAlone(t *testing.T) {
	for content, threshold := range map[string]float64{"0.1,0.3,0.31,-1": 0.3, "0,252,254,-1": 252, "P2 4 1 255 255 150 100 205": 0.5} {
		m, err := readMap("map", content, Rule{Threshold: threshold, HasThreshold: true})
		if err != nil || !slices.Equal(m.Occupied, []bool{false, false, true, true}) {
			t.Errorf("%s: got %+v, %v", content, m, err)
		}
	}
}

func TestABadMapIsNamed(t *testing.T) {
	good := picture(t, image.NewGray(bounds), color.Black, color.White, color.White)
	huge := []byte(good)
	binary.BigEndian.PutUint64(huge[16:], 50_000<<32|50_000)
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	for _, c := range [][3]string{
		{"m.png", "", "m.png: the file is empty"},
		{"m.png", good[:len(good)-20], "damaged"},
		{"m.png", string(huge), "too large: 50000 × 50000"},
		{"m.PNG", "\xff\xd8\xff", "not PNG, PGM or CSV"},
		{"m.yaml", "image: m.pgm", "name its image"},
		{"m.pgm", "P5 0 0 255\n", "empty"},
		{"m.pgm", "P5 99999999999999999999 4294967296 255\n", "too large"},
		{"m.pgm", "P5 3 2 255\n\x00\xff", "ends before"},
		{"m.pgm", "P2 2 1 0\n0 0", "level of white"},
		{"m.pgm", "P2 2 1 1\n0 2", "row 1, column 2 is brighter"},
		{"m.pgm", "P2 2 1 1\n0 1 1", "more pixels"},
		{"m.pgm", "P2 2 1 255\n205 0", "no free cell"},
		{"m.csv", "0,0\n0,0\n", "no cell is occupied"},
		{"m.csv", "\n,,\n", "m.csv: the grid is empty"},
		{"m.csv", "0,1,0\n\n0,1\n", "m.csv:3: the grid is ragged"},
		{"m.csv", "0,1,0\n0,,1\n", "m.csv:2: column 2 is empty"},
		{"m.csv", "0,1\n#N/A,1\n", `m.csv:2: column 1: "#N/A" is not a number`},
		{"m.csv", "#DIV/0!\n0\n1\n", `m.csv:1: column 1: "#DIV/0!" is not a number`},
		{"m.csv", "O,1\n0,1\n", "could be a header or a row"},
		{"m.csv", "x,y,z\n0,0,1\n0,1,0\n", "could be a header or a row"},
		{"m.csv", ",0.5,1.5\n0.5,1,0\n", "column of labels"},
		{"m.csv", "0,1,2\n0,1,0\n", "pandas"},
		{"m.csv", "0,0,1\n1,1,0\n2,0,0\n", "index that pandas writes"},
		{"m.csv", "# x y wall\n0 0 1\n0 5 0\n0 10 0\n2 0 0\n2 5 1\n2 10 0\n4 0 0\n4 5 0\n4 10 0\n", "list of points"},
		{"m.csv", "0,inf\n", "infinite"},
		{"m.csv", "0;1.000\n", "thousands"},
		{"m.csv", "254,0\n205,0\n", "level of grey"},
		{"m.csv", strings.Repeat("0,", maxSide) + "1", "too large"},
	} {
		if _, err := readMap(c[0], c[1], Rule{}); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.40q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func TestAFieldNeedsOneNumberInEachCell(t *testing.T) {
	for content, want := range map[string]string{
		"1,2\nnan,4": "row 2, column 1",
		picture(t, image.NewNRGBA(bounds), color.Black, color.White, color.NRGBA{9, 0, 0, 255}): "colours",
	} {
		r, err := Decode("f", []byte(content))
		if err == nil {
			err = r.CheckField()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"P2 2 1 1\n0 1", "P5 1 2 300\n\x00\x00\x01\x00", "a\n;1;0\n;0;0,5", picture(f, image.NewGray(bounds), color.Black, color.White, color.White)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if m, err := readMap("map", content, Rule{}); err == nil && len(m.Occupied) != m.Rows*m.Columns {
			t.Errorf("%d cells in %d rows of %d", len(m.Occupied), m.Rows, m.Columns)
		}
	})
}
