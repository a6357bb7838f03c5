package yaml

import (
	"math/bits"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// outcome is one case of a switch being chosen.
type outcome struct {
	// rank is the switch's.
	rank        int
	then        []models.TaskID
	first, last bool
}

// fate has a bit for each outcome of a batch.
type fate struct {
	// decides marks the outcomes of which the task is the switch.
	decides uint64
	// chosen marks those that name the task or an ancestor.
	chosen uint64
	// skipped marks those in which the task is sure to be skipped.
	skipped uint64
}

// branchCheck finds the tasks that are skipped whichever case a switch chooses. It follows 64 outcomes
// through the graph at once, since a DAG may have thousands.
type branchCheck struct {
	*layout
	fates []fate
	// skippedSoFar carries the verdict on a switch whose outcomes go on in the next batch.
	skippedSoFar []bool
	// dead marks the tasks that were found. Only the first of a chain is reported.
	dead []bool
}

func (r *reader) checkBranches(l *layout) {
	var outcomes []outcome
	for rank, t := range l.tasks {
		for i, c := range t.Switch {
			outcomes = append(outcomes, outcome{rank, c.Then, i == 0, i == len(t.Switch)-1})
		}
	}
	if len(outcomes) == 0 {
		return
	}
	count := len(l.tasks)
	c := branchCheck{l, make([]fate, count), make([]bool, count), make([]bool, count)}
	for batch := range slices.Chunk(outcomes, 64) {
		c.follow(batch)
		c.judge(r, batch)
	}
}

// follow works out the fate of every task under a batch of outcomes.
func (c *branchCheck) follow(batch []outcome) {
	clear(c.fates)
	for bit, o := range batch {
		c.fates[o.rank].decides |= 1 << bit
		for _, id := range o.then {
			if rank, known := c.ranks[id]; known {
				c.fates[rank].chosen |= 1 << bit
			}
		}
	}
	for rank := batch[0].rank; rank < len(c.tasks); rank++ {
		f := &c.fates[rank]
		var switches, skipped uint64
		for _, parent := range c.parents[rank] {
			f.chosen |= c.fates[parent].chosen
			switches |= c.fates[parent].decides
			skipped |= c.fates[parent].skipped
		}
		if t := c.tasks[rank]; switches|skipped != 0 && t.Teardown == nil {
			f.skipped = switches&^f.chosen | c.skippedByRule(rank)
		}
	}
}

// skippedByRule returns the outcomes in which skipped upstreams are sure to skip a task.
func (c *branchCheck) skippedByRule(rank int) uint64 {
	t := c.tasks[rank]
	some, all := uint64(0), ^uint64(0)
	for i, parent := range c.parents[rank] {
		skipped := c.fates[parent].skipped
		if t.Upstream[i].When == dag.OnAlways {
			skipped = 0
		}
		some, all = some|skipped, all&skipped
	}
	switch t.Rule {
	case dag.AllSuccess:
		return some
	case dag.NoneFailedMinOneSuccess, dag.OneSuccess:
		return all
	default:
		return 0
	}
}

// judge reports the tasks that are skipped in all the outcomes of one switch.
func (c *branchCheck) judge(r *reader, batch []outcome) {
	// The outcomes of a switch are a run of bits. starts and ends mark the edges of each run.
	var starts, ends uint64
	for bit, o := range batch {
		if o.first || bit == 0 {
			starts |= 1 << bit
		}
		if o.last || bit == len(batch)-1 {
			ends |= 1 << bit
		}
	}
	firstEnd, lastEnd := ends&-ends, uint64(1)<<(len(batch)-1)
	for rank := batch[0].rank; rank < len(c.tasks); rank++ {
		// Adding one at the start of a run carries to its end only if every bit on the way is set.
		skipped := c.fates[rank].skipped
		always := (skipped&^ends + starts) & skipped & ends
		if !batch[0].first && !c.skippedSoFar[rank] {
			always &^= firstEnd
		}
		if !batch[len(batch)-1].last {
			c.skippedSoFar[rank] = always&lastEnd != 0
			always &^= lastEnd
		}
		if always != 0 && !c.dead[rank] {
			c.report(r, rank, batch[bits.TrailingZeros64(always)].rank)
		}
	}
}

func (c *branchCheck) report(r *reader, rank, switchRank int) {
	c.dead[rank] = true
	t, chooser, parents := c.tasks[rank], c.tasks[switchRank], c.parents[rank]
	switch {
	case slices.ContainsFunc(parents, func(parent int) bool { return c.dead[parent] }):
	case slices.Contains(parents, switchRank) && c.fates[rank].chosen&c.fates[switchRank].decides == 0:
		r.warnf(t.key, "task %q never runs, as no case of the switch %q leads to it: name it in a then or an else", t.ID, chooser.ID)
	case t.Rule == dag.AllSuccess:
		r.errorf(t.key, "task %q can never run, as it needs the success of branches of which the switch %q follows only one: "+
			"give it trigger_rule: %s", t.ID, chooser.ID, dag.NoneFailedMinOneSuccess)
	}
}
