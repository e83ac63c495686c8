# Sourced by .ci/run. It puts Debian's PostgreSQL on PATH, installing it if need be, and unless
# OWENWORK_TEST_POSTGRES names a server, starts one that lasts until the script ends.

newest_postgres() { find "$1/usr/lib/postgresql" -name initdb -printf '%h\n' 2>/dev/null | sort -V | tail -n 1 | grep .; }

# Without root, the packages that are missing are unpacked among the tools.
unpack_postgres() (
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	mkdir -p "$work"/{lists,archives}/partial "$work/root" "$tools"
	apt=(apt-get -q -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o Debug::NoLocking=1)
	"${apt[@]}" update
	"${apt[@]}" install -y --download-only --no-install-recommends postgresql
	for deb in "$work"/archives/*.deb; do dpkg -x "$deb" "$work/root"; done
	mv -T "$work/root" "$tools/postgres"
)

if ! newest_postgres "" >/dev/null && [ "$EUID" = 0 ]; then
	apt-get update
	DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends postgresql
fi
if ! postgres_bin=$(newest_postgres ""); then
	[ -d "$tools/postgres" ] || unpack_postgres
	postgres_bin=$(newest_postgres "$tools/postgres")
	export LD_LIBRARY_PATH=$tools/postgres/usr/lib/$(uname -m)-linux-gnu${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
fi
export PATH=$postgres_bin:$PATH

if [ -z "${OWENWORK_TEST_POSTGRES:-}" ]; then
	# It listens only on a socket in this private folder, so it needs no free port and no password.
	cluster=$(mktemp -d /tmp/owenwork-postgres.XXXXXX)
	as_owner=(env -C "$cluster")
	if [ "$EUID" = 0 ]; then # PostgreSQL refuses to run as root
		chown nobody "$cluster"
		as_owner+=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
	fi
	trap '"${as_owner[@]}" pg_ctl -s -D data -m immediate stop || true; rm -rf "$cluster"' EXIT
	"${as_owner[@]}" initdb -D data -U owenwork -A trust -E UTF8 --locale=C.UTF-8 --no-sync >/dev/null
	"${as_owner[@]}" pg_ctl -s -D data -l log -w -o "-k $cluster -c listen_addresses= -c max_connections=300" start
	export OWENWORK_TEST_POSTGRES="postgres://owenwork@/postgres?host=$cluster"
fi
