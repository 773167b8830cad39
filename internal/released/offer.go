package released

import (
	"slices"
	"strings"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/catalogue"
	"github.com/ptxla/ptxla/ptx"
)

// Kernel is one that ptxgen prints.
type Kernel struct {
	Name    string
	Params  []kernels.Param
	Symbol  string
	Class   ptx.Class
	Variant kernels.Variant // nil if it is retired
	Promise *Promise        // nil if it may change
}

// Offer returns the kernels for a class: those that are promised, and then the rest of the catalogue.
// A promise is kept by the first variant that has its parameters, which may have gained others, or else by the archive.
func Offer(class ptx.Class) (all []Kernel) {
	var live []Kernel
	for _, v := range catalogue.Variants(class) {
		live = append(live, Kernel{v.Name(), kernels.Params(v), kernels.Symbol(v), class, v, nil})
	}
	for i, p := range Promises() {
		if class != class.Target.Class() || !slices.Contains(p.Targets, class.Target) {
			continue
		}
		words := strings.Fields(p.Command)
		k := Kernel{Name: words[0], Symbol: p.Symbol, Class: class}
		for flag := range slices.Chunk(words[1:], 2) {
			k.Params = append(k.Params, kernels.Param{Name: flag[0][1:], Value: flag[1]})
		}
		if j := slices.IndexFunc(live, func(other Kernel) bool { return other.Name == k.Name && other.has(k.Params) }); j >= 0 {
			k = live[j]
			live = slices.Delete(live, j, j+1)
		}
		k.Promise = &Promises()[i]
		all = append(all, k)
	}
	return append(all, live...)
}

func (k Kernel) has(params []kernels.Param) bool {
	return !slices.ContainsFunc(params, func(p kernels.Param) bool { return !slices.Contains(k.Params, p) })
}

// Command returns the arguments for which ptxgen prints k.
func (k Kernel) Command() string {
	command := k.Name
	for _, p := range k.Params {
		command += " -" + p.Name + " " + p.Value
	}
	return command
}

// PTX returns k's text, whose header says so if it may change.
func (k Kernel) PTX() (string, error) {
	if k.Variant == nil {
		return retiredText(k.Promise.Command, k.Class.Target)
	}
	text, err := kernels.New(k.Variant, k.Class).PTX(k.Class.Target)
	if k.Promise == nil {
		text = strings.Replace(text, "\n", "\n//\n// This kernel may change, or go, in a later release.\n", 1)
	}
	return text, err
}
