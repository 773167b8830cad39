package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	headerLine = "op\tdtype\tshape\tpeer\tpeer_ms\tours_ms\tspeedup\terror\n"
	gemm32     = "gemm\tf32\t8x8x8\tcublas gemm\t1.0\t0.5000\t2.00\t1\n"
	gemm64     = "gemm\tf64\t8x8x8\tcublas gemm\t120\t123.45\t0.97\t1\n"
	oldPage    = "Before.\n\n<!-- rows: ^gemm -->\n| old |\n\nAfter.\n"
)

// figures returns the page and the chart, with the error.
func figures(t *testing.T, tsv string) (page, chart string, err error) {
	docs := t.TempDir()
	if err := os.WriteFile(filepath.Join(docs, "performance.md"), []byte(oldPage), 0o644); err != nil {
		t.Fatal(err)
	}
	err = run(strings.NewReader(tsv), "", docs)
	read := func(name string) string {
		text, _ := os.ReadFile(filepath.Join(docs, name)) // a file that is missing is empty
		return string(text)
	}
	return read("performance.md"), read("speedups.svg"), err
}

func TestRewritesTheTableAndDrawsTheChart(t *testing.T) {
	page, chart, err := figures(t, headerLine+gemm32+gemm64)
	if err != nil {
		t.Fatal(err)
	}
	want := "Before.\n\n<!-- rows: ^gemm -->\n| op | shape | peer | f32 ms | speedup | f64 ms | speedup |\n" +
		"| --- | --- | --- | ---: | ---: | ---: | ---: |\n| gemm | 8x8x8 | gemm | 0.500 | 2.00 | 123 | **0.97** |\n\nAfter.\n"
	if page != want {
		t.Errorf("got\n%s\nwant\n%s", page, want)
	}
	if !strings.Contains(chart, "Gemm, Gemv") {
		t.Errorf("the chart lacks its labels:\n%s", chart)
	}
}

func TestIncompleteResultsChangeNothing(t *testing.T) {
	for want, tsv := range map[string]string{
		"not the header":      gemm32 + gemm64,
		"no f64 speedup":      headerLine + gemm32,
		`"0,97"`:              headerLine + gemm32 + strings.Replace(gemm64, "0.97", "0,97", 1),
		"no row was measured": headerLine,
		"no table takes syrk": headerLine + gemm32 + gemm64 + strings.ReplaceAll(gemm32+gemm64, "gemm", "syrk"),
	} {
		page, chart, err := figures(t, tsv)
		if err == nil || !strings.Contains(err.Error(), want) || page != oldPage || chart != "" {
			t.Errorf("got %v and this page, want %q and no change:\n%s", err, want, page)
		}
	}
}

func TestComplexRowsAndThoseOfAnotherCard(t *testing.T) {
	tsv := headerLine + strings.Replace(gemm32, "f32", "c64", 1) + strings.Replace(gemm64, "f64", "c128", 1) + headerLine + strings.Replace(gemm32, "gemm", "gemm@89", 1)
	rows, err := readRows(strings.NewReader(tsv))
	if err != nil {
		t.Fatal(err)
	}
	page, err := rewriteTables("<!-- rows: ^gemm -->\n<!-- rows: ^complex -->\n", rows)
	for _, want := range []string{"| gemm@89 | 8x8x8 | gemm | 0.500 | 2.00 |  |  |\n<!--", "| c64 ms | speedup | c128 ms |", "| gemm | 8x8x8 | gemm | 0.500 | 2.00 | 123 |"} {
		if err != nil || !strings.Contains(page, want) {
			t.Errorf("got %v and this page, want %q:\n%s", err, want, page)
		}
	}
}

func TestCallsBesidePyTorch(t *testing.T) {
	head, docs := strings.Join(callsHeader, "\t")+"\n", t.TempDir()
	ours := head + "add\tf64\t1x2\t1\t\t2\nadd\tf64\t3x4\t1\t\t5\nsum\tf64\t3x4\t1\t\t1\njob-gp\tf64\t8\t9\t\t4\n"
	for name, text := range map[string]string{
		"performance.md": "<!-- calls: ^(add|sum) -->\n| old |\n\n<!-- calls: ^job -->\n",
		"pytorch.tsv":    head + "add\tf64\t1x2\t\t\t1\njob-gp\tf64\t8\t\t\t12\n",
	} {
		if err := os.WriteFile(filepath.Join(docs, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := run(strings.NewReader(head), filepath.Join(docs, "pytorch.tsv"), docs); err == nil || !strings.Contains(err.Error(), "only PyTorch has add 1x2") {
		t.Errorf("without our times the error is %v", err)
	}
	if err := run(strings.NewReader(ours), filepath.Join(docs, "pytorch.tsv"), docs); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"performance.md": "| call | 1x2 | 3x4 |\n| --- | ---: | ---: |\n| add | **2.00** (1.00) | 5.00 |\n| sum |  | 1.00 |\n\n" +
			"<!-- calls: ^job -->\n| call | shape | ms |\n| --- | --- | ---: |\n| job-gp | 8 | 4.00 (12.0) |\n",
		"jobs.svg": "8000 points: 3.00×",
	} {
		if got, err := os.ReadFile(filepath.Join(docs, name)); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("%s lacks %q, with the error %v:\n%s", name, want, err, got)
		}
	}
}
