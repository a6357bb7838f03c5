package coordinator

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
)

const hcatScheme = "hcat://"

var errHCat = errors.New("an HCatalog partition cannot be waited for: " +
	"make the uri-template that of the partition's folder")

// partition is what a URI such as hcat://host:port/db/table/k=v;k2=v2 names.
type partition struct {
	database, table string
	keys, values    []string
}

func parsePartition(uri string) (partition, error) {
	malformed := fmt.Errorf("%.200q is not a partition: write hcat://host:port/database/table/key=value;key=value", uri)
	rest, isHCat := strings.CutPrefix(uri, hcatScheme)
	parts := strings.SplitN(rest, "/", 4)
	if !isHCat || len(parts) < 3 {
		return partition{}, malformed
	}
	p := partition{database: parts[1], table: parts[2]}
	for pair := range strings.FieldsFuncSeq(strings.Join(parts[3:], ""), func(c rune) bool { return c == ';' }) {
		key, value, ok := strings.Cut(pair, "=")
		if !ok {
			return partition{}, malformed
		}
		p.keys, p.values = append(p.keys, key), append(p.values, value)
	}
	return p, nil
}

// join prints each key and its value with format, and joins the results.
func (p partition) join(format, separator string) string {
	pairs := make([]string, len(p.keys))
	for i, key := range p.keys {
		pairs[i] = fmt.Sprintf(format, key, p.values[i])
	}
	return strings.Join(pairs, separator)
}

// partitionFormatter formats one or more partitions as text. argument is the EL function's second argument.
type partitionFormatter func(all []partition, argument string) (string, error)

// ofPartitions returns an EL function whose first parameter is the name of an event. An event without instances gives "".
func ofPartitions(data func(string) ([]string, error), params int, format partitionFormatter) el.Function {
	return el.Function{Params: slices.Repeat([]el.Type{el.Text}, params), Call: func(args el.Args) (el.Value, error) {
		uris, err := data(args.Text(0))
		if err != nil || len(uris) == 0 {
			return "", err
		}
		all := make([]partition, len(uris))
		for i, uri := range uris {
			if all[i], err = parsePartition(uri); err != nil {
				return nil, err
			}
		}
		return format(all, args.Text(params-1))
	}}
}

func (a *Action) hcatFunctions() el.Functions {
	database := func(all []partition, _ string) (string, error) { return all[0].database, nil }
	table := func(all []partition, _ string) (string, error) { return all[0].table, nil }
	forStorer := func(all []partition, _ string) (string, error) { return "'" + all[0].join("%s=%s", ",") + "'", nil }
	return el.Functions{
		"coord:databaseIn":            ofPartitions(a.dataIn, 1, database),
		"coord:databaseOut":           ofPartitions(a.dataOut, 1, database),
		"coord:tableIn":               ofPartitions(a.dataIn, 1, table),
		"coord:tableOut":              ofPartitions(a.dataOut, 1, table),
		"coord:dataInPartitionFilter": ofPartitions(a.dataIn, 2, partitionFilter),
		"coord:dataInPartitions":      ofPartitions(a.dataIn, 2, forExport),
		"coord:dataInPartitionMin":    ofPartitions(a.dataIn, 2, partitionValue(slices.Min)),
		"coord:dataInPartitionMax":    ofPartitions(a.dataIn, 2, partitionValue(slices.Max)),
		"coord:dataOutPartitions":     ofPartitions(a.dataOut, 1, forStorer),
		"coord:dataOutPartitionValue": ofPartitions(a.dataOut, 2, partitionValue(slices.Min)),
	}
}

func partitionFilter(all []partition, language string) (string, error) {
	format := "%s='%s'"
	if strings.EqualFold(language, "pig") {
		format = "%s=='%s'"
	}
	filters := make([]string, len(all))
	for i, p := range all {
		filters[i] = "(" + p.join(format, " AND ") + ")"
	}
	return strings.Join(filters, " OR "), nil
}

func forExport(all []partition, kind string) (string, error) {
	switch {
	case kind != "hive-export":
		return "", fmt.Errorf("%.40q is not a kind of partition list: use hive-export", kind)
	case len(all) > 1:
		return "", fmt.Errorf("hive-export takes one partition, and the input has %d: give it a single instance", len(all))
	}
	return all[0].join("%s='%s'", ","), nil
}

// partitionValue returns a formatter that collects a key's value from each partition, and returns what choose picks.
func partitionValue(choose func([]string) string) partitionFormatter {
	return func(all []partition, key string) (string, error) {
		values := make([]string, len(all))
		for i, p := range all {
			at := slices.Index(p.keys, key)
			if at < 0 {
				return "", fmt.Errorf("the partition has no key %.40q: use one of %s", key, strings.Join(p.keys, ", "))
			}
			values[i] = p.values[at]
		}
		return choose(values), nil
	}
}
