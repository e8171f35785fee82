package expr

// Forwarders.
type (
	Formula = Program
	Record  = Env
)

// Holds is EvalBool.
//
//go:fix inline
func (e *Env) Holds(p *Program) (bool, error) { return e.EvalBool(p) }
