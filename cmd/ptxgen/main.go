// Ptxgen prints the library's kernels as PTX, for use from any language.
//
//	ptxgen list [-sm 90]
//	ptxgen trsv -sm 90 -dtype f64 -uplo lower -trans n -diag nonunit
//	ptxgen all -sm 90 -o DIR
//
// Each line that list prints is the arguments that give that kernel. The
// comment at the top of a kernel says how to launch it. Later releases print a
// kernel that is launched in the same way, unless its line ends in -may-change.
package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ptxla/ptxla/internal/released"
	"github.com/ptxla/ptxla/ptx"
)

const usage = `usage:
  ptxgen list [-sm N]                      print the catalogue, a kernel a line
  ptxgen NAME [-sm N] [-PARAMETER VALUE]   print a kernel; parameters left out take their first value
  ptxgen all [-sm N] -o DIR                write every kernel to a file of its own
-sm is the target, 90 by default. With -sm 80, 90 or 100, -slow64 gives the
kernels for a card whose float64 is slow, such as an H20 or a B300.
A kernel that list marks with -may-change may change, or go, in a later release.
`

// mayChange is a flag that does nothing, so that a line of list which it marks still serves as arguments.
const mayChange = "may-change"

func main() {
	out := bufio.NewWriter(os.Stdout)
	if err := errors.Join(run(os.Args[1:], out), out.Flush()); err != nil {
		fmt.Fprintln(os.Stderr, "ptxgen:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	if len(args) == 0 {
		return errors.New("no command\n" + strings.TrimSpace(usage))
	}
	var err error
	switch args[0] {
	case "help", "-h", "-help", "--help":
		err = flag.ErrHelp
	case "list":
		err = list(args[1:], out)
	case "all":
		err = writeAll(args[1:])
	default:
		err = printKernel(args[0], args[1:], out)
	}
	if errors.Is(err, flag.ErrHelp) {
		_, err = io.WriteString(out, usage)
	}
	return err
}

// parse reads -sm, -slow64 and the named flags, and returns the values of those that were given.
func parse(args []string, names ...string) (ptx.Class, map[string]string, error) {
	flags, values := flag.NewFlagSet("ptxgen", flag.ContinueOnError), map[string]string{}
	flags.SetOutput(io.Discard)
	sm := flags.String("sm", "90", "")
	flags.Bool(mayChange, false, "")
	slow := flags.Bool("slow64", false, "")
	for _, name := range names {
		flags.Func(name, "", func(value string) error {
			values[name] = value
			return nil
		})
	}
	err := flags.Parse(args)
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if err != nil {
		return ptx.Class{}, nil, fmt.Errorf("%w; the flags are -%s", err, strings.Join(slices.Concat([]string{"sm"}, names, []string{"slow64"}), ", -"))
	}

	var valid []string
	for _, target := range ptx.Targets() {
		number := strconv.Itoa(int(target))
		if *sm == number || *sm == target.String() {
			return ptx.Class{Target: target, FastFloat64: target.Class().FastFloat64 && !*slow}, values, nil
		}
		valid = append(valid, number)
	}
	return ptx.Class{}, nil, fmt.Errorf("-sm %q is not one of %s", *sm, strings.Join(valid, ", "))
}

func list(args []string, out io.Writer) error {
	class, _, err := parse(args)
	if err != nil {
		return err
	}
	for _, k := range released.Offer(class) {
		line := k.Command()
		if k.Promise == nil {
			line += " -" + mayChange
		}
		if _, err := fmt.Fprintln(out, line); err != nil {
			return err
		}
	}
	return nil
}

func writeAll(args []string) error {
	class, values, err := parse(args, "o")
	if err != nil {
		return err
	}
	if values["o"] == "" {
		return errors.New("all needs -o DIR")
	}
	if err := os.MkdirAll(values["o"], 0o777); err != nil {
		return err
	}
	for _, k := range released.Offer(class) {
		text, err := k.PTX()
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(values["o"], k.Symbol+".ptx"), []byte(text), 0o666); err != nil {
			return err
		}
	}
	return nil
}
