package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/errs"
)

// To is the parameter that sends the rows to another server than the target. It may hold a
// password, so whoever launches must call [QualifyTable], and the instance goes by that name.
const To = "to"

// ToParam declares [To].
func ToParam() tranche.Param {
	return tranche.Param{Name: To, Role: tranche.Secret, Help: "append to the table at this `URL`, such as doris://user@host:8030/db; the ledger stays in the target"}
}

// QualifyTable puts the server of [To], if that is given, into the name of the table.
func QualifyTable(params map[string]string) error {
	url, given := params[To]
	if !given || params["table"] == "" {
		return nil
	}
	server, err := connector.ServerOf(url)
	if err != nil {
		return err
	}
	name, err := server.Qualify(url, params["table"])
	if err != nil {
		return errs.Usage(fmt.Errorf("--to: %w", err))
	}
	params["table"] = name
	return nil
}

// RemoteOf returns nil for a table of the target. For any other, it refuses the options that
// need the target's transactions or SQL. own says which of the job's own such are given.
func RemoteOf(p Values, own map[string]bool) (*connector.Remote, error) {
	name := p.String("table")
	if !connector.IsRemote(name) {
		return nil, nil
	}
	if strings.ContainsAny(name, "@?") { // the name is stored
		return nil, errs.Usage(errors.New("--table takes a table's name; give the server's URL with --to"))
	}
	given := map[string]bool{"mode " + p.String("mode"): p.String("mode") != "append", "atomic": p.Bool("atomic"), "add-columns": p.Bool("add-columns")}
	for _, option := range []string{"key", "before", "after", "check", "resume-within"} {
		given[option] = p.Has(option)
	}
	maps.Copy(given, own)
	for _, option := range slices.Sorted(maps.Keys(given)) {
		if given[option] {
			return nil, errs.Usage(fmt.Errorf("--%s cannot be used with --to, which only appends to a table that exists, and runs no SQL there", option))
		}
	}
	server, err := connector.ServerOf(name)
	return &connector.Remote{Server: server, Name: name, URL: p.String(To)}, err
}
