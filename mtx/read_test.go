package mtx

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/ptxla/ptxla/internal/bad"
)

const (
	banner      = "%%MatrixMarket matrix "
	realGeneral = banner + "coordinate real general\n"
)

func readText(text string) (*Matrix, error) { return Read(strings.NewReader(text)) }

func wantMatrix(t *testing.T, text string, want Matrix) {
	t.Helper()
	got, err := readText(text)
	if diff := cmp.Diff(&want, got, sameBits); err != nil || diff != "" {
		t.Errorf("reading %q: %v\n%s", text, err, diff)
	}
}

func TestReadLayouts(t *testing.T) {
	for text, want := range map[string]Matrix{
		"coordinate real general\n2 3 3\n2 3 1.5\n1 1 0\n2 3 -2\n":   {2, 3, []Entry{{1, 2, 1.5}, {0, 0, 0}, {1, 2, -2}}},
		"coordinate real general\n1 1 1\n1 1 -inf\n":                 {1, 1, []Entry{{0, 0, math.Inf(-1)}}},
		"coordinate real general\n0 0 0\n":                           {},
		"coordinate integer symmetric\n2 2 2\n1 1 7\n2 1 -3\n":       {2, 2, []Entry{{0, 0, 7}, {1, 0, -3}, {0, 1, -3}}},
		"coordinate real symmetric\n2 2 1\n1 2 5\n":                  {2, 2, []Entry{{0, 1, 5}, {1, 0, 5}}},
		"coordinate real skew-symmetric\n2 2 2\n2 1 5\n2 2 0\n":      {2, 2, []Entry{{1, 0, 5}, {0, 1, -5}, {1, 1, 0}}},
		"coordinate pattern symmetric\n2 2 1\n2 1\n":                 {2, 2, []Entry{{1, 0, 1}, {0, 1, 1}}},
		"array real general\n2 3\n1\n2\n0\n4\n5\n0\n":                {2, 3, []Entry{{0, 0, 1}, {1, 0, 2}, {1, 1, 4}, {0, 2, 5}}},
		"array real general\n0 2147483647\n":                         {0, math.MaxInt32, nil},
		"array unsigned-integer general\n1 1\n7\n":                   {1, 1, []Entry{{0, 0, 7}}},
		"array Double general\n1 1\n0.5\n":                           {1, 1, []Entry{{0, 0, 0.5}}},
		"array integer general\n1 3\n1e+05\n2.0\n9007199254740992\n": {1, 3, []Entry{{0, 0, 1e5}, {0, 1, 2}, {0, 2, 1 << 53}}},
		"coordinate real hermitian\n2 2 1\n2 1 3\n":                  {2, 2, []Entry{{1, 0, 3}, {0, 1, 3}}},
		"array integer symmetric\n2 2\n1\n2\n3\n":                    {2, 2, []Entry{{0, 0, 1}, {1, 0, 2}, {0, 1, 2}, {1, 1, 3}}},
		"array real skew-symmetric\n3 3\n0\n2\n3\n":                  {3, 3, []Entry{{2, 0, 2}, {0, 2, -2}, {2, 1, 3}, {1, 2, -3}}},
	} {
		wantMatrix(t, banner+text, want)
	}
}

func TestReadFilesAsUsersSaveThem(t *testing.T) {
	const clean = realGeneral + "% note\n2 2 2\n1 2 1.5e2\n2 1 -3\n"
	replace := func(from, to string) string { return strings.ReplaceAll(clean, from, to) }
	asciiChars := strings.Split(clean, "")
	for name, text := range map[string]string{
		"CRLF":             replace("\n", "\r\n"),
		"BOM":              "\ufeff" + clean,
		"UTF-16LE":         "\xff\xfe" + strings.Join(asciiChars, "\x00") + "\x00",
		"UTF-16BE":         "\xfe\xff\x00" + strings.Join(asciiChars, "\x00"),
		"Latin-1 comment":  replace("note", "caf\xe9"),
		"blank lines":      "\n" + replace("\n", "\n \n"),
		"tabs":             replace(" ", "\t"),
		"upper case":       strings.ToUpper(clean),
		"one percent sign": clean[1:],
		"Fortran exponent": replace("1.5e2", "+.15D+03"),
		"no final newline": strings.TrimSpace(clean),
		"late comments":    replace("e2\n", "e2 % why\n% more\n") + "% end\n",
	} {
		t.Run(name, func(t *testing.T) { wantMatrix(t, text, Matrix{2, 2, []Entry{{0, 1, 150}, {1, 0, -3}}}) })
	}
}

