package problems

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

func (s Source) parse() (*syntax.File, error) {
	options := syntax.FileOptions{While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true, Set: true}
	return options.Parse(s.Name, s.Text, 0)
}

func docstring(file *syntax.File) string {
	if len(file.Stmts) > 0 {
		if statement, ok := file.Stmts[0].(*syntax.ExprStmt); ok {
			if literal, ok := statement.X.(*syntax.Literal); ok {
				text, _ := literal.Value.(string)
				return strings.TrimSpace(text)
			}
		}
	}
	return ""
}

// intercepted lists the operators that Starlark does not let a value define in full:
// x == 1 would silently be False, and True & False an error.
var intercepted = []syntax.Token{syntax.LT, syntax.LE, syntax.GT, syntax.GE, syntax.EQL, syntax.NEQ, syntax.AMP, syntax.PIPE}

// interceptor returns the name, which no script can spell, of the function that stands for an operator.
func interceptor(op syntax.Token) string { return "$" + op.String() }

// rewrite turns each intercepted a < b into $<(a) | b, which needs no change to the parent node.
// It also refuses what parses but does not mean what the writer thinks.
func (s Source) rewrite(file *syntax.File) (err error) {
	refuse := func(at syntax.Position, message string) {
		if err == nil {
			err = s.errorf(int(at.Line), "%s", message)
		}
	}
	const caret = "^ is not a power; write pow(x, 2)"
	syntax.Walk(file, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.LoadStmt:
			refuse(n.Load, "load is not supported; a problem is one file, so copy the definitions into it")
		case *syntax.AssignStmt:
			if n.Op == syntax.CIRCUMFLEX_EQ {
				refuse(n.OpPos, caret)
			}
		case *syntax.BinaryExpr:
			if n.Op == syntax.CIRCUMFLEX {
				refuse(n.OpPos, caret)
			}
			if slices.Contains(intercepted, n.Op) {
				name := &syntax.Ident{NamePos: n.OpPos, Name: interceptor(n.Op)}
				n.X, n.Op = &syntax.CallExpr{Fn: name, Lparen: n.OpPos, Args: []syntax.Expr{n.X}, Rparen: n.OpPos}, syntax.PIPE
			}
		}
		return true
	})
	return err
}

// leftOperand is what an interceptor returns: an operation that waits for its right operand.
type leftOperand struct {
	starlark.Value
	op     syntax.Token
	tracer *tracer
}

func (l leftOperand) Binary(_ syntax.Token, right starlark.Value, _ starlark.Side) (starlark.Value, error) {
	if l.op == syntax.AMP || l.op == syntax.PIPE {
		return l.tracer.connect(l.op, l.Value, right)
	}
	return l.tracer.compare(l.op, l.Value, right)
}

// quote returns the source text of the operation or call that Starlark places at a position.
func (s Source) quote(at syntax.Position) string {
	file, err := s.parse() // afresh, because rewrite changed the first tree
	if err != nil {
		return ""
	}
	var start, end syntax.Position
	syntax.Walk(file, func(node syntax.Node) bool {
		if operator := operatorOf(node); operator.Line == at.Line && operator.Col == at.Col {
			start, end = node.Span()
		}
		return true
	})
	if !start.IsValid() {
		return ""
	}
	lines := s.lines()[start.Line-1 : end.Line]
	last := len(lines) - 1
	lines[last] = string([]rune(lines[last])[:end.Col-1])
	lines[0] = string([]rune(lines[0])[start.Col-1:])
	text := strings.Join(strings.Fields(strings.Join(lines, " ")), " ")
	if strings.Count(text, "[") > strings.Count(text, "]") {
		text += "]" // the span of x[i] ends before its bracket
	}
	return text
}

func operatorOf(node syntax.Node) (at syntax.Position) {
	switch n := node.(type) {
	case *syntax.BinaryExpr:
		return n.OpPos
	case *syntax.UnaryExpr:
		return n.OpPos
	case *syntax.AssignStmt:
		return n.OpPos
	case *syntax.CallExpr:
		return n.Lparen
	}
	return at
}
