package sqlite

// Pick is replaced by the dialect's own methods.
func (Dialect) Pick(postgres, sqlite string) string { return sqlite }

// MarshalText is replaced by Name.
func (d Dialect) MarshalText() ([]byte, error) { return []byte(d.Name()), nil }