func TestReadErrorsNameLineAndCause(t *testing.T) {
	const oneEntry = realGeneral + "2 2 1\n"
	for _, c := range []struct{ text, want string }{
		{"", "line 1: the file is empty"},
		{"2 2 0\n", "line 1: the banner is missing"},
		{"% a comment\n2 2 0\n", "line 1: the banner is missing"},
		{"\x1f\x8b\x08\x00", "unpack gzip"},
		{strings.ReplaceAll(oneEntry, "\n", "\r"), "line end (LF or CRLF)"},
		{"%%MatrixMarket vector array real general\n", `line 1: object "vector"`},
		{banner + "array real\n", `line 1: want "%%MatrixMarket matrix FORMAT FIELD SYMMETRY"`},
		{banner + "array complex general\n", "line 1: complex matrices"},
		{banner + "array complex hermitian\n", "line 1: complex matrices"},
		{banner + "sparse real general\n", `line 1: unknown format "sparse"`},
		{banner + "array boolean general\n", `line 1: unknown field "boolean"`},
		{banner + "array real upper\n", `line 1: unknown symmetry "upper"`},
		{banner + "array pattern general\n", "line 1: a pattern matrix needs"},
		{banner + "coordinate pattern skew-symmetric\n", "line 1: a pattern matrix cannot"},
		{realGeneral + "% note\n", "line 2: the file ends before the size line"},
		{realGeneral + "2 2\n", `line 2: size line: want "ROWS COLUMNS ENTRIES", found "2 2"`},
		{realGeneral + "2 -2 0\n", `line 2: size line: COLUMNS "-2" is not`},
		{realGeneral + "2147483648 1 0\n", "line 2: size line: size 2147483648 x 1 exceeds"},
		{realGeneral + "1 1 99999999999999999999\n", "exceeds the limit"},
		{banner + "array real general\n65536 65536\n", "line 2: size line: 4294967296 entries exceed"},
		{banner + "array real symmetric\n2 3\n", "line 2: size line: a symmetric matrix must be square"},
		{banner + "array real general\n1 2\n1 2\n", `line 3: want "VALUE", found "1 2"`},
		{oneEntry, "line 2: the file ends after 0 of the 1 entries that line 2 declares"},
		{oneEntry + "1 1 1\n\n2 2 2\n", `line 5: found "2 2 2" after the 1 entries`},
		{oneEntry + "1 1 1 0\n", `line 3: want "ROW COLUMN VALUE"`},
		{oneEntry + "0 1 1\n", "line 3: row index is 0"},
		{oneEntry + "1 3 1\n", "line 3: column index 3 is outside 1..2"},
		{oneEntry + "1.0 1 1\n", `line 3: row index "1.0" is not an integer`},
		{oneEntry + "1 1 1,5\n", `line 3: value "1,5" has a comma`},
		{oneEntry + "1 1 5%\n", `line 3: value "5%" is not a number`},
		{oneEntry + "1 1 1d999\n", `line 3: value "1d999" overflows`},
		{oneEntry + strings.Repeat("1", maxLineBytes+1), "line 3: no line end"},
		{banner + "array integer general\n1 1\n1.5\n", `line 3: value "1.5" is not an integer`},
		{banner + "array integer general\n1 1\n1e-1\n", `line 3: value "1e-1" is not an integer`},
		{banner + "array integer general\n1 1\ninf\n", `line 3: value "inf" is not an integer`},
		{banner + "array integer general\n1 1\nnan\n", `line 3: value "nan" is not an integer`},
		{banner + "array integer general\n1 1\n1_0\n", `line 3: value "1_0" is not a number`},
		{oneEntry + "1 1 1_0\n", `line 3: value "1_0" is not a number`},
		{banner + "array unsigned-integer general\n1 1\n18446744073709551615\n", "is beyond ±2^53"},
		{banner + "array integer general\n1 1\n-9.007199254740993e15\n", "is beyond ±2^53"},
		{banner + "array integer general\n1 1\n9007199254740993\n", "line 3: integer 9007199254740993 is beyond"},
		{banner + "coordinate real symmetric\n2 2 2\n2 1 1\n1 2 1\n", "line 4: this entry and the one on line 3"},
		{banner + "coordinate real skew-symmetric\n2 2 1\n1 1 4\n", "line 3: diagonal value 4"},
	} {
		_, err := readText(c.text)
		wantError(t, err, c.want)
	}
}

func TestReadAllocatesNothingForClaimedEntries(t *testing.T) {
	for _, text := range []string{
		realGeneral + "2000000000 2000000000 2000000000\n1 1 1\n",
		banner + "array real general\n40000 40000\n1\n",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := readText(text)
		runtime.ReadMemStats(&after)
		wantError(t, err, "line 3: the file ends after 1 of")
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 1<<20 {
			t.Errorf("reading %q allocated %d bytes", text, allocated)
		}
	}
}

func TestReadReportsReaderFailure(t *testing.T) {
	failure := errors.New("disk failed")
	// The text so far is a valid file, but its last number may be cut short.
	_, err := Read(io.MultiReader(strings.NewReader(realGeneral+"1 1 1\n1 1 12"), iotest.ErrReader(failure)))
	if !errors.Is(err, failure) {
		t.Errorf("got %v, want %v", err, failure)
	}
	wantError(t, err, "line 3: ")
}

func TestReadFile(t *testing.T) {
	name := filepath.Join(t.TempDir(), "a.mtx")
	if _, err := ReadFile(name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
	saveAndRead := func(entry string) (*Matrix, error) {
		if err := os.WriteFile(name, []byte(realGeneral+"1 1 1\n"+entry), 0o600); err != nil {
			t.Fatal(err)
		}
		return ReadFile(name)
	}
	if m, err := saveAndRead("1 1 8\n"); err != nil || !cmp.Equal(m, &Matrix{1, 1, []Entry{{0, 0, 8}}}) {
		t.Errorf("got %v, %v", m, err)
	}
	_, err := saveAndRead("1 1 x\n")
	wantError(t, err, name+": line 3: ")
}

func TestNilIsABadArgument(t *testing.T) {
	_, readErr := Read(nil)
	_, denseErr := (*Matrix)(nil).Dense()
	for _, err := range []error{readErr, denseErr, Write(nil, &Matrix{}, Layout{})} {
		if !errors.Is(err, bad.ErrArgument) || !strings.Contains(err.Error(), "is nil") {
			t.Errorf("got %v", err)
		}
	}
}
