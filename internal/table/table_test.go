package table

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
)

var plane = Layout{States: []string{"x", "y"}, DefaultTime: 2}

// readAll returns all of a table's numbers as one chunk, and the table as it is written back.
func readAll(source io.Reader, layout Layout, added ...string) (all Chunk, written string, err error) {
	reader, err := NewReader(source, "in.csv", layout)
	if err != nil {
		return all, "", err
	}
	var text Text
	for chunk, err := range reader.Chunks(100) {
		if err != nil {
			return all, "", err
		}
		all.Times, all.States = append(all.Times, chunk.Times...), append(all.States, chunk.States...)
		all.References = append(all.References, chunk.References...)
		text.Header(chunk, added)
		for row := range chunk.Len() {
			text.Input(chunk, row)
			text.EndRow()
		}
	}
	return all, string(text.Bytes()), nil
}

const clean = "x,y,note\n0.5,-1.234,a\n-2,0.125,b\n"

func utf16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

var spellings = map[string]string{
	"clean":               clean,
	"no last line end":    strings.TrimSpace(clean),
	"CRLF":                strings.ReplaceAll(clean, "\n", "\r\n"),
	"CR":                  strings.ReplaceAll(clean, "\n", "\r"),
	"BOM":                 "\ufeff" + clean,
	"UTF-16LE":            utf16(unicode.LittleEndian, clean),
	"UTF-16BE":            utf16(unicode.BigEndian, clean),
	"decimal commas":      "x;y;note\n0,5;-1,234;a\n-2;0,125;b\n",
	"semicolons":          "sep=;\nx;y;note\n0.5;-1.234;a\n-2;0.125;b\n",
	"quoted commas":       "\"x\",\"y\",\"note\"\n\"0,5\",\"-1,234\",\"a\"\n-2,\"0,125\",b\n",
	"tabs":                strings.ReplaceAll(clean, ",", "\t"),
	"aligned":             "   x       y  note\n 0.5  -1.234     a  \n  -2   0.125     b\n",
	"padded":              "x , y , note\n 0.5 ,\u00a0-1.234 , \"a\"\n-2,0.125 , b \n",
	"empty rows":          "\n,,\nx,y,note\n\n0.5,-1.234,a\n,,\n  \n-2,0.125,b\n\n",
	"title":               "By \"me, today\nStarts in x y space\nx,y,note\n0.5,-1.234,a\n-2,0.125,b\n",
	"comments":            "# x, y\n# more\nx,y,note\n# a 5\" gap\n0.5,-1.234,a\n#1,2,c\n# one, two, three\n-2,0.125,b\n",
	"NumPy":               "# x y note\n0.5 -1.234 a\n-2 0.125 b\n",
	"trailing separators": "x,y,note,,\n0.5,-1.234,a,,\n-2,0.125,b\n",
	"trailing in rows":    "x,y,note\n0.5,-1.234,a,\n-2,0.125,b,\n",
	"typographic minus":   strings.ReplaceAll(clean, "-", "−"),
	"joined files":        "x,y,note\n0.5,-1.234,a\nx,y,note\n-2,0.125,b\n",
	"fenced":              "```csv\n" + clean + "```\n",
}

func TestEverySpellingGivesTheCleanTable(t *testing.T) {
	for name, text := range spellings {
		for _, source := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			got, written, err := readAll(source, plane)
			if err != nil || written != clean || !slices.Equal(got.States, []float64{0.5, -1.234, -2, 0.125}) || !slices.Equal(got.Times, []float64{2, 2}) {
				t.Errorf("%s: read %v at times %v, wrote %q, error %v", name, got.States, got.Times, written, err)
			}
		}
	}
}

func TestColumnsAreMatchedByName(t *testing.T) {
	for _, c := range []struct {
		states []string
		text   string
	}{
		{[]string{"x", "y"}, "Value,Y,T,X\n-inf,2,0.5,1\n"},
		{[]string{"x", "y"}, "v,y,t,x\n-inf,2,0.5,1\n"},
		{[]string{"x", "y"}, "V,value,y,t,x\n7,-inf,2,0.5,1\n"},
		{[]string{"v", "z"}, "V,z,t,v\n-inf,2,0.5,1\n"},
		{[]string{"v", "z"}, "VALUE,Z,T,V\n-inf,2,0.5,1\n"},
	} {
		got, _, err := readAll(strings.NewReader(c.text), Layout{States: c.states, Reference: true})
		if numbers := slices.Concat(got.Times, got.States, got.References); !slices.Equal(numbers, []float64{0.5, 1, 2, math.Inf(-1)}) {
			t.Errorf("%q: read %v, error %v", c.text, numbers, err)
		}
	}
}

