package parquet

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/parquet/column"
	"github.com/tranche/tranche/internal/record/row"
)

const maxDepth = 100

// A schema is a tree, whose top fields are the record's, and whose leaves are stored as columns.
type schema struct {
	fields []*node
	leaves []column.Leaf
}

// A shape is what a node's value is made of.
type shape int

const (
	// scalarShape has no children.
	scalarShape shape = iota
	// objectShape has a member for each child.
	objectShape
	// wrapperShape is the value of its one child, as the outer levels of lists and maps are.
	wrapperShape
	// entryShape is a map's key, and perhaps its value.
	entryShape
	variantShape
)

type node struct {
	name       string
	repetition spec.FieldRepetitionType
	shape      shape
	scalar     scalar
	children   []*node
	// It is there if an entry's definition level reaches defined, and an entry with the
	// repetition level repeated is its next.
	defined, repeated uint8
	// Its leaves are [firstLeaf, endLeaf) of the schema's.
	firstLeaf, endLeaf int
}

var errBadSchema = fmt.Errorf("%w: its schema makes no sense", column.ErrDamaged)

func newSchema(elements []spec.SchemaElement) (*schema, error) {
	if len(elements) < 2 {
		return nil, errors.New("it has no columns")
	}
	b := builder{rest: elements[1:]}
	root := &node{}
	if err := b.addChildren(root, &elements[0], nil); err != nil {
		return nil, err
	}
	switch {
	case len(b.rest) > 0:
		return nil, errBadSchema
	case len(root.children) > format.MaxFields:
		return nil, fmt.Errorf("it has more than the limit of %d columns", format.MaxFields)
	}
	return &schema{root.children, b.leaves}, nil
}

// A builder takes the elements of a schema, which are in depth-first order.
type builder struct {
	rest   []spec.SchemaElement
	leaves []column.Leaf
}

func (b *builder) addChildren(parent *node, element *spec.SchemaElement, path []string) error {
	if count := int(element.NumChildren.V); count < 1 || count > len(b.rest) || len(path) == maxDepth {
		return errBadSchema
	}
	for range element.NumChildren.V {
		child, err := b.next(parent, path)
		if err != nil {
			return err
		}
		parent.children = append(parent.children, child)
	}
	return nil
}

func (b *builder) next(parent *node, path []string) (n *node, err error) {
	if len(b.rest) == 0 {
		return nil, errBadSchema
	}
	element := &b.rest[0]
	b.rest, path = b.rest[1:], append(path, element.Name)
	n = &node{name: element.Name, repetition: element.RepetitionType.V, defined: parent.defined, repeated: parent.repeated, firstLeaf: len(b.leaves)}
	switch n.repetition {
	case spec.Required:
	case spec.Optional:
		n.defined++
	case spec.Repeated:
		n.defined, n.repeated = n.defined+1, n.repeated+1
	default:
		return nil, errBadSchema
	}
	if element.NumChildren.V == 0 && element.Type.Valid {
		leaf := column.Leaf{Path: strings.Join(path, "."), Type: element.Type.V, Width: widthOf(element), MaxDefinition: n.defined, MaxRepetition: n.repeated}
		if n.scalar, err = scalarOf(element); err != nil {
			return nil, fmt.Errorf("column %q: %w", leaf.Path, err)
		}
		b.leaves = append(b.leaves, leaf)
	} else if err = b.addChildren(n, element, path); err == nil {
		n.chooseShape(element)
	}
	n.endLeaf = len(b.leaves)
	return n, err
}

