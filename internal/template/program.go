package template

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

const (
	maxFaults = 20
	// Each cache holds cacheEntries sources, none longer than maxCachedSource.
	cacheEntries    = 2048
	maxCachedSource = 32 << 10
)

// program is a parsed source. It does not depend on the DAG, and never changes, so it can be shared.
type program struct {
	// holes lists the holes, except for those in comments of a script or of SQL.
	holes []hole
	// faults are the problems in the text around the holes. A problem inside a hole is in its expression.
	faults []Fault
	run    func(*evaluation) (dag.Value, error)
}

var (
	programs    = sync.OnceValue(newCache[dag.Expr, *program])
	expressions = sync.OnceValue(newCache[string, *expression])
)

func newCache[K comparable, V any]() *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](cacheEntries) // It fails only for a size below 1.
	return cache
}

func cached[K comparable, V any](cache *lru.Cache[K, V], key K, size int, parse func(K) V) V {
	if size > maxCachedSource {
		return parse(key)
	}
	value, ok := cache.Get(key)
	if !ok {
		value = parse(key)
		cache.Add(key, value)
	}
	return value
}

func programOf(e dag.Expr) *program {
	if e.Language == "" || e.Language == JSON {
		return parseProgram(e) // These have no holes, and would only crowd the cache.
	}
	return cached(programs(), e, len(e.Source), parseProgram)
}

func expressionOf(source string) *expression {
	return cached(expressions(), source, len(source), parseExpression)
}

func parseProgram(e dag.Expr) *program {
	switch e.Language {
	case Expression:
		x := expressionOf(e.Source)
		return &program{holes: []hole{{expression: x}}, run: x.value}
	case Text, URL, format1URL, HTML:
		return parseText(e.Source, e.Language)
	case Env, Folders:
		return parseEnv(e.Source, e.Language)
	case Script:
		return parseScript(e.Source)
	case Data:
		return parseData(e.Source, parseValue)
	case globs:
		return parseData(e.Source, parseGlob)
	case JSON:
		return &program{run: func(*evaluation) (dag.Value, error) { return dag.DecodeValue(models.JSON(e.Source)) }}
	case SQL:
		return parseSQL(e.Source)
	case sqlFile, literalSQLFile:
		return parseSQLFile(e.Source, e.Language == literalSQLFile)
	default:
		return &program{run: func(*evaluation) (dag.Value, error) { return e.Source, nil }}
	}
}

func faultyProgram(fault Fault) *program { return &program{faults: []Fault{fault}} }

func (p *program) evaluate(e *evaluation) (dag.Value, error) {
	if fault, failed := firstError(p.faults); failed {
		return nil, errors.New(fault.Message)
	}
	return p.run(e)
}

// check returns the faults of the program, given the names that its DAG has, in the order of the source.
func (p *program) check(names Names) []Fault {
	faults := slices.Clone(p.faults)
	errorCount := 0
	for _, h := range p.holes {
		for _, fault := range h.check(names) {
			fault.Offset += h.sourceAt
			faults = append(faults, fault)
			if !fault.Warning {
				errorCount++
			}
		}
		if errorCount >= maxFaults {
			break
		}
	}
	return firstFaults(faults)
}

// firstFaults keeps maxFaults errors and as many warnings, so that warnings never crowd out an error.
func firstFaults(faults []Fault) []Fault {
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Offset, b.Offset) })
	seen := map[bool]int{}
	return slices.DeleteFunc(faults, func(fault Fault) bool {
		seen[fault.Warning]++
		return seen[fault.Warning] > maxFaults
	})
}
