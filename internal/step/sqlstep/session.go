package sqlstep

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/sqllex"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

// role is what a statement means for transactions.
type role int

const (
	ordinary role = iota
	// standsAlone cannot be part of a transaction.
	standsAlone
	begins
	commits
	rollsBack
	// chains ends a transaction and begins the next.
	chains
)

func (d *dialect) roleOf(s statement) role {
	words := strings.Fields(s.outline)
	switch {
	case d.alone.MatchString(s.outline) || s.verb == "DO" && d.syntax == sqllex.Postgres && controlsTransactions(s.text[s.start:]):
		return standsAlone
	case s.verb == "BEGIN" && !slices.Contains(words, "ATOMIC"), strings.HasPrefix(s.outline, "START TRANSACTION"):
		return begins
	case !slices.Contains([]string{"COMMIT", "END", "ROLLBACK", "ABORT"}, s.verb) || slices.Contains(words, "TO"):
		return ordinary
	case strings.Contains(s.outline, "AND CHAIN"):
		return chains
	case s.verb == "COMMIT" || s.verb == "END":
		return commits
	default:
		return rollsBack
	}
}

// sqlSession keeps statements in one transaction for as long as they allow it.
type sqlSession struct {
	Task
	conn    connection
	dialect *dialect
	// checks is set if a result decides whether to commit, and writes if a statement may change anything.
	checks, writes bool

	// open is set within a transaction, and explicit if the query's own BEGIN started it.
	open, explicit bool
	// latest is the place of the last statement that ran, and kept that of the last which cannot be undone.
	latest, kept string
}

// runAll returns the result of the last statement that read or changed rows. It may leave a transaction open.
func (s *sqlSession) runAll(ctx context.Context, statements []statement) (*sqlResult, error) {
	// A closing COMMIT waits for the check.
	if last := len(statements) - 1; last > 0 && s.dialect.roleOf(statements[last]) == commits {
		statements = statements[:last]
	}
	final := &sqlResult{}
	for i, next := range statements {
		// A statement that is committed at once needs no transaction, and a procedure may then have its own.
		committedAtOnce := !s.checks
		if i+1 < len(statements) {
			committedAtOnce = s.dialect.roleOf(statements[i+1]) == commits
		}
		result, err := s.runOne(ctx, next, committedAtOnce && !s.dialect.staysManual)
		if err != nil {
			return nil, err
		}
		if result.counts {
			s.Logf("  %s", dag.Count(result.count, "row"))
			final = result
		}
	}
	return final, nil
}

func (s *sqlSession) runOne(ctx context.Context, next statement, bare bool) (*sqlResult, error) {
	var err error
	role := s.dialect.roleOf(next)
	switch {
	case (role == commits || role == rollsBack) && !s.open:
		s.kept = next.place()
		return &sqlResult{}, nil
	case (role == standsAlone || role == begins) && !s.explicit:
		err = s.commit(ctx)
	case (role == ordinary && !bare || role == chains) && !s.open:
		err = s.begin(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.Logf("%s: %s", next.place(), next.summary())
	result, err := s.conn.run(ctx, next)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", next.place(), err)
	}
	s.latest = next.place()
	if role == begins {
		s.open, s.explicit = true, true
	} else if role == commits || role == rollsBack || role == standsAlone && s.dialect.syntax == sqllex.MySQL {
		// Where the others refuse a statement within a transaction, MySQL commits.
		s.open, s.explicit = false, false
	}
	if !s.open || role == chains || role == standsAlone {
		s.kept = s.latest
	}
	return result, nil
}

func (s *sqlSession) begin(ctx context.Context) error {
	text := s.dialect.beginRead
	if s.writes {
		text = s.dialect.beginWrite
	}
	if _, err := s.conn.run(ctx, command(text)); err != nil {
		return fmt.Errorf("begin a transaction: %w", err)
	}
	s.open = true
	return nil
}

func (s *sqlSession) commit(ctx context.Context) error {
	if !s.open {
		return nil
	}
	_, err := s.conn.run(ctx, command("COMMIT"))
	// After a failed commit there is nothing to say of a rollback: closing the connection undoes what is left.
	s.open, s.explicit, s.kept = false, false, s.latest
	if err != nil {
		return fmt.Errorf("commit: %w", err)
	}
	return nil
}

// rollBack does nothing after a commit. Unlike closing the connection, it frees locks before the step ends.
func (s *sqlSession) rollBack(ctx context.Context) {
	if !s.open {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stepio.CleanUpTimeout)
	defer cancel()
	_, _ = s.conn.run(ctx, command("ROLLBACK"))
	if s.writes && s.kept != "" {
		s.Logf("rolled back what came after %s; what was committed up to there stays", s.kept)
	} else if s.writes {
		s.Logf("rolled back")
	}
}
