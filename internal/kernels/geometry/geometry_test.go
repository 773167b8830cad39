package geometry

import (
	"slices"
	"strings"
	"testing"
)

func TestFormulas(t *testing.T) {
	for text, want := range map[string]int{ // for m = 10 and n = 3
		"m - n - 1": 6, "m + n * 2": 16, "(m + n) * 2": 26, "m / n * 2": 6, "ceil(m / n)": 4, "ceil(2 * m / (n + 1))": 5,
		"m * 2^n / 4": 20, "2^(n - 1)": 4, "max(m, n) + min(m, 2)": 12, "m > n + 6": 1, "(m > 10) * n": 0, "ceil(m / (n - 3))": 0,
	} {
		f, err := Parse(text+" x 1 x 1 blocks", Mailbox{}, []string{"m", "n"})
		if err != nil {
			t.Fatal(err)
		}
		if got := f.Evaluate([]int{10, 3}).X; got != want {
			t.Errorf("%s is %d, want %d", text, got, want)
		}
	}
}

func TestEveryLine(t *testing.T) {
	f, err := Parse("ceil(n / warps) x p x 3 blocks, launched cooperatively\nof 32 * warps threads\nwith 8 * p bytes of dynamic shared memory\n"+
		"where p = n + 1\nwhere warps is from 1 to 8", Mailbox{"2 * p elements,\naligned to 16 bytes", 8}, []string{"a", "n"})
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(f.Names, []string{"a", "n", "warps"}) || !slices.Equal(f.Used, []bool{false, true, true}) {
		t.Errorf("the names are %v, and the used ones %v", f.Names, f.Used)
	}
	if got, want := f.Evaluate([]int{0, 9, 2}), (Geometry{5, 10, 3, 64, 80, true, 160}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestMistakes(t *testing.T) {
	for grid, want := range map[string]string{
		"a block for each member":           "X x Y x Z",
		"(any number) x 1 x 1 blocks":       `"number" is out of place`,
		"n >> 1 x 1 x 1 blocks":             `">" is out of place`,
		"ceil(n) x 1 x 1 blocks":            "ceil of a quotient",
		"max(n) x 1 x 1 blocks":             `")" is out of place`,
		"(n x 1 x 1 blocks":                 "out of place",
		"n x 1 x 1 blocks\nof 32 lanes":     "not a line",
		"n x 1 x 1 blocks\nwhere p = n - -": `"-" is out of place`,
	} {
		if _, err := Parse(grid, Mailbox{}, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", grid, err, want)
		}
	}
	if _, err := Parse("1 x 1 x 1 blocks", Mailbox{"a few", 4}, nil); err == nil {
		t.Error("a mailbox without a size was accepted")
	}
}
