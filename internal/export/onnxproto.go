package export

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"
)

// The few messages of onnx.proto that a model needs, written field by field.

// The oldest versions that have every operator that is used.
const irVersion, opsetVersion = 7, 13

// elementType is TensorProto.DataType.
type elementType int

const (
	onnxFloat  elementType = 1
	onnxInt64  elementType = 7
	onnxBool   elementType = 9
	onnxDouble elementType = 11
)

// The repeated fields of GraphProto.
const (
	graphNode        = 1
	graphInitializer = 5
	graphInput       = 11
	graphOutput      = 12
)

type message []byte

func (m message) integer(field protowire.Number, n int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(n))
}

func (m message) nested(field protowire.Number, content []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), content)
}

func (m message) text(field protowire.Number, text string) message {
	return m.nested(field, []byte(text))
}

func modelProto(graph message, doc string, metadata [][2]string) message {
	const version, producer, docString, graphField, opsetImport, metadataProps = 1, 2, 6, 7, 8, 14
	const graphName, opset, key, value = 2, 2, 1, 2
	m := message{}.integer(version, irVersion).text(producer, "hjlearn").text(docString, doc).
		nested(graphField, graph.text(graphName, "model")).nested(opsetImport, message{}.integer(opset, opsetVersion))
	for _, entry := range metadata {
		m = m.nested(metadataProps, message{}.text(key, entry[0]).text(value, entry[1]))
	}
	return m
}

// attribute is a whole number that sets an operator up.
type attribute struct {
	name  string
	value int
}

func nodeProto(operator string, inputs, outputs []number, attributes []attribute) (m message) {
	const input, output, opType, attributeField = 1, 2, 4, 5
	const name, integer, kind, kindInteger = 1, 3, 20, 2
	for _, x := range inputs {
		m = m.text(input, string(x))
	}
	for _, x := range outputs {
		m = m.text(output, string(x))
	}
	for _, a := range attributes {
		m = m.nested(attributeField, message{}.text(name, a.name).integer(integer, a.value).integer(kind, kindInteger))
	}
	return m.text(opType, operator)
}

func tensorProto[T float32 | float64 | int64](name number, kind elementType, data []T, shape []int) (m message) {
	const dims, dataType, nameField, rawData = 1, 2, 8, 9
	for _, length := range shape {
		m = m.integer(dims, length)
	}
	raw, _ := binary.Append(nil, binary.LittleEndian, data) // it fails only on types of no fixed size
	return m.integer(dataType, int(kind)).text(nameField, string(name)).nested(rawData, raw)
}

// valueInfoProto describes a tensor whose first axis is the batch.
func valueInfoProto(name string, kind elementType, rest ...int) message {
	const nameField, typeField, tensorType, elemType, shapeField, dim, dimValue, dimParam = 1, 2, 1, 1, 2, 1, 1, 2
	shape := message{}.nested(dim, message{}.text(dimParam, "batch"))
	for _, length := range rest {
		shape = shape.nested(dim, message{}.integer(dimValue, length))
	}
	tensor := message{}.integer(elemType, int(kind)).nested(shapeField, shape)
	return message{}.text(nameField, name).nested(typeField, message{}.nested(tensorType, tensor))
}
