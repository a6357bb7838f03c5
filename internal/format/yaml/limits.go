package yaml

import "fmt"

const (
	maxTasks   = 100_000
	maxNesting = 100
	// maxValues bounds the values of a file, counting aliases and defaults each time that they apply.
	maxValues = 5_000_000
	// bytesPerValue makes long texts count towards maxValues: every bytesPerValue bytes count as one more value.
	bytesPerValue = 32
	// maxProblems bounds the number of errors that are reported for a file, and separately the number of warnings.
	maxProblems = 100
	// maxCount is the largest number that a file may give for a count, such as retries or pool slots.
	maxCount = 1_000_000
	// maxComparisons bounds the pairs of characters compared to find the nearest task ids in a file.
	maxComparisons = 100_000_000
)

var (
	tooDeep       = fmt.Sprintf("values are nested more than %d levels deep: flatten them", maxNesting)
	tooManyValues = fmt.Sprintf("with aliases and defaults written out, the file holds more than %d values: repeat less, or split the file", maxValues)
)
