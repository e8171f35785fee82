package jobctx

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
)

// maxBytes bounds a step's own entries, which every worker loads.
const maxBytes = 1 << 20

// Entries are encoded values by name.
type Entries map[string]json.RawMessage

// Stored is a step's execution context as the ledger keeps it. The two parts
// stay apart so that one parallel branch cannot undo another's change by
// passing on what it merely inherited.
type Stored struct {
	Inherited Entries `json:"inherited,omitempty"`
	Own       Entries `json:"own,omitempty"`
}

// Shared returns the entries that the step hands on to later steps.
func (s Stored) Shared() Entries {
	shared := maps.Clone(s.Own)
	maps.DeleteFunc(shared, func(name string, _ json.RawMessage) bool { return isPrivate(name) })
	return shared
}

// Values is a step's execution context in use.
type Values struct {
	mu      sync.Mutex
	stored  Stored
	changes Entries
	sealed  bool
	decoded sync.Map // processors may call Get for every record
}

// NewValues returns a writable copy of stored.
func NewValues(stored Stored) *Values {
	v := &Values{}
	v.Reset(stored)
	return v
}

// Reset replaces all the entries.
func (v *Values) Reset(stored Stored) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.stored, v.changes = Stored{Inherited: stored.Inherited, Own: Entries{}}, Entries{}
	maps.Copy(v.stored.Own, stored.Own)
	v.decoded.Clear()
}

// Changes returns the entries that have been set since the last reset.
func (v *Values) Changes() Entries {
	v.mu.Lock()
	defer v.mu.Unlock()
	return maps.Clone(v.changes)
}

// Seal makes Set fail from now on, where a change would otherwise be lost.
func (v *Values) Seal() *Values {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.sealed = true
	return v
}

// Stored returns a copy of the entries.
func (v *Values) Stored() Stored {
	v.mu.Lock()
	defer v.mu.Unlock()
	return Stored{Inherited: v.stored.Inherited, Own: maps.Clone(v.stored.Own)}
}

// resolve returns the context's Values, and the name that an entry is stored under.
func resolve(ctx context.Context, name string) (*Values, string) {
	s := scopeOf(ctx)
	if isPrivate(name) {
		name += s.member
	}
	return s.Values, name
}

func isPrivate(name string) bool { return strings.HasPrefix(name, ".") }

// Set stores value under name in the context's Values.
func Set[T any](ctx context.Context, name string, value T) error {
	v, name := resolve(ctx, name)
	encoded, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("value %q: %w", name, err)
	}
	if v == nil {
		return fmt.Errorf("value %q: the context is not that of a running step", name)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.sealed {
		return fmt.Errorf("value %q would not be stored from here: set it in a task, or in a writer's Check, Prepare or Finish", name)
	}
	size := len(encoded)
	for other, entry := range v.stored.Own {
		if other != name {
			size += len(entry)
		}
	}
	if size > maxBytes {
		return fmt.Errorf("value %q: a step's values are limited to 1 MiB; keep larger data in a table", name)
	}
	v.stored.Own[name], v.changes[name] = encoded, encoded
	v.decoded.Delete(name)
	return nil
}

// Get decodes the entry called name in the context's Values.
func Get[T any](ctx context.Context, name string) (value T, found bool) {
	v, name := resolve(ctx, name)
	if v == nil {
		return value, false
	}
	if cached, ok := v.decoded.Load(name); ok {
		if typed, ok := cached.(T); ok {
			return typed, true
		}
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	encoded, ok := v.stored.Own[name]
	if !ok {
		encoded, ok = v.stored.Inherited[name]
	}
	var decoded T
	if !ok || json.Unmarshal(encoded, &decoded) != nil {
		return value, false
	}
	v.decoded.Store(name, decoded)
	return decoded, true
}
