package golden

import (
	"crypto/sha256"
	"fmt"
	"github.com/google/go-cmp/cmp"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/geometry"
	"github.com/ptxla/ptxla/internal/released"
)

var (
	symbolLine   = regexp.MustCompile(`(?m)^\.visible \.entry (\w+)`)
	argumentLine = regexp.MustCompile(`(?m)^//   (\w+) +([suf](?:32|64)\*?)(?: +(.*))?$`)
	threadsLine  = regexp.MustCompile(`(?m)^\.reqntid (\d+)`)
	sharedLine   = regexp.MustCompile(`(?m)^//   dynamic shared memory: (\d+) bytes`)
	gridLines    = regexp.MustCompile(`(?s)//   grid:  (.*?)\n//   block:`)
)

// launchOf reads from a kernel's text what its launches depend on. An error means that only the samples are missing.
func launchOf(text string) (l released.Launch, err error) {
	find := func(pattern *regexp.Regexp, otherwise string) string {
		if match := pattern.FindStringSubmatch(text); match != nil {
			return match[1]
		}
		return otherwise
	}
	var names, arguments []string
	var mailbox geometry.Mailbox
	header, _, _ := strings.Cut(text, ".version")
	for _, match := range argumentLine.FindAllStringSubmatch(header, -1) {
		name, kind := match[1], match[2]
		names, arguments = append(names, name), append(arguments, name+":"+kind)
		if name == kernels.MailboxName {
			mailbox = geometry.Mailbox{Doc: match[3], ElementBytes: map[string]int{"32*": 4, "64*": 8}[kind[1:]]}
		}
	}
	l.Symbol, l.Arguments, l.Block = find(symbolLine, ""), strings.Join(arguments, " "), find(threadsLine, "0")+" "+find(sharedLine, "0")
	formulas, err := geometry.Parse(strings.ReplaceAll(find(gridLines, ""), "\n//          ", "\n"), mailbox, names)
	if err == nil {
		l.Samples = sample(formulas)
	}
	return l, err
}

// sample evaluates formulas at many points. It prints the geometry at the first, and a hash of all.
// A value goes by its place among the arguments and free variables, so neither their names nor the form of a formula matter.
func sample(formulas *geometry.Formulas) string {
	const points = 64
	var all []geometry.Geometry
	values := make([]int, len(formulas.Names))
	for point := range uint64(points) {
		for i := range values {
			random := rand.NewPCG(point, uint64(i))
			limit := []uint64{1000, 3, 8, 100_000}[random.Uint64()%4] // flags and exponents are small
			if point == 0 {
				limit = 20
			}
			values[i] = 1 + int(random.Uint64()%limit)
		}
		all = append(all, formulas.Evaluate(values))
	}
	return fmt.Sprintf("%v %.6x", all[0], sha256.Sum256(fmt.Append(nil, all)))
}

// sameLaunch lets an argument take a new name, but not the name of another.
func sameLaunch(got, want released.Launch) error {
	gotArguments, wantArguments := strings.Fields(got.Arguments), strings.Fields(want.Arguments)
	for i, argument := range gotArguments[:min(len(gotArguments), len(wantArguments))] {
		name, kind, _ := strings.Cut(argument, ":")
		if strings.HasSuffix(wantArguments[i], ":"+kind) && !strings.Contains(" "+want.Arguments, " "+name+":") {
			gotArguments[i] = wantArguments[i]
		}
	}
	if got.Arguments = strings.Join(gotArguments, " "); got != want {
		return fmt.Errorf("the launch has changed (-released +now):\n%s", cmp.Diff(want, got))
	}
	return nil
}

func TestLaunchesDifferByNumbersAndNotByWords(t *testing.T) {
	const text = `// Launch
//   grid:  batch * ceil(n / 64) x 1 x 1 blocks
//          with 128 * n * warps bytes of dynamic shared memory
//          where warps is small
//   block: 128 x 1 x 1 threads
//   dynamic shared memory: 49168 bytes
//
// Arguments
//   batch    s32   number of systems
//   n        s32   order of each
//   first    s32   one
//   second   s32   another
//   mailbox  f32*  64 + (n > 64) * batch elements,
.version 7.8
.visible .entry solve(
.reqntid 128, 1, 1
`
	before := dt.Must(launchOf(text))(t)
	for _, c := range []struct {
		same    bool
		changes []string
	}{
		{true, []string{"order of each", "the order", "is small", "is from 1 to 8"}},
		{true, []string{"batch", "members", "warps", "w"}},
		{true, []string{"batch * ceil(n / 64)", "((n + 63) / 64) * batch", "64 + (n > 64) * batch elements", "256 + 4 * batch * (n > 64) bytes"}},
		{false, []string{"n / 64", "n / 32"}},
		{false, []string{"x 1 x 1 blocks", "x 1 x 1 blocks, launched cooperatively"}},
		{false, []string{"128 * n", "132 * n"}},
		{false, []string{"49168", "49184"}},
		{false, []string{"reqntid 128", "reqntid 256"}},
		{false, []string{"64 + (n", "65 + (n"}},
		{false, []string{"(n > 64) * batch", "batch"}},
		{false, []string{"first ", "second", "second", "first "}},
		{false, []string{"first    s32", "first    s64"}},
		{false, []string{"//   second   s32   another\n", ""}},
		{false, []string{"solve", "solve_v2"}},
	} {
		after := dt.Must(launchOf(strings.NewReplacer(c.changes...).Replace(text)))(t)
		if err := sameLaunch(after, before); (err == nil) != c.same {
			t.Errorf("after the changes %q: %v", c.changes, err)
		}
	}
}
