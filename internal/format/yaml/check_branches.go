package yaml

import (
	"math/bits"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// outcome stands for a switch choosing one of its cases. first and last mark the switch's first and last case.
type outcome struct {
	// rank is the rank of the switch in the rankedGraph.
	rank        int
	then        []models.TaskID
	first, last bool
}

// outcomeBits records how a batch of up to 64 switch outcomes affects one task. Each field has one bit per outcome.
type outcomeBits struct {
	// decides marks the outcomes of the task's own switch, if the task is a switch.
	decides uint64
	// chosen marks the outcomes whose case names the task or one of its ancestors.
	chosen uint64
	// skipped marks the outcomes in which the task is sure to be skipped.
	skipped uint64
}

// branchCheck finds the tasks that are skipped whichever case a switch chooses. It follows 64 outcomes
// through the graph at once, since a DAG may have thousands.
type branchCheck struct {
	*rankedGraph
	states []outcomeBits
	// skippedSoFar carries a result over when the outcomes of one switch span several batches. It marks the tasks that
	// were skipped in all of that switch's outcomes so far.
	skippedSoFar []bool
	// dead marks the tasks that can never run. Of a chain of dead tasks only the first is reported.
	dead []bool
}

func (r *reader) checkBranches(ranked *rankedGraph) {
	var outcomes []outcome
	for rank, t := range ranked.tasks {
		for i, c := range t.Switch {
			outcomes = append(outcomes, outcome{rank, c.Then, i == 0, i == len(t.Switch)-1})
		}
	}
	if len(outcomes) == 0 {
		return
	}
	count := len(ranked.tasks)
	c := branchCheck{ranked, make([]outcomeBits, count), make([]bool, count), make([]bool, count)}
	for batch := range slices.Chunk(outcomes, 64) {
		c.follow(batch)
		c.findDead(r, batch)
	}
}

// follow works out the outcomeBits of every task for a batch of outcomes.
func (c *branchCheck) follow(batch []outcome) {
	clear(c.states)
	for bit, o := range batch {
		c.states[o.rank].decides |= 1 << bit
		for _, id := range o.then {
			if rank, known := c.ranks[id]; known {
				c.states[rank].chosen |= 1 << bit
			}
		}
	}
	for rank := batch[0].rank; rank < len(c.tasks); rank++ {
		f := &c.states[rank]
		var switches, skipped uint64
		for _, parent := range c.parents[rank] {
			f.chosen |= c.states[parent].chosen
			switches |= c.states[parent].decides
			skipped |= c.states[parent].skipped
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
		skipped := c.states[parent].skipped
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

// findDead reports the tasks that are skipped in every outcome of some switch.
func (c *branchCheck) findDead(r *reader, batch []outcome) {
	// The outcomes of one switch occupy consecutive bits. starts and ends mark the first and last bit of each switch.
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
		// Adding 1 at a switch's first bit carries to its last bit only if the task is skipped in all outcomes between.
		skipped := c.states[rank].skipped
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
	case slices.Contains(parents, switchRank) && c.states[rank].chosen&c.states[switchRank].decides == 0:
		r.warnf(t.key, "task %q never runs, as no case of the switch %q leads to it: name it in a then or an else", t.ID, chooser.ID)
	case t.Rule == dag.AllSuccess:
		r.errorf(t.key, "task %q can never run, as it needs the success of branches of which the switch %q follows only one: "+
			"give it trigger_rule: %s", t.ID, chooser.ID, dag.NoneFailedMinOneSuccess)
	}
}
