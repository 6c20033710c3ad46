package table

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// lines hands text to a csv.Reader one line at a time. The csv.Reader then holds nothing back,
// so lines knows where each row starts, how long it is, and whether more input is at hand.
type lines struct {
	source  *bufio.Reader
	scanner *bufio.Scanner
	afterCR bool
	drained bool // nothing but white space follows the last line in the scanner's buffer

	last   []byte // ends in \n
	unread []byte // the part of last that Read has yet to hand over
	number int    // of last

	rowStart, rowBytes int
}

var (
	errBinary  = errors.New("this is not text, as it holds a NUL byte; save the table as CSV in UTF-8")
	errTooLong = fmt.Errorf("the row is longer than %d MiB; give each state a line of its own, and close any quote", maxRowBytes>>20)
)

func newLines(r io.Reader) *lines {
	l := &lines{source: bufio.NewReaderSize(r, 1<<16)}
	// Without a byte order mark the bytes stay as they are, so text in any encoding passes through.
	l.scanner = bufio.NewScanner(transform.NewReader(l.source, unicode.BOMOverride(transform.Nop)))
	l.scanner.Buffer(nil, 2*maxRowBytes)
	l.scanner.Split(l.split)
	return l
}

// split ends a line at LF, CRLF or CR, without waiting to see what follows a CR.
func (l *lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if l.afterCR && len(data) > 0 && data[0] == '\n' {
		advance = 1
	}
	data = data[advance:]
	for i, c := range data {
		switch {
		case c == 0:
			return 0, nil, errBinary
		case l.rowBytes+i > maxRowBytes:
			return 0, nil, errTooLong
		case c == '\n' || c == '\r':
			l.afterCR, l.drained = c == '\r', len(bytes.TrimSpace(data[i:])) == 0
			return advance + i + 1, data[:i], nil
		}
	}
	if atEOF && len(data) > 0 {
		return advance + len(data), data, nil
	}
	return 0, nil, nil
}

// startRow makes the next line that is not empty the first of a row.
func (l *lines) startRow() {
	if len(l.unread) == 0 {
		l.rowBytes = 0
	}
}

// advance moves to the next line.
func (l *lines) advance() error {
	l.number++
	if l.rowBytes == 0 {
		l.rowStart = l.number
	}
	if !l.scanner.Scan() {
		if err := l.scanner.Err(); err != nil {
			return err
		}
		return io.EOF
	}
	l.last = append(append(l.last[:0], l.scanner.Bytes()...), '\n')
	if l.rowBytes > 0 || len(l.last) > 1 {
		l.rowBytes += len(l.last)
	}
	return nil
}

// fill moves to the next line, unless some of this one is unread.
func (l *lines) fill() error {
	if len(l.unread) == 0 {
		if err := l.advance(); err != nil {
			return err
		}
		l.unread = l.last
	}
	return nil
}

func (l *lines) Read(p []byte) (int, error) {
	if err := l.fill(); err != nil {
		return 0, err
	}
	n := copy(p, l.unread)
	l.unread = l.unread[n:]
	return n, nil
}

// idle reports whether the next line may have to be waited for.
func (l *lines) idle() bool { return l.drained && l.source.Buffered() == 0 }
