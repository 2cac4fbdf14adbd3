# shellcheck shell=bash disable=SC2154 # tools.sh sets the variables
# .tools/sqlite: SQLite's shell, the system's if it has one.

install_sqlite() {
	if [[ $conda ]] && ! command -v sqlite3 >/dev/null; then
		conda_install sqlite "sqlite=3"
		return
	fi
	command -v sqlite3 >/dev/null || apt_install sqlite3
	mkdir -p "$tools/sqlite/bin"
	ln -sfn "$(command -v sqlite3)" "$tools/sqlite/bin/"
}

once sqlite sqlite 3
