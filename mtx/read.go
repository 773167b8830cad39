package mtx

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/ptxla/ptxla/internal/bad"
)

// Read reads one Matrix Market file from r, to its end. Errors name the line.
//
// Entries keep the order of the file. In a file with a symmetry,
// each entry off the diagonal is followed by its mirror image. A coordinate
// file's duplicates and explicit zeros are kept; an array file's zeros are
// left out, as in [FromDense].
//
// The input is UTF-8, or UTF-16 with a byte-order mark. For a compressed file,
// pass the decompressing reader.
func Read(r io.Reader) (*Matrix, error) { return ReadOf[float64](r) }

// ReadOf is [Read] for real or complex values. ReadOf[complex128] reads a file of any field.
func ReadOf[V Value](r io.Reader) (*MatrixOf[V], error) {
	m, err := read[V](r)
	if err != nil {
		return nil, fmt.Errorf("mtx: %w", err)
	}
	return m, nil
}

// ReadFile is [Read] on the named file. Errors also carry the name.
func ReadFile(name string) (*Matrix, error) { return ReadFileOf[float64](name) }

// ReadFileOf is [ReadOf] on the named file.
func ReadFileOf[V Value](name string) (*MatrixOf[V], error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, fmt.Errorf("mtx: %w", err)
	}
	defer func() { _ = f.Close() }() // nothing was written, so nothing can be lost
	m, err := read[V](f)
	if err != nil {
		return nil, fmt.Errorf("mtx: %s: %w", name, err)
	}
	return m, nil
}

func read[V Value](r io.Reader) (*MatrixOf[V], error) {
	if r == nil {
		return nil, bad.Argument("the reader is nil")
	}
	p := parser[V]{lines: newLineReader(r)}
	parseErr := p.parse()
	// A failed read goes first: it also makes the text look cut short.
	if err := cmp.Or(p.lines.err(), parseErr); err != nil {
		return nil, fmt.Errorf("line %d: %w", max(p.lines.number, 1), err)
	}
	return &MatrixOf[V]{Rows: p.rows, Cols: p.cols, Entries: p.entries}, nil
}

// parser collects a file's entries. Its errors are about the current line.
type parser[V Value] struct {
	header
	lines *lineReader
	// entries is never sized from the header, which may claim any number.
	entries   []EntryOf[V]
	linesRead int64
	// The latest line with an entry in each triangle, or 0.
	lowerLine, upperLine int
}

func (p *parser[V]) parse() (err error) {
	if p.header, err = readHeader[V](p.lines); err != nil {
		return err
	}
	if p.Format == Array {
		err = p.parseArray()
	} else {
		err = p.parseCoordinates()
	}
	if err == nil && p.lines.nextData() {
		return fmt.Errorf("found %.80q after the %d entries that line %d declares", p.lines.text, p.stored, p.sizeLine)
	}
	return err
}

// nextEntry moves to an entry's line, which must have the named words.
func (p *parser[V]) nextEntry(names ...string) error {
	if !p.lines.nextData() {
		return fmt.Errorf("the file ends after %d of the %d entries that line %d declares", p.linesRead, p.stored, p.sizeLine)
	}
	p.linesRead++
	return p.lines.expectWords(names...)
}

func (p *parser[V]) parseArray() error {
	names := p.Field.valueWords()
	for row, col := range p.Symmetry.arrayPositions(p.rows, p.cols) {
		if err := p.nextEntry(names...); err != nil {
			return err
		}
		v, err := parseValue[V](p.Field, p.lines.words)
		if err != nil {
			return err
		}
		if !isPositiveZero(v) {
			p.add(EntryOf[V]{row, col, v})
		}
	}
	return nil
}

func (p *parser[V]) parseCoordinates() error {
	names := append([]string{"ROW", "COLUMN"}, p.Field.valueWords()...)
	for range p.stored {
		if err := p.nextEntry(names...); err != nil {
			return err
		}
		e, err := p.parseEntry(p.lines.words)
		if err != nil {
			return err
		}
		if err := p.checkTriangle(e); err != nil {
			return err
		}
		p.add(e)
	}
	return nil
}

func (p *parser[V]) parseEntry(words []string) (e EntryOf[V], err error) {
	if e.Row, err = parseIndex("row", words[0], p.rows); err != nil {
		return e, err
	}
	if e.Col, err = parseIndex("column", words[1], p.cols); err != nil {
		return e, err
	}
	e.Value, err = parseValue[V](p.Field, words[2:])
	return e, err
}

// checkTriangle lets a symmetric file store either triangle but not both:
// mirroring a fully stored matrix would silently double its values.
func (p *parser[V]) checkTriangle(e EntryOf[V]) error {
	switch {
	case p.Symmetry == General:
		return nil
	case e.Row > e.Col:
		p.lowerLine = p.lines.number
	case e.Row < e.Col:
		p.upperLine = p.lines.number
	case p.Symmetry == SkewSymmetric && e.Value != 0:
		return fmt.Errorf("diagonal value %v in a skew-symmetric matrix, whose diagonal is zero", e.Value)
	}
	if p.lowerLine > 0 && p.upperLine > 0 {
		return fmt.Errorf("this entry and the one on line %d are on opposite sides of the diagonal: "+
			"a %s file stores one triangle, a general file both", min(p.lowerLine, p.upperLine), p.Symmetry)
	}
	return nil
}

func (p *parser[V]) add(e EntryOf[V]) {
	p.entries = append(p.entries, e)
	if p.Symmetry != General && e.Row != e.Col {
		p.entries = append(p.entries, mirror(p.Symmetry, e))
	}
}