func TestLaterNumbersSettleTheDecimalMark(t *testing.T) {
	for _, text := range []string{"x;y\n1,234;1\n0,5;1\n", "x;y\n1.234;1\n0.5;1\n", "x\ty\n1.234\t1\n1\t1\n"} {
		if got, _, err := readAll(strings.NewReader(text), plane); err != nil || got.States[0] != 1.234 {
			t.Errorf("%q: read %v, error %v", text, got.States, err)
		}
	}
}

var refusals = []struct{ text, message string }{
	{"", "in.csv is empty; a table needs a header with x, y"},
	{"Title\nx;z\n1;2\n", `in.csv:2: no column is named y; found "x", "z", and the header needs x, y`},
	{"x (m),y (m)\n1,2\n", `found "x (m)", "y (m)", and the header needs x, y; leave units out`},
	{"1,2\n3,4\n", `in.csv:1: no column is named x, y; found "1", "2"`},
	{"x,y,X\n1,2,3\n", "in.csv:1: columns 1 and 3 are both named x"},
	{"x,y\r\n1,2\r\n\r\n3\r\n", "in.csv:4: the row has 1 cell(s) and the header on line 1 has 2"},
	{"x,y,,\n0,5,0,25\n", "in.csv:2: the row has 4 cell(s)"},
	{"x,y,note\n1,2,a\n1,234.5,2,\n", "in.csv:3: the row has 4 cell(s)"},
	{"x\ty\tz\n1\t\t3\n", "in.csv:2: column y: the cell is empty"},
	{"x,y\n1,2 m\n", `in.csv:2: column y: "2 m" is not a number`},
	{"x,y\n1,1_2\n", `"1_2" is not a number`},
	{"x,y\n#N/A,2\n", `in.csv:2: column x: "#N/A" is not a number`},
	{"x,y\n1,2\n#DIV/0!,2\n", `in.csv:3: column x: "#DIV/0!" is not a number`},
	{"x,y\n1,NaN\n", `"NaN" is not a finite number`},
	{"x,y,t\n1,2,inf\n", `column t: "inf" is not a finite number`},
	{"x;y\n1.234,5;2\n", `in.csv:2: column x: "1.234,5" is not a number`},
	{"x;y\n1;2\n1,234;2\n", `in.csv:3: "1,234" could be a fraction or a number of thousands; write 1.2340 or 1234`},
	{"x,y\n\"-1,234\",0.5\n", `in.csv:2: "-1,234" could be`},
	{"x;y\n1.234;2\n", `in.csv:2: "1.234" could be`},
	{"x\ty\n12.000\t0,5\n", `in.csv:2: "12.000" could be`},
	{"x,y,note\n1,2,\"open\n3,4,b\n", "in.csv:2: a quoted cell does not end"},
	{"PK\x03\x04\x14\x00\x00", "in.csv:1: this is not text"},
	{strings.Repeat("a,", maxColumns) + "x,y\n", "more than 16384 columns"},
}

func TestRefusalsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range refusals {
		if _, _, err := readAll(strings.NewReader(c.text), plane); err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%.60q: got error %v, want %s", c.text, err, c.message)
		}
	}
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	for _, c := range []struct{ start, repeated, message string }{
		{"", strings.Repeat("x", 999), "in.csv:1: the row is longer than 1 MiB"},
		{"x,y,note\n1,2,\"open\n", strings.Repeat("3,4,b\n", 99), "in.csv:2: the row is longer than 1 MiB"},
		{"", "a,b\n", "no column is named x, y"},
	} {
		_, _, err := readAll(io.MultiReader(strings.NewReader(c.start), endless(c.repeated)), plane)
		if err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("%q and then %.9q: got error %v, want %s", c.start, c.repeated, err, c.message)
		}
	}
}

