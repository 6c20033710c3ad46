package pth

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

// The only Python names that a checkpoint may use.
const (
	orderedDict   = "collections.OrderedDict"
	floatStorage  = "torch.FloatStorage"
	rebuildTensor = "torch._utils._rebuild_tensor_v2"
)

const opGlobal, opString, opStop = 'c', 'X', '.'

// argumentSizes lists the opcodes that torch.save writes, by the bytes that follow them.
var argumentSizes = map[byte]int{
	'(': 0, ')': 0, 0x85: 0, 0x86: 0, 0x87: 0, 't': 0, // tuples
	'}': 0, 's': 0, 'u': 0, ']': 0, 'a': 0, 'e': 0, // dictionaries and lists
	'N': 0, 0x88: 0, 0x89: 0, 'K': 1, 'M': 2, 'J': 4, 'G': 8, opString: 4, // constants
	'q': 1, 'h': 1, 'r': 4, 'j': 4, // the memo
	0x80: 1, opGlobal: 0, 'Q': 0, 'R': 0, 'b': 0, opStop: 0,
}

// screen refuses a pickle that holds more than plain data and float32 tensors. The unpickler
// would allocate any length that a pickle claims, and knows more names than these three.
func screen(pickle []byte) error {
	for len(pickle) > 0 {
		op, rest := pickle[0], pickle[1:]
		size, known := argumentSizes[op]
		switch {
		case !known:
			return fmt.Errorf("its pickle has opcode %#x, which weights do not need; save model.state_dict() with torch.save's defaults", op)
		case op == opStop:
			return nil
		case op == opString && len(rest) >= size:
			size += int(min(binary.LittleEndian.Uint32(rest), uint32(len(rest))))
		case op == opGlobal:
			module, after, _ := bytes.Cut(rest, []byte("\n"))
			name, _, _ := bytes.Cut(after, []byte("\n"))
			if global := string(module) + "." + string(name); !slices.Contains([]string{orderedDict, floatStorage, rebuildTensor}, global) {
				return fmt.Errorf("it names %.80q, and only float32 weights are read; save model.float().state_dict()", global)
			}
			size = len(module) + len(name) + 2
		}
		pickle = rest[min(size, len(rest)):]
	}
	return errors.New("its pickle is truncated")
}
