package depgraph

import "slices"

// Graph says how records, numbered from 0 in the input's order, depend on each other.
type Graph struct {
	// exact says that the graph is the whole truth. A trigger, for one, may change
	// keys or add parents, and then the graph only suggests an order.
	exact   bool
	records []node
	orphans []rejection
	// replacedBy and replaces link each record to the nearest ones with its key.
	replacedBy, replaces map[int][]int
}

type node struct {
	needs, among []*Parents
}

// Parents are the records that have one value of a key. Any of them will do for
// the children, which share the list.
type Parents struct {
	// records are in ascending order, from the first that is not rejected.
	records []int
	// present counts those that are written or being written.
	present int
	// children are the rejections that follow if all are rejected.
	children []rejection
}

// Add adds a later record. It must not follow [Graph.Needs].
func (p *Parents) Add(record int) { p.records = append(p.records, record) }

type rejection struct {
	record int
	reason error
}

// NewGraph returns a graph of independent records.
func NewGraph(records int, exact bool) *Graph {
	return &Graph{exact: exact, records: make([]node, records), replacedBy: map[int][]int{}, replaces: map[int][]int{}}
}

// Needs says that child cannot be written without one of parents.
func (g *Graph) Needs(child int, parents *Parents, reason error) {
	if len(parents.children) == 0 {
		for _, parent := range parents.records {
			g.records[parent].among = append(g.records[parent].among, parents)
		}
	}
	parents.children = append(parents.children, rejection{child, reason})
	g.records[child].needs = append(g.records[child].needs, parents)
}

// Orphan says that child needs a record which does not exist.
func (g *Graph) Orphan(child int, reason error) {
	if g.exact {
		g.orphans = append(g.orphans, rejection{child, reason})
	}
}

// Replaces says that record overwrites an earlier one.
func (g *Graph) Replaces(record, earlier int) {
	g.replaces[record] = append(g.replaces[record], earlier)
	g.replacedBy[earlier] = append(g.replacedBy[earlier], record)
}

// Components returns the strongly connected components that can be reached from
// roots, each after those that it has edges to and otherwise in the roots' order.
// It is Tarjan's algorithm with a stack of its own, as a chain may be of any depth.
func Components(size int, roots []int, edges func(int) []int) (found [][]int) {
	type frame struct {
		place, low int
		next       []int
	}
	const unseen, assigned = 0, -1
	place := make([]int, size) // on the stack, from 1
	var stack []int
	var calls []frame
	visit := func(record int) {
		stack = append(stack, record)
		place[record] = len(stack)
		calls = append(calls, frame{len(stack), len(stack), edges(record)})
	}
	for _, root := range roots {
		if place[root] == unseen {
			visit(root)
		}
		for len(calls) > 0 {
			top := &calls[len(calls)-1]
			if len(top.next) > 0 {
				next := top.next[0]
				if top.next = top.next[1:]; place[next] == unseen {
					visit(next)
				} else if place[next] != assigned {
					top.low = min(top.low, place[next])
				}
				continue
			}
			if calls = calls[:len(calls)-1]; top.low < top.place {
				calls[len(calls)-1].low = min(calls[len(calls)-1].low, top.low)
				continue
			}
			component := slices.Sorted(slices.Values(stack[top.place-1:]))
			for _, member := range component {
				place[member] = assigned
			}
			found, stack = append(found, component), stack[:top.place-1]
		}
	}
	return found
}
