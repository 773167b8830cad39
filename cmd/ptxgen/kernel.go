package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/released"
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
	k, err := choose(released.Offer(class), name, params, values)
	if err != nil {
		return err
	}
	text, err := k.PTX()
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, text)
	return err
}

// paramsOf returns the parameters that the named kernel has for any class.
func paramsOf(name string) (params []string, err error) {
	var names []string
	for _, class := range ptx.Classes() {
		for _, k := range released.Offer(class) {
			names = appendNew(names, k.Name)
			for _, p := range k.Params {
				if k.Name == name {
					params = appendNew(params, p.Name)
				}
			}
		}
	}
	if !slices.Contains(names, name) {
		return nil, fmt.Errorf("%q is not list, all or one of the kernels %s", name, strings.Join(names, ", "))
	}
	return params, nil
}

// choose returns the first of a class's kernels that has the given name and values.
func choose(offer []released.Kernel, name string, params []string, values map[string]string) (released.Kernel, error) {
	left := slices.DeleteFunc(slices.Clone(offer), func(k released.Kernel) bool { return k.Name != name })
	if len(left) == 0 {
		return released.Kernel{}, fmt.Errorf("%s does not exist for %v", name, offer[0].Class)
	}
	chosen := name
	for _, param := range params {
		want, given := values[param]
		if !given {
			continue
		}
		var valid []string
		left = slices.DeleteFunc(left, func(k released.Kernel) bool {
			i := slices.IndexFunc(k.Params, func(p kernels.Param) bool { return p.Name == param })
			if i >= 0 {
				valid = appendNew(valid, k.Params[i].Value)
			}
			return i < 0 || k.Params[i].Value != want
		})
		switch {
		case len(valid) == 0:
			return released.Kernel{}, fmt.Errorf("%s has no -%s", chosen, param)
		case len(left) == 0:
			return released.Kernel{}, fmt.Errorf("%s: -%s %q is not one of %s", chosen, param, want, strings.Join(valid, ", "))
		}
		chosen += " -" + param + " " + want
	}
	return left[0], nil
}

func appendNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}
