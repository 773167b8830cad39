package golden

import (
	"errors"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/released"
	"github.com/ptxla/ptxla/ptx"
)

var (
	release = flag.Bool("release", false, "promise the new kernels that do a whole routine in one launch")
	retire  = flag.String("retire", "", "an older `ptxgen`, from which to archive the released kernels that have no generator")
)

const releasedFolder = "../internal/released/"

// wholeRoutines are the names of the kernels that do a whole routine in one launch. Only those are promised when new.
var wholeRoutines = []string{
	"elementwise", "elementwise-convert", "elementwise-transpose", "gemm", "gemm-tiny", "heev-team", "heev-tiny", "kron", "kron-flat", "lu-warp", "lu-block",
	"lu-tiled", "potrf", "potrf-medium", "potrf-small",
	"svd-team", "svd-tiny", "trsm", "trsm-medium", "trsm-small", "trsv", "trsv-batched", "trsv-small", "trsv-strided",
}

// eachOffered visits what ptxgen prints for the usual class of each target, with its text.
func eachOffered(t *testing.T, visit func(k released.Kernel, text string)) {
	type key struct {
		variant kernels.Variant
		class   ptx.Class
	}
	texts := map[key]string{}
	for _, m := range allModules(t) {
		texts[key{m.variant, m.class}] = m.text
	}
	for _, target := range ptx.Targets() {
		for _, k := range released.Offer(target.Class()) {
			if !strings.HasPrefix(k.Name, *only) {
				continue
			}
			if k.Variant != nil {
				visit(k, texts[key{k.Variant, k.Class}])
			} else if text, err := k.PTX(); err != nil {
				t.Errorf("%v; keep it, or run scripts/retire-kernels", err)
			} else {
				visit(k, text)
			}
		}
	}
}

func TestReleasedKernelsLaunchAsBefore(t *testing.T) {
	eachOffered(t, func(k released.Kernel, text string) {
		if k.Promise == nil {
			return
		}
		got, err := launchOf(text)
		if k.Variant == nil { // whose text is fixed, and may be older than the formulas
			got.Samples, err = k.Promise.Samples, nil
		}
		if err = errors.Join(err, sameLaunch(got, k.Promise.Launch)); err != nil {
			t.Errorf("%s for %v: %v\nGive another launch a new name, and run scripts/retire-kernels.", k.Command(), k.Class, err)
		}
	})
}

func TestRelease(t *testing.T) {
	if !*release {
		t.Skip("needs -release")
	}
	all := slices.Clone(released.Promises())
	eachOffered(t, func(k released.Kernel, text string) {
		if k.Promise != nil || !slices.Contains(wholeRoutines, k.Name) {
			return
		}
		p := released.Promise{Command: k.Command(), Launch: dt.Must(launchOf(text))(t)}
		i := slices.IndexFunc(all, func(q released.Promise) bool { return q.Command == p.Command && q.Launch == p.Launch })
		if i < 0 {
			i, all = len(all), append(all, p)
		}
		all[i].Targets = append(all[i].Targets, k.Class.Target)
	})
	dt.Check(t, os.WriteFile(releasedFolder+"kernels.txt", []byte(released.Format(all)), 0o666))
}

func TestRetire(t *testing.T) {
	if *retire == "" {
		t.Skip("needs -retire, which scripts/retire-kernels gives")
	}
	records := map[string][]string{}
	for _, target := range ptx.Targets() {
		for _, k := range released.Offer(target.Class()) {
			if k.Variant != nil {
				continue
			}
			if _, err := k.PTX(); err != nil {
				text := dt.Must(exec.Command(*retire, append(strings.Fields(k.Promise.Command), "-sm", target.String())...).Output())(t)
				records[k.Name] = append(records[k.Name], released.Heading(k.Promise.Command, target)+string(text))
			}
		}
	}
	for name, texts := range records {
		slices.Sort(texts) // a kernel's targets then adjoin, and compress to little
		pack := exec.Command("bzip2", "-9")
		pack.Stdin = strings.NewReader(strings.Join(texts, ""))
		file := dt.Must(os.OpenFile(releasedFolder+released.ArchiveFile(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))(t)
		_, err := file.Write(dt.Must(pack.Output())(t))
		dt.Check(t, errors.Join(err, file.Close()))
		t.Logf("retired %d texts of %s", len(texts), name)
	}
}
