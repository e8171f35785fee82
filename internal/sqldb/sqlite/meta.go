package sqlite

func (Dialect) HasSchemas() bool { return false }

func (Dialect) DropTable(quoted string) string { return "DROP TABLE IF EXISTS " + quoted }
