package testbed

// Mend is replaced by Restore.
//
//go:fix inline
func (p *Proxy) Mend() { p.Restore() }
