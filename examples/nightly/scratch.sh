# Every nights.sh starts here. This copies the example to a new temporary folder, and goes there.
#
#   NIGHTLY_DB, NIGHTLY_CRM   empty PostgreSQL databases, in place of SQLite files in that folder
#   NIGHTLY_HOOK              a URL of yours, for the examples that post their results
#   NIGHTLY_BINARY            the absolute path of a tranche, in place of one built from this source

example=$(cd "$(dirname "$0")" && pwd) && scratch=$(mktemp -d "${TMPDIR:-/tmp}/nightly.XXXXXX") || exit
binary=${NIGHTLY_BINARY:-$scratch/tranche}
[ -n "${NIGHTLY_BINARY:-}" ] || go build -C "$example" -o "$binary" ../../../cmd/tranche || exit
cp -R "$example/." "$scratch" && cd "$scratch" || exit
echo "Working in $scratch"

# Your own settings could lead to a database that matters.
for setting in $(env | sed -n 's/^\(TRANCHE_[A-Z0-9_]*\)=.*/\1/p'); do unset "$setting"; done
export TRANCHE_DB="${NIGHTLY_DB:-shop.db}" CRM="${NIGHTLY_CRM:-crm.db}" HOOK="${NIGHTLY_HOOK:-}"

tranche() {
	printf '\n$ tranche %s\n' "$*"
	"$binary" "$@" || echo "exit $?"
}