func TestOtherColumnsPassThroughAsText(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"x,y,=A1\n1,2,@SUM(A1)\n1,2,-1+2\n1,2,+cmd\n1,2,-1e-3\n", "x,y,'=A1\n1,2,'@SUM(A1)\n1,2,'-1+2\n1,2,'+cmd\n1,2,-1e-3\n"},
		{"x,y,n\n1,2,a;=1\n1,2,\"two\nlines, \"\"q\"\"\"\n", "x,y,n\n1,2,\"a;=1\"\n1,2,\"two\nlines, \"\"q\"\"\"\n"},
		{"x,y,n\n1,2,5\" pipe\n3,4,b\n", "x,y,n\n1,2,\"5\"\" pipe\"\n3,4,b\n"},
		{"x,y,caf\xe9\n1,2,\xb5m\n", "x,y,caf\xe9\n1,2,\xb5m\n"},
		{"x;y;mass\n1;2;-7,5\n", "x,y,mass\n1,2,-7.5\n"},
		{"x,y,pair\n1,2,\"7,5\"\n", "x,y,pair\n1,2,\"7,5\"\n"},
		{"#,x,y\n#1,1,2\n#2,3,4\n", "#,x,y\n#1,1,2\n#2,3,4\n"},
		{",x,y\n0,1,2\n", ",x,y\n0,1,2\n"},
		{"x,y\n", "x,y\n"},
	} {
		if _, got, err := readAll(strings.NewReader(c.text), plane); got != c.want {
			t.Errorf("%q: wrote %q, want %q; error %v", c.text, got, c.want, err)
		}
	}
}

func TestAddedColumnsKeepTheirNames(t *testing.T) {
	_, got, err := readAll(strings.NewReader("x,y,Value,input_value,u\n"), plane, "value", "u")
	if want := "x,y,input_input_Value,input_value,input_u,value,u\n"; got != want {
		t.Errorf("wrote %q, want %q; error %v", got, want, err)
	}
}

func mapSums(source io.Reader, w io.Writer) error {
	reader, err := NewReader(source, "in.csv", plane)
	if err != nil {
		return err
	}
	return reader.Map(w, func() func(*Chunk, *Text) {
		return func(chunk *Chunk, text *Text) {
			for row := range chunk.Len() {
				text.Int(chunk.First + row)
				text.Floats(chunk.States[2*row] + chunk.States[2*row+1])
				text.EndRow()
			}
		}
	})
}

func TestMapKeepsTheOrderOfRows(t *testing.T) {
	var text, want, got strings.Builder
	text.WriteString("x,y\n")
	for i := range 20 * parallelRows {
		fmt.Fprintf(&text, "%d,1\n", i)
		fmt.Fprintf(&want, "%d,%d\n", i, i+1)
	}
	if err := mapSums(strings.NewReader(text.String()), &got); err != nil || got.String() != want.String() {
		t.Errorf("wrote %d bytes that differ from the %d expected; error %v", got.Len(), want.Len(), err)
	}
	err := mapSums(strings.NewReader(text.String()+"1,oops\n"), io.Discard)
	if want := fmt.Sprintf("in.csv:%d:", 20*parallelRows+2); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got error %v, want it at %s", err, want)
	}
}

// A reader that waited for more rows would hang here.
func TestMapAnswersEachRowAsItIsTypedAndStopsWhenUnheard(t *testing.T) {
	source, keyboard := io.Pipe()
	defer func() { _ = keyboard.Close() }()
	screen, sink := io.Pipe()
	done := make(chan error)
	go func() { done <- mapSums(source, sink) }()
	answers := bufio.NewReader(screen)
	for _, c := range []struct{ typed, want string }{{"x,y\n1,2\n", "0,3\n"}, {"3,4\r\n", "1,7\n"}, {"5,6\n\n", "2,11\n"}} {
		_, _ = io.WriteString(keyboard, c.typed)
		if got, err := answers.ReadString('\n'); got != c.want {
			t.Fatalf("%q was answered by %q, want %q; error %v", c.typed, got, c.want, err)
		}
	}
	_ = screen.Close()
	_, _ = io.WriteString(keyboard, "7,8\n")
	if err := <-done; !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got error %v, want that of the closed pipe", err)
	}
}

// Whatever is accepted has finite states, and is written as rectangular CSV that holds no formula.
func FuzzReader(f *testing.F) {
	for _, text := range spellings {
		f.Add(text)
	}
	f.Add("x,y,=n\n1,2,\"-a\rb\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		got, written, err := readAll(strings.NewReader(text), plane)
		if err != nil {
			return
		}
		if slices.ContainsFunc(got.States, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }) {
			t.Errorf("read %v", got.States)
		}
		rows, err := csv.NewReader(strings.NewReader(written)).ReadAll()
		if err != nil || len(rows) != 1+got.Len() {
			t.Fatalf("wrote %q for %d rows; error %v", written, got.Len(), err)
		}
		if slices.ContainsFunc(slices.Concat(rows...), isFormula) {
			t.Errorf("wrote a formula in %q", written)
		}
	})
}
