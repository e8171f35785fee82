package format

// OldParser is replaced by Binding.NewParser and Binding.NewFastPath.
type OldParser struct {
	Parser
	Outliner FastPath
	binding  *Binding
}

// Parser is replaced by NewParser and NewFastPath.
func (b *Binding) Parser() *OldParser { return &OldParser{Parser: b.NewParser(), binding: b} }

// Direct is replaced by Binding.NewFastPath.
func (p *OldParser) Direct() bool {
	if p.Outliner = p.binding.NewFastPath(); p.Outliner != nil {
		p.Parser = p.Outliner
	}
	return p.Outliner != nil
}

// Ends is replaced by FastPath.FieldEnds.
func (p *OldParser) Ends(record []byte) []int { return p.Outliner.FieldEnds(record) }

// CheckOptions is set by the transitional package.
var CheckOptions func(Options) error

// Check is replaced by formats.Check.
func (o Options) Check() error { return CheckOptions(o) }
