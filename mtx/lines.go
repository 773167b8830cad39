package mtx

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// lineReader splits the input into lines of words and counts the lines.
type lineReader struct {
	scanner *bufio.Scanner
	number  int      // of the current line, from 1
	text    string   // the current line
	words   []string // of the current line, overwritten by the next
}

func newLineReader(r io.Reader) *lineReader {
	scanner := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	scanner.Buffer(nil, maxLineBytes)
	return &lineReader{scanner: scanner}
}

// nextLine moves to the next line that is not blank. It reports false at the
// end of the input and on a failure, which err then returns.
func (l *lineReader) nextLine() bool {
	for l.scanner.Scan() {
		l.number++
		l.text = l.scanner.Text()
		if strings.TrimSpace(l.text) != "" {
			return true
		}
	}
	if errors.Is(l.scanner.Err(), bufio.ErrTooLong) {
		l.number++ // the scanner never delivers that line
	}
	return false
}

// nextData moves to the next line that holds more than a comment, and sets words.
func (l *lineReader) nextData() bool {
	for l.nextLine() {
		l.words = l.words[:0]
		for word := range strings.FieldsSeq(l.text) {
			if word[0] == '%' { // only at the start of a word, lest "5%" read as 5
				break
			}
			l.words = append(l.words, word)
		}
		if len(l.words) > 0 {
			return true
		}
	}
	return false
}

func (l *lineReader) err() error {
	err := l.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("no line end (LF or CRLF) within the limit of %d bytes", maxLineBytes)
	}
	return err
}

// expectWords checks that the current line has one word for each name.
func (l *lineReader) expectWords(names ...string) error {
	if len(l.words) != len(names) {
		return fmt.Errorf("want \"%s\", found %.80q", strings.Join(names, " "), l.text)
	}
	return nil
}
