package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// markedTable is a table under a comment whose pattern chooses its rows by "op shape peer", after "complex " for those.
var markedTable = regexp.MustCompile(`(?m)^<!-- rows: (.*) -->\n(\|.*\n)*`)

// rewriteMarked replaces each marked table by what its pattern gives, which must not be empty.
func rewriteMarked(page string, marked *regexp.Regexp, table func(pattern *regexp.Regexp) string) (_ string, err error) {
	page = marked.ReplaceAllStringFunc(page, func(old string) string {
		pattern, patternErr := regexp.Compile(marked.FindStringSubmatch(old)[1])
		if patternErr != nil {
			err = errors.Join(err, patternErr)
			return old
		}
		mark, _, _ := strings.Cut(old, "\n")
		text := table(pattern)
		if text == "" {
			err = errors.Join(err, fmt.Errorf("no row was measured for the table of %s", pattern))
		}
		return mark + "\n" + text
	})
	return page, err
}

// rewriteTables puts each row into the first table that it matches. None may be left out, so that no loss is.
func rewriteTables(page string, rows []row) (string, error) {
	rows = slices.Clone(rows)
	page, err := rewriteMarked(page, markedTable, func(pattern *regexp.Regexp) string {
		var lines, columns []string
		rows = slices.DeleteFunc(rows, func(r row) bool {
			matches := pattern.MatchString(r.String())
			if matches {
				lines, columns = append(lines, r.line()), r.dtypes()
			}
			return matches
		})
		if len(lines) == 0 {
			return ""
		}
		return "| op | shape | peer | " + columns[0] + " ms | speedup | " + columns[1] + " ms | speedup |\n| --- | --- | --- | ---: | ---: | ---: | ---: |\n" +
			strings.Join(lines, "")
	})
	for _, r := range rows {
		err = errors.Join(err, fmt.Errorf("no table takes %v", r.comparison))
	}
	return page, err
}

var withoutLibrary = strings.NewReplacer("cublas ", "", "cusolver ", "", "cusparse ", "", " of the output", "", "traffic", "copy")

func (r row) line() string {
	cells := []string{r.op, strings.ReplaceAll(r.shape, "*", " by "), withoutLibrary.Replace(r.peer)}
	for _, reading := range r.readings {
		if reading.speedup == 0 {
			cells = append(cells, "", "")
			continue
		}
		speedup := threeDigits(reading.speedup)
		if reading.speedup < 1 {
			speedup = fmt.Sprintf("**%.2f**", reading.speedup)
		}
		cells = append(cells, threeDigits(reading.ms), speedup)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func threeDigits(x float64) string {
	if x >= 99.95 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%#.3g", x)
}
