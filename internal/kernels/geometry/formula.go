package geometry

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

// formula is an integer expression, as a tree.
type formula struct {
	op          operator
	value       int // of a constant, or the index of a variable
	left, right *formula
}

type operator uint8

const (
	constant operator = iota
	variable
	add
	subtract
	multiply
	divide
	divideUp
	power
	exceeds
	maximum
	minimum
)

// evaluate returns f's value, or 0 if f is nil. A quotient by 0 is 0, as for the parts of an empty sum.
func (f *formula) evaluate(variables []int) int {
	switch {
	case f == nil:
		return 0
	case f.op == constant:
		return f.value
	case f.op == variable:
		return variables[f.value]
	}
	a, b := f.left.evaluate(variables), f.right.evaluate(variables)
	switch {
	case f.op == add:
		return a + b
	case f.op == subtract:
		return a - b
	case f.op == multiply:
		return a * b
	case f.op == divide && b != 0:
		return a / b
	case f.op == divideUp && b != 0:
		return (a + b - 1) / b
	case f.op == power && b >= 0:
		return 1 << b
	case f.op == exceeds && a > b:
		return 1
	case f.op == maximum:
		return max(a, b)
	case f.op == minimum:
		return min(a, b)
	}
	return 0
}

// parser reads the formulas of one kernel. It keeps its first error.
type parser struct {
	names       []string // of the variables
	used        []bool
	definitions map[string]*formula

	text   string
	tokens []string
	err    error
}

var (
	token      = regexp.MustCompile(`\w+|\S`)
	identifier = regexp.MustCompile(`^[A-Za-z]\w*$`)

	// precedence has the operators that group from the left, loosest first.
	precedence = []map[string]operator{{">": exceeds}, {"+": add, "-": subtract}, {"*": multiply, "/": divide}}
)

func (p *parser) parse(text string) *formula {
	p.text, p.tokens = text, token.FindAllString(text, -1)
	f := p.chain(0)
	p.expect("")
	return f
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("in %q, %s", p.text, fmt.Sprintf(format, args...))
	}
}

// peek returns the next token, which is "" at the end.
func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

func (p *parser) next() string {
	next := p.peek()
	p.tokens = p.tokens[min(1, len(p.tokens)):]
	return next
}

func (p *parser) expect(want string) {
	if got := p.next(); got != want {
		p.fail("%q is out of place", got)
	}
}

// chain reads terms that are joined by the operators of one level of precedence.
func (p *parser) chain(level int) *formula {
	if level == len(precedence) {
		return p.term()
	}
	f := p.chain(level + 1)
	for precedence[level][p.peek()] != constant {
		op := precedence[level][p.next()]
		f = &formula{op: op, left: f, right: p.chain(level + 1)}
	}
	return f
}

func (p *parser) term() *formula {
	word := p.next()
	number, err := strconv.Atoi(word)
	switch {
	case word == "2" && p.peek() == "^":
		p.next()
		return &formula{op: power, right: p.term()}
	case err == nil:
		return &formula{value: number}
	case word == "(":
		defer p.expect(")")
		return p.chain(0)
	case p.peek() == "(":
		p.next()
		defer p.expect(")")
		return p.call(word)
	case p.definitions[word] != nil:
		return p.definitions[word]
	case !identifier.MatchString(word):
		p.fail("%q is out of place", word)
	}
	if !slices.Contains(p.names, word) {
		p.names, p.used = append(p.names, word), append(p.used, false)
	}
	index := slices.Index(p.names, word)
	p.used[index] = true
	return &formula{op: variable, value: index}
}

func (p *parser) call(function string) *formula {
	first := p.chain(0)
	if op, ok := map[string]operator{"max": maximum, "min": minimum}[function]; ok {
		p.expect(",")
		return &formula{op: op, left: first, right: p.chain(0)}
	}
	if function != "ceil" || first.op != divide {
		p.fail("the functions are max, min, and ceil of a quotient")
	}
	return &formula{op: divideUp, left: first.left, right: first.right}
}
