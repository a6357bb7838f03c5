package models

// UnlimitedSlots is the size of a pool that never fills.
const UnlimitedSlots = -1

// Pool limits how many of the tasks that use it run at once.
type Pool struct {
	Name  PoolName `gorm:"primaryKey"`
	Slots int
	// FromFile is set for pools that the DAG folder defines.
	FromFile bool
}

// PoolClaim is the share of a pool that an attempt holds while it is active.
type PoolClaim struct {
	Pool  PoolName `json:"pool"`
	Slots int      `json:"slots"`
}

// Holds reports whether the pool is large enough for that many slots.
func (p Pool) Holds(slots int) bool {
	return p.Slots == UnlimitedSlots || slots <= p.Slots
}
