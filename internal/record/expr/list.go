package expr

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/expr-lang/expr/vm/runtime"
)

// elementsOf returns a list of any type as a new []any.
func elementsOf(value any) (elements []any, isList bool) {
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice && list.Kind() != reflect.Array {
		return nil, false
	}
	elements = make([]any, list.Len())
	for i := range elements {
		elements[i] = list.Index(i).Interface()
	}
	return elements, true
}

// numbersIn takes the numbers out of lists, and leaves out NULL, as SQL's aggregates do.
func numbersIn(values []any) (numbers []any, err error) {
	for _, value := range values {
		found := []any{value}
		if elements, isList := elementsOf(value); isList || value == nil {
			if found, err = numbersIn(elements); err != nil {
				return nil, err
			}
		} else if kind := reflect.ValueOf(approximate(value)); !kind.CanInt() && !kind.CanFloat() {
			return nil, fmt.Errorf("%#v is not a number", value)
		}
		numbers = append(numbers, found...)
	}
	return numbers, nil
}

func sum(v ...any) (total any, err error) {
	numbers, err := numbersIn(v)
	total = 0
	for i := 0; i < len(numbers) && err == nil; i++ {
		total, err = calculate('+', total, numbers[i])
	}
	return total, err
}

func mean(v ...any) (any, error) {
	numbers, err := numbersIn(v)
	if err != nil {
		return nil, err
	}
	total, err := sum(numbers...)
	if err != nil {
		return nil, err
	}
	return calculate('/', total, max(len(numbers), 1))
}

func median(v ...any) (any, error) {
	numbers, err := numbersIn(v)
	if err != nil || len(numbers) == 0 {
		return 0, err
	}
	slices.SortFunc(numbers, func(a, b any) int { return order(comparands(a, b)) })
	return mean(numbers[(len(numbers)-1)/2], numbers[len(numbers)/2])
}

func extreme(better func(a, b any) bool) function {
	return func(v ...any) (best any, err error) {
		numbers, err := numbersIn(v)
		for _, number := range numbers {
			if best == nil || better(comparands(number, best)) {
				best = number
			}
		}
		return best, err
	}
}

func order(a, b any) int {
	switch {
	case runtime.Less(a, b):
		return -1
	case runtime.More(a, b):
		return 1
	}
	return 0
}

func (z zone) sort(v ...any) (any, error) {
	return z.sortedBy(func(element any) any { return element }, v)
}

// sortPairs sorts pairs of a key and an element, and returns the elements.
func (z zone) sortPairs(v ...any) (any, error) {
	list, err := z.sortedBy(func(pair any) any { return runtime.Fetch(pair, 0) }, v)
	for i, pair := range list {
		list[i] = runtime.Fetch(pair, 1)
	}
	return list, err
}

// sortedBy takes a list, and perhaps a direction.
func (z zone) sortedBy(keyOf func(any) any, arguments []any) ([]any, error) {
	list, isList := elementsOf(arguments[0])
	sign := 1
	switch {
	case !isList:
		return nil, fmt.Errorf("%#v is not a list", arguments[0])
	case len(arguments) == 1 || arguments[1] == "asc":
	case arguments[1] == "desc":
		sign = -1
	default:
		return nil, fmt.Errorf("the order %#v is not asc or desc", arguments[1])
	}
	slices.SortStableFunc(list, func(a, b any) int { return sign * order(z.comparands(keyOf(a), keyOf(b))) })
	return list, nil
}

func (z zone) isIn(v ...any) (any, error) {
	if list, ok := v[1].([]any); ok {
		return slices.ContainsFunc(list, func(element any) bool { return runtime.Equal(z.comparands(v[0], element)) }), nil
	}
	return runtime.In(v[0], v[1]), nil
}
