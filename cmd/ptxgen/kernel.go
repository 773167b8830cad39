package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/catalogue"
	"github.com/ptxla/ptxla/ptx"
)

func printKernel(name string, args []string, out io.Writer) error {
	params, err := paramsOf(name)
	if err != nil {
		return err
	}
	class, values, err := parse(args, params...)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	v, err := choose(name, class, params, values)
	if err != nil {
		return err
	}
	text, err := kernels.New(v, class).PTX(class.Target)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, text)
	return err
}

// paramsOf returns the parameters of the named kernel, which some class has.
func paramsOf(name string) (params []string, err error) {
	var names []string
	for _, class := range ptx.Classes() {
		for _, v := range catalogue.Variants(class) {
			if v.Name() == name {
				for _, p := range kernels.Params(v) {
					params = append(params, p.Name)
				}
				return params, nil
			}
			names = appendNew(names, v.Name())
		}
	}
	return nil, fmt.Errorf("%q is not list, all or one of the kernels %s", name, strings.Join(names, ", "))
}

// choose returns the first variant that has the given values.
func choose(name string, class ptx.Class, params []string, values map[string]string) (kernels.Variant, error) {
	variants := slices.DeleteFunc(catalogue.Variants(class), func(v kernels.Variant) bool { return v.Name() != name })
	if len(variants) == 0 {
		return nil, fmt.Errorf("%s does not exist for %v", name, class)
	}
	chosen := name
	for i, param := range params {
		want, given := values[param]
		if !given {
			continue
		}
		var valid []string
		variants = slices.DeleteFunc(variants, func(v kernels.Variant) bool {
			value := kernels.Params(v)[i].Value
			valid = appendNew(valid, value)
			return value != want
		})
		if len(variants) == 0 {
			return nil, fmt.Errorf("%s: -%s %q is not one of %s", chosen, param, want, strings.Join(valid, ", "))
		}
		chosen += " -" + param + " " + want
	}
	return variants[0], nil
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}
