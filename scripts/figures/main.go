// Figures redraws the README's chart and rewrites the tables of
// docs/performance.md from the output of ptxbench -tsv:
//
//	go run -C scripts/figures . < bench.tsv
//
// It is a module of its own, so that the library does not depend on gonum/plot.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

func main() {
	docs := flag.String("docs", "../../docs", "the `folder` of performance.md and speedups.svg")
	flag.Parse()
	if err := run(os.Stdin, *docs); err != nil {
		fmt.Fprintln(os.Stderr, "figures:", err)
		os.Exit(1)
	}
}

func run(tsv io.Reader, docs string) error {
	rows, err := readRows(tsv)
	if err != nil {
		return err
	}
	name := filepath.Join(docs, "performance.md")
	old, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	page, err := rewriteTables(string(old), rows)
	if err != nil {
		return err
	}
	if err := drawChart(rows, filepath.Join(docs, "speedups.svg")); err != nil {
		return err
	}
	return os.WriteFile(name, []byte(page), 0o644)
}
