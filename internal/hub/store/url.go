package store

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// IsURL reports whether db is meant for a server, rather than as the path of a SQLite database.
func IsURL(db string) bool {
	return strings.Contains(db, "://") || strings.Contains(db, "password=") ||
		strings.HasPrefix(db, "postgres:") || strings.HasPrefix(db, "postgresql:")
}

// CheckURL refuses all but a PostgreSQL URL in which it is certain what is the password.
// Its errors quote nothing.
func CheckURL(db string) error {
	scheme, rest, _ := strings.Cut(db, "://")
	if scheme != "postgres" && scheme != "postgresql" {
		return errors.New("the hub's database is the path of a SQLite file, or postgres://USER@HOST/NAME")
	}
	if !unambiguous(db, rest) {
		return errors.New("the database's URL is not valid: write postgres://USER@HOST/NAME, and put the password in PGPASSWORD or percent-encode it")
	}
	return nil
}

// unambiguous is false for what an unescaped character in a password can make of a URL.
func unambiguous(db, afterScheme string) bool {
	u, err := url.Parse(db)
	if err != nil || strings.Contains(db, "#") {
		return false
	}
	if user, rest, ok := strings.Cut(afterScheme, "@"); ok && (strings.ContainsAny(user, "/?") || strings.Contains(rest, "@")) {
		return false
	}
	_, err = url.ParseQuery(u.RawQuery)
	return err == nil && (u.RawQuery == "" || strings.Count(u.RawQuery, "=") > strings.Count(u.RawQuery, "&"))
}

// Name returns db with no password in it.
func Name(db string) string {
	if !IsURL(db) {
		return db
	}
	u, err := url.Parse(db)
	if err != nil || CheckURL(db) != nil {
		return "postgres://..."
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	u.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(u.RawQuery, "&"), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		key, _ = url.QueryUnescape(key)
		return strings.Contains(strings.ToLower(key), "pass") && key != "passfile"
	}), "&")
	return u.String()
}
