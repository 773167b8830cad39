package golden

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
)

var (
	update = flag.Bool("update", false, "rewrite testdata from the generators")
	only   = flag.String("only", "", "check only the kernels whose names begin with this, and not against testdata")
)

const (
	folder    = "testdata"
	sizeLimit = 4 << 20
)

func TestGolden(t *testing.T) {
	if *only != "" {
		t.Skip("testdata is for the whole catalogue")
	}
	modules := allModules(t)
	files := map[string]string{"manifest.txt": manifest(modules)}
	for _, m := range representatives(modules, tunedFor) {
		files[m.fileName()] = m.text
	}
	if *update {
		dt.Check(t, os.RemoveAll(folder))
		dt.Check(t, os.Mkdir(folder, 0o777))
		for name, text := range files {
			dt.Check(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
		}
	}

	size := 0
	for name, text := range files {
		size += len(text)
		if stored, err := os.ReadFile(filepath.Join(folder, name)); err != nil {
			t.Errorf("%v; run go test ./golden -update", err)
		} else if string(stored) != text {
			t.Errorf("%s has changed; if that is meant, run go test ./golden -update (-stored +generated):\n%s",
				name, cmp.Diff(strings.Split(string(stored), "\n"), strings.Split(text, "\n")))
		}
	}
	for _, entry := range dt.Must(os.ReadDir(folder))(t) {
		if _, ok := files[entry.Name()]; !ok {
			t.Errorf("%s is not generated any more; run go test ./golden -update", entry.Name())
		}
	}
	if size > sizeLimit {
		t.Errorf("the golden files take %d bytes, and may take %d", size, sizeLimit)
	}
}

func TestKernelsExplainThemselves(t *testing.T) {
	word, undocumented := regexp.MustCompile(`^[a-z0-9]+$`), regexp.MustCompile(`(?m)^//   \w+ +[suf](32|64)\*?$`)
	files := map[string]bool{}
	for _, m := range allModules(t) {
		if files[m.fileName()] {
			t.Fatalf("two variants are named %s", m.fileName())
		}
		files[m.fileName()] = true
		header, _, _ := strings.Cut(m.text, ".version")
		if !strings.Contains(header, "//   grid:") || undocumented.MatchString(header) {
			t.Fatalf("%s does not document its grid and every argument:\n%s", m.fileName(), header)
		}
		if _, err := launchOf(m.text); err != nil {
			t.Errorf("%s: %v", m.fileName(), err)
		}
		for _, p := range kernels.Params(m.variant) {
			if !word.MatchString(p.Value) || p.Name == "sm" || p.Name == "slow64" {
				t.Fatalf("%s: %v will not do as a flag", m.fileName(), p)
			}
		}
	}
}