// chooseShape follows the specification's rules for the lists and maps of older writers too.
func (n *node) chooseShape(element *spec.SchemaElement) {
	n.shape = objectShape
	logical, inner := logicalTypeOf(element), n.children[0]
	if _, isVariant := logical.(*spec.VariantType); isVariant && n.child("metadata").isBinary() {
		n.shape = variantShape
	}
	if len(n.children) > 1 || inner.repetition != spec.Repeated {
		return
	}
	switch logical.(type) {
	case *spec.ListType:
		n.shape = wrapperShape
		if len(inner.children) == 1 && inner.children[0].repetition != spec.Repeated && inner.name != "array" && inner.name != n.name+"_tuple" {
			inner.shape = wrapperShape
		}
	case *spec.MapType:
		if count := len(inner.children); count == 1 || count == 2 {
			n.shape, inner.shape = wrapperShape, entryShape
		}
	}
}

func (n *node) child(name string) *node {
	for _, child := range n.children {
		if child.name == name {
			return child
		}
	}
	return nil
}

func (n *node) isBinary() bool { return n != nil && n.isScalar() && n.scalar.Kind == row.Bytes }

func (n *node) isScalar() bool { return n.shape == scalarShape && n.repetition != spec.Repeated }

// column is what a table would call a top field's type: a list of scalars is an array, and all else that is nested is JSON.
func (n *node) column() row.Column {
	declared, element := row.Column{Kind: row.JSON, Type: "jsonb"}, n.element()
	switch {
	case n.isScalar():
		declared = n.scalar.Column
	case element != nil && element.scalar.Kind != "" && element.scalar.Kind != row.JSON:
		part := row.Structure{Kind: element.scalar.Kind}
		if element.scalar.Structure != nil {
			part = *element.scalar.Structure
		}
		declared = row.Column{Kind: row.Other, Type: element.scalar.Type + "[]", Structure: &row.Structure{Kind: row.Array, Separator: ",", Parts: []row.Structure{part}}}
	}
	declared.Name = n.name
	return declared
}

// element returns the scalars that a node is a list of, or nil.
func (n *node) element() *node {
	lists := 0
	for ; ; n = n.children[0] {
		if n.repetition == spec.Repeated {
			lists++
		}
		if n.shape != wrapperShape {
			break
		}
	}
	if n.shape != scalarShape || lists != 1 {
		return nil
	}
	return n
}

var converted = map[deprecated.ConvertedType]spec.LogicalTypeValue{
	deprecated.UTF8: &spec.StringType{}, deprecated.Enum: &spec.EnumType{}, deprecated.Json: &spec.JsonType{}, deprecated.Date: &spec.DateType{},
	deprecated.List: &spec.ListType{}, deprecated.Map: &spec.MapType{}, deprecated.MapKeyValue: &spec.MapType{},
	deprecated.TimeMillis: &spec.TimeType{Unit: millis}, deprecated.TimeMicros: &spec.TimeType{Unit: micros},
	deprecated.TimestampMillis: &spec.TimestampType{IsAdjustedToUTC: true, Unit: millis},
	deprecated.TimestampMicros: &spec.TimestampType{IsAdjustedToUTC: true, Unit: micros},
	deprecated.Int8:            &spec.IntType{BitWidth: 8, IsSigned: true}, deprecated.Int16: &spec.IntType{BitWidth: 16, IsSigned: true},
	deprecated.Uint8: &spec.IntType{BitWidth: 8}, deprecated.Uint16: &spec.IntType{BitWidth: 16},
	deprecated.Uint32: &spec.IntType{BitWidth: 32}, deprecated.Uint64: &spec.IntType{BitWidth: 64},
}

var millis, micros = spec.TimeUnit{Value: &spec.MilliSeconds{}}, spec.TimeUnit{Value: &spec.MicroSeconds{}}

// logicalTypeOf also understands the annotations that came before logical types. It is nil if there is none.
func logicalTypeOf(element *spec.SchemaElement) spec.LogicalTypeValue {
	switch old := element.ConvertedType; {
	case element.LogicalType.Value != nil || !old.Valid:
		return element.LogicalType.Value
	case old.V == deprecated.Decimal:
		return &spec.DecimalType{Scale: element.Scale.V, Precision: element.Precision.V}
	default:
		return converted[old.V]
	}
}
