package store

// A conn is all that differs between SQLite and PostgreSQL. It has one transaction at a time.
type conn interface {
	begin(write bool) error
	// send runs a statement, now or by the next flush or commit, and in order.
	send(statement) error
	flush() error
	// commit with announce tells the processes that listen.
	commit(announce bool) error
	rollback()
	// full reports whether err says that the database has no room.
	full(err error) bool
	dialect() dialect
	close() error
}

// A dialect has the SQL for locks. SQLite's is empty: its one writer has them all.
type dialect struct {
	// lock and lockIfFree end a query, and lock the rows that it finds in the table called r.
	lock, lockIfFree string
	lockByName       string
	// waitBriefly has a wait for a lock fail soon, and waitAsUsual undoes that.
	waitBriefly, waitAsUsual string
	// among compares with a list in $1.
	among string
}

// A statement is a query, and where its rows go: each fills into, and then each is called.
type statement struct {
	query      string
	args, into []any
	each       func()
}

type rows interface {
	Next() bool
	Scan(...any) error
	Err() error
}

func (s statement) read(rows rows) error {
	for rows.Next() {
		if err := rows.Scan(s.into...); err != nil {
			return err
		}
		s.each()
	}
	return rows.Err()
}
