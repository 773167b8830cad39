// Figures redraws the charts and rewrites the tables of docs/performance.md, from the
// output of ptxbench -tsv, or from those of ptxbench -calls -tsv and scripts/pytorch_calls.py:
//
//	go run -C scripts/figures . < bench.tsv
//	go run -C scripts/figures . -pytorch "$PWD/pytorch.tsv" < calls.tsv
//
// It is a module of its own, so that the library does not depend on gonum/plot.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

func main() {
	docs := flag.String("docs", "../../docs", "the `folder` of performance.md and the charts")
	pytorch := flag.String("pytorch", "", "the `file` of PyTorch's times, with which the input is that of -calls")
	flag.Parse()
	if err := run(os.Stdin, *pytorch, *docs); err != nil {
		fmt.Fprintln(os.Stderr, "figures:", err)
		os.Exit(1)
	}
}

func run(tsv io.Reader, pytorch, docs string) error {
	name := filepath.Join(docs, "performance.md")
	old, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	var page string
	if pytorch == "" {
		page, err = showSpeedups(string(old), tsv, docs)
	} else {
		page, err = showCalls(string(old), tsv, pytorch, docs)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(name, []byte(page), 0o644)
}

func showSpeedups(page string, tsv io.Reader, docs string) (string, error) {
	rows, err := readRows(tsv)
	if err != nil {
		return "", err
	}
	if page, err = rewriteTables(page, rows); err != nil {
		return "", err
	}
	return page, drawChart(rows, filepath.Join(docs, "speedups.svg"))
}

func showCalls(page string, tsv io.Reader, pytorch, docs string) (string, error) {
	peers, err := os.ReadFile(pytorch)
	if err != nil {
		return "", err
	}
	calls, err := readCalls(tsv, bytes.NewReader(peers))
	if err != nil {
		return "", err
	}
	if page, err = rewriteCalls(page, calls); err != nil {
		return "", err
	}
	return page, drawJobs(calls, filepath.Join(docs, "jobs.svg"))
}
